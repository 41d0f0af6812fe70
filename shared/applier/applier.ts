import type { KubeObject } from '../kube/object.ts'
import type { Clock } from '../runtime/clock.ts'
import type { Logger } from '../runtime/logger.ts'
import type { Random } from '../runtime/random.ts'
import type { Report, Work } from '../wire/works.ts'
import type { MemberApi } from './member-api.ts'

export type ApplierPorts = { api: MemberApi; clock: Clock; random: Random; logger: Logger }
export type Manifest = { hash: string; object: KubeObject }
export type InventoryVersion = { work: string; epoch: string; placementUid: string; number: number }
export type PassOptions = { verify: boolean; signal?: AbortSignal }
export type PassResult = { report: Report; retryInMs?: number }

export type Applier = {
  /** What the member holds, by the version of each work that was last acted on. */
  inventories(): InventoryVersion[]
  /** Records the newest desired state of a work: a complete revision, or nothing for a removed work. */
  want(epoch: string, work: Work, manifests: Manifest[]): void
  /** Stops maintaining a work and removes nothing. Its inventory stays, and still protects its objects. */
  release(workName: string): void
  /** One pass over a wanted work. `verify` also reads its objects back. Throws `MemberUnreachable`. */
  reconcile(workName: string, options: PassOptions): Promise<PassResult>
  /** An admin accepted a new or restored hub: moves every inventory to its epoch, at number 0. */
  accept(epoch: string): Promise<void>
}

/** Loads all inventories from the member. A failed read throws: it is never an empty set. */
export async function openApplier(_ports: ApplierPorts): Promise<Applier> {
  throw new Error('the applier is not implemented yet')
}
