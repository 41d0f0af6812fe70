import { mapParallel } from '../runtime/parallel.ts'
import type { Task } from '../state/tasks.ts'
import type { Outcome } from '../state/wake-ups.ts'
import { sumsOf } from '../summed/shard-sums.ts'
import type { Workspace } from '../workspace.ts'
import { aimOf, readDecision, watchesReports } from './decision.ts'
import { sightingsOf } from './observed.ts'
import type { Entry, Plan } from './plan.ts'
import { readReports, type StoredReport } from './reports.ts'
import { readShardState, replaceShardState, type ShardState } from './shard-state.ts'
import { STORED_LIST_LENGTH } from './summary.ts'
import { progressOf, tallyOf } from './tally.ts'
import { deliverWorks } from './works.ts'

const REST_MS_PER_MEMBER = 0.75
const WORKS_BETWEEN_DEADLINE_CHECKS = 128
/** A change gets this long to reach its members before the hub turns to bookkeeping, which no reader depends on. */
export const HEAD_START_MS = 35

type Shard = { placement: string; shard: number }

/** Goes on from the first `done` entries, and returns how many are written by the deadline. */
async function writeWorks(ws: Workspace, where: Shard, plan: Plan, done: number, deadline: number): Promise<number> {
  let count = done
  while (count < plan.entries.length) {
    await deliverWorks(ws, where, {
      ...plan,
      entries: plan.entries.slice(count, count + WORKS_BETWEEN_DEADLINE_CHECKS),
    })
    count += WORKS_BETWEEN_DEADLINE_CHECKS
    if (ws.clock.now() > deadline) break
  }
  return count
}

async function undelivered({ blobs }: Workspace, plan: Plan, state: ShardState | undefined): Promise<Entry[]> {
  const delivered = state?.delivered === undefined ? [] : (await blobs.read<Plan>(state.delivered)).entries
  const numbers = new Map(delivered.map(({ uid, number }) => [uid, number]))
  return plan.entries.filter(({ uid, number }) => numbers.get(uid) !== number)
}

function summarise({ entries }: Plan, reports: ReadonlyMap<string, StoredReport>): Partial<ShardState> {
  const finished = entries.filter((entry) => progressOf(entry, reports.get(entry.uid)) === 'Removed')
  const kept = finished.flatMap(({ uid, name, state }) =>
    state === 'removed'
      ? (reports
          .get(uid)
          ?.notes()
          .kept.map((note) => ({ ...note, member: name })) ?? [])
      : [],
  )
  return {
    tally: tallyOf(entries, reports, STORED_LIST_LENGTH),
    finished: finished.map(({ uid, number }) => [uid, number]),
    keptAtRemoval: kept.slice(0, STORED_LIST_LENGTH),
  }
}

/** Writes the works that one shard's plan has changed, then counts its members' reports. */
export async function deliver(ws: Workspace, where: Shard, deadline: number): Promise<Outcome> {
  const { placement, shard } = where
  // The state is read first, so that it can never have come from a later decision than this one.
  const state = await readShardState(ws, placement, shard)
  const decision = await readDecision(ws, placement)
  const address = decision?.shards[shard]?.plan
  if (!decision || !address) return {}
  const plan = await ws.blobs.read<Plan>(address)

  const changed = state?.delivered === address ? [] : await undelivered(ws, plan, state)
  const done = state?.progress?.plan === address ? state.progress.count : 0
  const write = (): Promise<number> => writeWorks(ws, where, { ...plan, entries: changed }, done, deadline)
  const takesTurns = done < changed.length && decision.shards.length > 1
  const count = await (takesTurns && ws.inTurn ? ws.inTurn(decision.placementUid, write) : write())
  if (count < changed.length) {
    await replaceShardState(ws, where, state, { ...state, progress: { plan: address, count } })
    return { unfinished: true }
  }

  if (changed.length && state && decision.shards.length === 1) await ws.clock.sleep(HEAD_START_MS)
  const reports = await readReports(ws, placement, shard)
  const planned = new Set(plan.entries.map(({ uid }) => uid))
  // The condition spares a report for a member that a later decision has added.
  const stale = [...reports].flatMap(([uid, report]) => (planned.has(uid) ? [] : [report.key]))
  await mapParallel(stale, (key) => ws.store.delete(key, ['number', '<=', decision.number]))

  const next = plan.entries.length
    ? {
        delivered: address,
        content: aimOf(decision),
        roster: decision.shards[shard]?.roster,
        ...summarise(plan, reports),
        sums: sumsOf(plan.entries, reports, decision.course?.history),
        sightings: watchesReports(decision) ? sightingsOf(plan.entries, reports) : undefined,
      }
    : undefined
  if (!(await replaceShardState(ws, where, state, next))) return { unfinished: true }
  // A decision that has gone back to the plan before may have found nothing to wake.
  const isReplaced = state?.delivered !== undefined && state.delivered !== address
  if (isReplaced && (await readDecision(ws, placement))?.shards[shard]?.plan !== address) return { unfinished: true }

  const key = { workspace: ws.workspace, placement }
  const status: Task = { kind: 'status', ...key }
  // Also if the sightings are the same: a pass that died may have stored them and woken nothing.
  const feedsDecision = next?.finished?.length || next?.sightings || state?.sightings
  const downstream: Task[] = feedsDecision ? [{ kind: 'decide', ...key }] : []
  const restMs = plan.entries.length * REST_MS_PER_MEMBER
  return decision.shards.length === 1
    ? { downstream, restMs, inline: status }
    : { downstream: [...downstream, status], restMs }
}
