import { saveObject } from '../objects/save.ts'
import type { MissingBlob } from '../state/blobs.ts'
import type { Outcome } from '../state/wake-ups.ts'
import { workloadsOf } from '../summed/carried.ts'
import { writeSummedStatus } from '../summed/write.ts'
import { HUB_AUTHOR, type Workspace } from '../workspace.ts'
import { readDecision } from './decision.ts'
import { dependentsOf } from './dependencies.ts'
import { type Defined, findPlacement } from './dialect.ts'
import { announcePlacement, announceRollout } from './placement-events.ts'
import { readShardStates } from './shard-state.ts'
import { type Summary, summaryOf } from './summary.ts'

/** A reader of a wide placement's status pays for every member, and a watcher does so for every write. */
const REST_MS_PER_TARGET = 0.1

export async function readSummary(ws: Workspace, name: string): Promise<Summary | undefined> {
  const [decision, states] = await Promise.all([readDecision(ws, name), readShardStates(ws, name)])
  return decision && summaryOf(decision, states)
}

/** For a list, where a placement that has lost a stored part must not hide the others: it says so itself. */
export async function summaryOfDamaged(
  ws: Workspace,
  { placement: { name, generation } }: Defined,
  { message }: MissingBlob,
): Promise<Summary | undefined> {
  const decision = await readDecision(ws, name)
  if (!decision) return undefined
  // Nothing can be decided or counted any more, so what was last stored says nothing of the present.
  const summary = summaryOf(decision, [])
  const counts = { ...summary.counts, pending: 0, unknown: summary.counts.targets }
  return { ...summary, counts, generation, settling: true, error: message }
}

/** Adds up the shards, and writes the result on the object that defines the placement. */
export async function writeStatus(ws: Workspace, name: string): Promise<Outcome> {
  const [decision, states] = await Promise.all([readDecision(ws, name), readShardStates(ws, name)])
  const summary = decision && summaryOf(decision, states)
  const { tasks, hasWorkloads } = await ws.log.commit({ author: HUB_AUTHOR, quiet: true }, (draft) => {
    const defined = findPlacement(ws.dialects, draft, name)
    const standing = { name, placement: defined?.placement, summary }
    const followers = ws.dialects.flatMap(({ afterStatus }) => afterStatus?.(ws, draft, standing) ?? [])
    if (!defined || defined.placement.uid !== summary?.placementUid) return { tasks: followers, hasWorkloads: false }
    const { source, object } = defined
    const status = source.status(object, summary, ws.clock.now())
    const saved = saveObject(draft, source.collection, { ...object, status })
    if (saved !== object) announcePlacement(draft, saved, summary, ws)
    // A dialect's status need not show each step of a rollout.
    announceRollout(draft, saved, summary, ws)
    // Placements that wait for each other are frozen, and would otherwise wake each other for ever.
    const dependents = summary.problem && saved === object ? [] : dependentsOf(ws, draft, name)
    return {
      tasks: [...(source.afterStatus?.(saved, ws.workspace, draft) ?? []), ...dependents, ...followers],
      hasWorkloads: workloadsOf(ws, draft, defined.placement).size > 0,
    }
  })
  const { downstream = [], unfinished } =
    decision && hasWorkloads ? await writeSummedStatus(ws, name, { decision, states }) : {}
  return {
    downstream: [...tasks, ...downstream],
    unfinished,
    restMs: (summary?.counts.targets ?? 0) * REST_MS_PER_TARGET,
  }
}
