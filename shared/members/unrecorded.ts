import { dueMessages, isDue } from '../push/schedule.ts'
import { type Clock, SECOND } from '../runtime/clock.ts'
import type { Census } from '../runtime/metrics.ts'
import { mapParallel } from '../runtime/parallel.ts'
import type { Queue } from '../state/queue.ts'
import { type WakeDeps, wake } from '../state/wake-ups.ts'
import { censusOf, totalCensus } from './census.ts'
import { aliveUntil, isRecorded, LEASE_SHARDS, type Lease, readLeaseShard } from './lease.ts'

/** Sweeps seconds apart would otherwise spend a tenth of a core on 10,000 leases. Those on AWS are further apart. */
const REST_MS_PER_LEASE = 100
const LONGEST_REST_MS = 30 * SECOND
const LEASES_FOR_A_REST = 50

/** The shards that need no reading for now, and what they held. */
export type Rests = Map<string, { since: number; until: number; census: Census }>

/** No rest outlasts the first moment at which a member could fall silent, and push members are served by the sweep. */
function restEnd(leases: Lease[], now: number): number {
  if (leases.some(({ push }) => push)) return now
  const longest = now + Math.min(LONGEST_REST_MS, leases.length * REST_MS_PER_LEASE)
  return leases.map(aliveUntil).reduce((end, time) => (time < now ? end : Math.min(end, time)), longest)
}

/**
 * Wakes each shard with a lease that its Member does not reflect: above all, one that has fallen silent.
 * Queues the push members that are due too, since it has their leases at hand. Returns what it counted.
 */
export async function findUnrecordedLeases(
  deps: WakeDeps & { clock: Clock; applyQueue: Queue },
  workspace: string,
  shards: number[] = [...Array(LEASE_SHARDS).keys()],
  rests: Rests = new Map(),
): Promise<Census | undefined> {
  const { store, clock } = deps
  const due: Lease[] = []

  async function check(shard: number): Promise<Census | undefined> {
    const key = `${workspace}#${shard}`
    const rest = rests.get(key)
    if (rest && rest.since <= clock.now() && clock.now() < rest.until) return rest.census
    rests.delete(key)

    // A failed read wakes the shard too: its own pass retries, and records the error where users see it.
    const leases = await readLeaseShard(store, workspace, shard).catch(() => undefined)
    const now = clock.now()
    const census = leases && censusOf(leases, now)
    due.push(...(leases?.filter((lease) => isDue(lease, now)) ?? []))
    if (!census || !leases.every((lease) => isRecorded(lease, now))) {
      await wake(deps, [{ kind: 'members', workspace, shard }])
    } else if (leases.length >= LEASES_FOR_A_REST) {
      rests.set(key, { since: now, until: restEnd(leases, now), census })
    }
    return census
  }

  const counted = await mapParallel(shards, check).finally(
    () => due.length && deps.applyQueue.send(dueMessages(workspace, due)),
  )
  return totalCensus(counted)
}
