import { identityOf, type KubeObject } from '../kube/object.ts'
import { SECOND } from '../runtime/clock.ts'
import type { Entry } from './inventory.ts'
import { collectionPath, objectPath } from './kinds.ts'
import { appliedHash, ownsReplicas, specOf, TAKEN_OVER_ANNOTATION } from './manifest.ts'
import { groupKind, NAMESPACE } from './order.ts'
import { attempt, inParallel, isOurs, type Pass } from './pass.ts'
import { jobOutcome, readyOnceThere, waitingFor } from './readiness.ts'
import { get, type LiveObject, list, METADATA, METADATA_LIST, PAGE_SIZE, Refusal } from './requests.ts'

const MIN_OBJECTS_TO_LIST = 8
/** A list is given up when this many items pass for each one that we want. */
const MAX_LISTED_PER_WANTED = 20

/** Brings the entries up to date with the member. One whose object is gone, or someone else's, loses its UID. */
export async function readBack(pass: Pass, entries: Entry[]): Promise<void> {
  const collections = new Map<string, Map<string, Entry>>()
  for (const entry of entries) {
    const key = `${entry.apiVersion}/${entry.kind}/${entry.namespace}`
    collections.set(key, (collections.get(key) ?? new Map<string, Entry>()).set(entry.name, entry))
  }
  await inParallel(collections.values(), (unread) => readByList(pass, unread))
  const rest = [...collections.values()].flatMap((unread) => [...unread.values()])
  await inParallel(rest, (entry) =>
    attempt(pass, entry, async () => {
      try {
        see(pass, entry, await readLive(pass, entry))
      } catch (error) {
        entry.seen = undefined
        throw error
      }
    }),
  )
}

export async function readLive({ api, kinds }: Pass, entry: Entry): Promise<LiveObject | undefined> {
  const served = await kinds.find(entry)
  // Its CRD is gone, and the object with it.
  if (!served && !(await kinds.findInAnyVersion(entry))) return undefined
  return get(api, objectPath(await kinds.require(entry), entry), readyOnceThere(entry) ? METADATA : undefined)
}

/** Takes out of `unread` what a list settles. */
async function readByList(pass: Pass, unread: Map<string, Entry>): Promise<void> {
  const [first] = unread.values()
  if (!first || unread.size < MIN_OBJECTS_TO_LIST || pass.pause?.aborted) return
  let budget = PAGE_SIZE + unread.size * MAX_LISTED_PER_WANTED
  try {
    const path = collectionPath(await pass.kinds.require(first), first.namespace)
    const options = readyOnceThere(first) ? { accept: METADATA_LIST } : { limit: 50 }
    for await (const live of list(pass.api, path, options)) {
      const entry = unread.get(live.metadata.name)
      if (entry) see(pass, entry, live)
      unread.delete(live.metadata.name)
      if (!unread.size || --budget === 0) return
    }
  } catch (error) {
    // Reading them one by one gives each its own answer.
    if (error instanceof Refusal) return
    throw error
  }
  for (const entry of unread.values()) see(pass, entry, undefined)
  unread.clear()
}

/** Records what the member holds under the entry's name. */
export function see(pass: Pass, entry: Entry, live: LiveObject | undefined): void {
  const { inventory } = pass.state
  const identity = identityOf(entry)
  const manifest = pass.desired.manifests.get(identity)
  const at = pass.clock.now()
  pass.touched.add(identity)

  if (live && isOurs(pass, identity, live)) {
    const { uid, annotations = {} } = live.metadata
    const hash = appliedHash(live)
    const outcome = groupKind(entry) === 'batch/Job' ? jobOutcome(live) : undefined
    inventory.record(entry, { uid, outcome, borrowed: undefined, ...(hash === manifest?.hash && { hash }) })
    const takenOver = TAKEN_OVER_ANNOTATION in annotations
    entry.seen = { at, hash, waiting: waitingFor(entry, live), ownsReplicas: ownsReplicas(live), takenOver }
  } else if (live && groupKind(entry) === NAMESPACE) {
    inventory.record(entry, { uid: undefined, hash: undefined, borrowed: true })
    entry.seen = { at, waiting: waitingFor(entry, live) }
  } else if (!live && manifest && entry.hash === manifest.hash && hasExpired(entry, manifest.object, at)) {
    inventory.record(entry, { outcome: entry.outcome ?? 'Complete' })
    entry.seen = { at, waiting: entry.outcome === 'Failed' ? 'failed, and has since expired' : undefined }
  } else {
    inventory.record(entry, { uid: undefined, hash: undefined, borrowed: undefined, outcome: undefined })
    entry.seen = undefined
  }
}

/** Whether a Job that is gone was seen to finish, or had the time to finish and expire unseen. */
function hasExpired({ outcome, seen }: Entry, object: KubeObject, now: number): boolean {
  const { ttlSecondsAfterFinished: ttl, suspend } = specOf(object)
  if (groupKind(object) !== 'batch/Job' || typeof ttl !== 'number') return false
  // Kubernetes rounds the time of finishing down to a second.
  return outcome !== undefined || (!suspend && (!seen || now - seen.at >= (ttl - 1) * SECOND))
}
