import { describeRef } from '../kube/object.ts'
import { recordEvent } from '../objects/events.ts'
import { removeFinalizer } from '../objects/save.ts'
import { HOUR, SECOND } from '../runtime/clock.ts'
import { mapParallel } from '../runtime/parallel.ts'
import type { Task } from '../state/tasks.ts'
import type { Outcome } from '../state/wake-ups.ts'
import { HUB_AUTHOR, type Workspace } from '../workspace.ts'
import { commitDecision, type Decision, watchesReports } from './decision.ts'
import { findPlacement } from './dialect.ts'
import { proposeNow, readPast } from './due.ts'
import { PLACEMENT_FINALIZER } from './placement.ts'
import type { Entry } from './plan.ts'
import { storeRevision } from './revision.ts'
import type { ShardState } from './shard-state.ts'

/** A member that a placement no longer chooses does not wake it, so one that still has its copy is looked at by timer. */
const RECHECK_REMOVALS_MS = 30 * SECOND
/** One that is away wakes it with its report. */
const RECHECK_AWAY_MS = HOUR
/** A timer fires at the next sweep, which may be a minute off, so a pass waits out one that is this near. */
const NEAR_TIMER_MS = 3 * SECOND
/** With members reporting or joining all the time, a wide placement would otherwise be decided again without a break. */
const REST_MS_PER_MEMBER = 0.05
/** Objects that change together are often the start of a stream, and each revision costs every member a whole pass. */
const GATHER_MS_PER_EDIT = 50
const LONGEST_GATHERING_MS = SECOND

const isAway = ({ state, down }: Entry): boolean => state === 'removed' && down !== undefined

/** A removal's last report goes with the work, so what it says was kept moves to Events. */
async function recordKept(ws: Workspace, name: string, states: (ShardState | undefined)[]): Promise<void> {
  const kept = states.flatMap((state) => state?.keptAtRemoval ?? [])
  if (!kept.length) return
  await ws.log.commit({ author: HUB_AUTHOR, quiet: true }, (draft) => {
    const about = findPlacement(ws.dialects, draft, name)?.object
    if (!about) return
    for (const note of kept) {
      const message = `${describeRef(note)} stays on ${note.member}: ${note.message}`
      recordEvent(draft, { about, type: 'Normal', reason: 'ObjectKept', message }, ws)
    }
  })
}

function release(ws: Workspace, name: string, { placementUid }: Decision): Promise<void> {
  return ws.log.commit({ author: HUB_AUTHOR }, (draft) => {
    const defined = findPlacement(ws.dialects, draft, name)
    if (defined?.placement.uid !== placementUid) return
    removeFinalizer(draft, defined.source.collection, defined.object, PLACEMENT_FINALIZER)
  })
}

/** Commits what the placement's members should hold now, and marks the shards that have yet to deliver it. */
export async function decide(ws: Workspace, name: string): Promise<Outcome> {
  const past = await readPast(ws, name)
  await recordKept(ws, name, past.states)
  const { defined, proposal } = await proposeNow(ws, name, past)
  if (!proposal) return {}

  let decision = past.decision
  let edited = 0
  if (proposal.isNews || !decision) {
    const [stored = 0] = await Promise.all([
      proposal.revision && storeRevision(ws.blobs, proposal.revision, decision?.revision),
      mapParallel(proposal.texts, (text) => ws.blobs.put(text)),
    ])
    if (!(await commitDecision(ws, name, proposal.decision, decision))) return { unfinished: true }
    decision = proposal.decision
    if (past.decision) edited = stored
  }

  const { shards } = decision
  const entries = proposal.plans.flatMap((plan) => plan.entries)
  if (defined?.placement.deleting && entries.every(isAway)) await release(ws, name, decision)

  const key = { workspace: ws.workspace, placement: name }
  const status: Task = { kind: 'status', ...key }
  const watches = watchesReports(decision)
  const behind = shards.flatMap(({ plan, entries: count }, shard): Task[] => {
    const state = past.states[shard]
    const isDone = state ? state.delivered === plan && (state.sightings || !watches) : count === 0
    // A plan can come back, and the one in between may be on its way into the shard's state right now.
    const hasChanged = past.decision !== undefined && past.decision.shards[shard]?.plan !== plan
    return isDone && !hasChanged ? [] : [{ kind: 'deliver', ...key, shard }]
  })
  const next = shards.length <= 1 ? { inline: behind[0] ?? status } : { downstream: [...behind, status] }

  const now = ws.clock.now()
  if (proposal.nextCheckAt - now <= NEAR_TIMER_MS && decision.course?.history.gathering) {
    return { ...next, unfinished: true, restMs: proposal.nextCheckAt - now }
  }
  const removals = entries.filter(({ state }) => state === 'removed')
  const hasMisfits = decision.hold !== undefined || !removals.every(isAway)
  const recheck = hasMisfits ? now + RECHECK_REMOVALS_MS : removals.length ? now + RECHECK_AWAY_MS : Infinity
  const due = Math.min(recheck, proposal.nextCheckAt)
  const restMs = entries.length * REST_MS_PER_MEMBER
  const gatherMs = Math.min(edited * GATHER_MS_PER_EDIT, LONGEST_GATHERING_MS)
  return { ...next, restMs, gatherMs, timer: due < Infinity ? due : undefined }
}
