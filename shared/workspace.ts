import type { Scan } from './backup/items.ts'
import type { Doorbell } from './members/doorbell.ts'
import type { CatalogOf, Writer } from './objects/writer.ts'
import type { Dialect } from './placements/dialect.ts'
import type { Dialer } from './push/line.ts'
import type { Clock } from './runtime/clock.ts'
import type { Logger } from './runtime/logger.ts'
import type { Metrics } from './runtime/metrics.ts'
import type { Random } from './runtime/random.ts'
import type { RateLimits } from './runtime/rate-limits.ts'
import type { Blobs } from './state/blobs.ts'
import type { Cipher } from './state/cipher.ts'
import type { WorkspaceLog } from './state/log/log.ts'
import type { Draft } from './state/object-view.ts'
import type { DeadLetters, Queue } from './state/queue.ts'
import type { Store } from './state/store.ts'

/** The author of what the hub writes by itself. */
export const HUB_AUTHOR = 'system:hubless'

/** All that the functions know of where they run. */
export type Ports = {
  store: Store
  reconcileQueue: Queue
  applyQueue: Queue
  doorbell: Doorbell
  clock: Clock
  random: Random
  logger: Logger
  metrics: Metrics
  /** By the name of their queue. Only the API needs them. */
  deadLetters?: Record<string, DeadLetters>
  /** For a backup, so only the API needs it. */
  scan?: Scan
  /** For calls to addresses that users give. By default the real network, without loopback. */
  dialer?: Dialer
  /** In place of the defaults. */
  rateLimits?: RateLimits
  /** Orders the writing of a wide placement's shards, where one process runs them all. */
  inTurn?<T>(placementUid: string, write: () => Promise<T>): Promise<T>
}

/** The ports, with what one workspace keeps off its log. Enough to serve an agent. `workspace` is its id. */
export type WorkspaceStorage = Ports & { workspace: string; epoch: string; cipher: Cipher; blobs: Blobs }

/** One workspace, whole. Whatever it keeps in memory is a cache. */
export type Workspace = WorkspaceStorage & {
  /** As people write it: `root:org:team`. */
  path: string
  log: WorkspaceLog
  dialects: readonly Dialect[]
  catalogOf: CatalogOf
  /** Another workspace of the hub, by its path or its id. Throws 404 for one that does not exist. */
  open(workspace: string): Promise<Workspace>
}

export const writerFor = (
  { catalogOf, clock, random, path }: Workspace,
  draft: Draft,
  manager = 'hubless',
): Writer => ({
  draft,
  catalogOf,
  now: clock.now(),
  uuid: random.uuid,
  manager,
  path,
})
