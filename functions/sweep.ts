import { totalCensus } from '../shared/members/census.ts'
import { pulseRecorder } from '../shared/members/downtime.ts'
import { findUnrecordedLeases, type Rests } from '../shared/members/unrecorded.ts'
import { MINUTE } from '../shared/runtime/clock.ts'
import { mapParallel } from '../shared/runtime/parallel.ts'
import { handleOverdue } from '../shared/state/overdue.ts'
import { wakeIfIdle } from '../shared/state/wake-ups.ts'
import type { Ports } from '../shared/workspace.ts'
import { readLeaseShards } from '../shared/workspaces/lease-shards.ts'
import { ROOT_WORKSPACE } from '../shared/workspaces/names.ts'

type Deps = Omit<Ports, 'doorbell'>

/** The census is of all workspaces, and is left out if any of them could not be counted. */
async function sweepLeases(ports: Deps, rests: Rests): Promise<void> {
  const shards = await readLeaseShards(ports.store)
  const counted = await mapParallel([...shards], ([workspace, some]) =>
    findUnrecordedLeases(ports, workspace, some, rests),
  )
  const census = totalCensus(counted)
  if (census) ports.metrics.members(census)
}

/** Safe to repeat or to miss. Its parts do not depend on each other, so one failing stops none of the rest. */
export function sweepFunction(ports: Deps, sweepMs = MINUTE): () => Promise<void> {
  // A nested workspace's upkeep is started when it is made.
  const workspace = ROOT_WORKSPACE
  const rests: Rests = new Map()
  const parts = [
    pulseRecorder(ports, sweepMs),
    () => handleOverdue(ports),
    () => sweepLeases(ports, rests),
    () => wakeIfIdle(ports, { kind: 'housekeeping', workspace }),
    () => wakeIfIdle(ports, { kind: 'collect', workspace }),
  ]
  return async () => void (await mapParallel(parts, (part) => part()))
}
