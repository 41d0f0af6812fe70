import { isDeepStrictEqual } from 'node:util'
import { identityOf, type KubeObject, type ObjectMeta, splitApiVersion } from '../kube/object.ts'
import type { Entry } from './inventory.ts'
import { isInventoryPage } from './inventory-pages.ts'
import { objectPath } from './kinds.ts'
import { applyBody, FIELD_MANAGER, type Manifest, ownsReplicas, specOf, TAKEN_OVER_ANNOTATION } from './manifest.ts'
import type { MemberResponse } from './member-api.ts'
import { DEFINITION, groupDefinedBy, groupKind, inStages } from './order.ts'
import { attempt, inParallel, otherWorks, type Pass } from './pass.ts'
import { readLive, see } from './read-back.ts'
import { readyOnceThere } from './readiness.ts'
import { get, METADATA, messageIn, objectIn, Refusal } from './requests.ts'

/** An apply with this resourceVersion creates an absent object, and conflicts with any that exists. */
const ONLY_IF_ABSENT = '9223372036854775807'
const HANDOVER_MANAGER = 'hubless-handover'
const DEFINITION_POLL_MS = 100
const DEFINITION_POLLS = 30

export type Change = { entry: Entry; manifest: Manifest }

/** Whether the member, as last seen, holds this manifest. */
export function isCurrent({ uid, hash, borrowed, seen }: Entry, manifest: Manifest): boolean {
  if (!seen) return false
  return borrowed === true || (uid !== undefined && (seen.hash ?? hash) === manifest.hash)
}

export async function applyChanges(pass: Pass, changes: Change[]): Promise<void> {
  const definitions = changes.map(({ entry }) => entry).filter((entry) => groupKind(entry) === DEFINITION)
  for (const stage of inStages(changes, ({ entry }) => entry)) {
    const applied = definitions.filter((entry) => entry.seen && !pass.failures.has(identityOf(entry)))
    if (applied.length) await awaitKinds(pass, stage, new Set(applied.map(groupDefinedBy)))
    await inParallel(stage, (change) =>
      pass.exclusively(identityOf(change.entry), () => attempt(pass, change.entry, () => applyOne(pass, change))),
    )
  }
}

/** Gives the CRDs that were just applied a moment to be served. What is still missing then is left to a retry. */
async function awaitKinds({ kinds, clock, signal }: Pass, stage: Change[], groups: Set<string>): Promise<void> {
  const custom = stage
    .map(({ entry }) => entry)
    .filter(({ apiVersion }) => groups.has(splitApiVersion(apiVersion).group))
  let polls = DEFINITION_POLLS
  for (const entry of new Map(custom.map((each) => [`${each.apiVersion}/${each.kind}`, each])).values()) {
    kinds.askAgain(entry.apiVersion)
    while (!(await kinds.find(entry).catch(() => undefined)) && polls-- > 0) {
      await clock.sleep(DEFINITION_POLL_MS, signal)
      kinds.askAgain(entry.apiVersion)
    }
  }
}

async function applyOne(pass: Pass, change: Change): Promise<void> {
  const { entry, manifest } = change
  if (!pass.state.desired) throw new Refusal(409, 'the work was released')
  if (isInventoryPage(entry)) throw new Refusal(422, 'metadata.name: is reserved for the inventory')
  if (yieldsToOtherWork(pass, change)) return

  let response = await send(pass, change, entry.uid)
  if (missedPrecondition(response)) {
    const live = await readLive(pass, entry)
    see(pass, entry, live)
    if (isCurrent(entry, manifest)) return
    const { work } = pass.desired
    if (live && !entry.uid && !(work.state === 'present' && work.takeOver)) {
      throw new Refusal(403, 'it already exists and hubless did not create it, so it is left untouched')
    }
    response = await send(pass, change, live?.metadata.uid)
  }
  const live = objectIn(response)
  pass.state.inventory.record(entry, { uid: live.metadata.uid, hash: manifest.hash })
  see(pass, entry, live)
  for (const { inventory } of otherWorks(pass)) {
    const shared = inventory.entries.get(identityOf(entry))
    if (shared?.seen) shared.seen = entry.seen
  }
}

const missedPrecondition = (response: MemberResponse): boolean =>
  response.status === 409 || (response.status === 422 && messageIn(response).includes('metadata.uid'))

/** When two works want one object, the last change wins. The other work says so, and does not fight. */
function yieldsToOtherWork(pass: Pass, { entry, manifest }: Change): boolean {
  const { seen } = entry
  if (!seen || entry.hash !== manifest.hash) return false
  for (const { desired } of otherWorks(pass)) {
    const theirs = desired?.manifests.get(identityOf(entry))
    if (!theirs || theirs.hash !== seen.hash) continue
    if (!isDeepStrictEqual(theirs.object, manifest.object)) {
      throw new Refusal(403, `the member holds the different version that ${desired?.work.name} applied later`)
    }
    return true
  }
  return false
}

/** Applies to the object with this UID, or without one, only if there is no object. */
async function send(pass: Pass, { entry, manifest }: Change, uid: string | undefined): Promise<MemberResponse> {
  const path = objectPath(await pass.kinds.require(entry), entry)
  const metadata: Partial<ObjectMeta> = uid ? { uid } : { resourceVersion: ONLY_IF_ABSENT }
  if (uid && groupKind(entry) === DEFINITION && (uid !== entry.uid || entry.seen?.takenOver)) {
    metadata.annotations = { [TAKEN_OVER_ANNOTATION]: 'true' }
  }
  if (entry.seen?.ownsReplicas && (specOf(manifest.object).replicas ?? undefined) === undefined) {
    await handOverReplicas(pass, path, uid)
  }
  // Until the answer comes, the member may hold either version.
  entry.seen = undefined
  const accept = readyOnceThere(entry) ? METADATA : undefined
  return serverSideApply(pass, path, FIELD_MANAGER, applyBody(manifest, metadata), accept)
}

/** A field that its last owner drops is reset, here to 1 replica. So a second manager takes the live count first. */
async function handOverReplicas(pass: Pass, path: string, uid: string | undefined): Promise<void> {
  const live = await get(pass.api, path)
  if (!live || live.metadata.uid !== uid || !ownsReplicas(live)) return
  const { apiVersion, kind } = live
  const { name, resourceVersion } = live.metadata
  const body = { apiVersion, kind, metadata: { name, uid, resourceVersion }, spec: { replicas: specOf(live).replicas } }
  objectIn(await serverSideApply(pass, path, HANDOVER_MANAGER, body, METADATA))
}

function serverSideApply(
  { api }: Pass,
  path: string,
  manager: string,
  body: KubeObject,
  accept?: string,
): Promise<MemberResponse> {
  const contentType = 'application/apply-patch+yaml'
  return api({ method: 'PATCH', path: `${path}?fieldManager=${manager}&force=true`, contentType, body, accept })
}
