import type { Clock } from '../runtime/clock.ts'
import { mapParallel } from '../runtime/parallel.ts'
import { type WakeDeps, wake } from '../state/wake-ups.ts'
import { isRecorded, LEASE_SHARDS, readLeaseShard } from './lease.ts'

/** Wakes each shard with a lease that its Member does not reflect: above all, one that has fallen silent. */
export async function findUnrecordedLeases(deps: WakeDeps & { clock: Clock }, workspace: string): Promise<void> {
  const { store, clock } = deps
  await mapParallel([...Array(LEASE_SHARDS).keys()], async (shard) => {
    // A failed read wakes the shard too: its own pass retries, and records the error where users see it.
    const leases = await readLeaseShard(store, workspace, shard).catch(() => undefined)
    const now = clock.now()
    if (!leases?.every((lease) => isRecorded(lease, now))) await wake(deps, [{ kind: 'members', workspace, shard }])
  })
}
