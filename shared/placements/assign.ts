import type { Standing } from '../members/member-standing.ts'
import type { Fleet, Observed, Policy } from '../scheduler/inputs.ts'
import { type Schedule, schedule } from '../scheduler/schedule.ts'
import { type MemberState, sumOf } from '../scheduler/state.ts'
import type { Contents } from './contents.ts'
import type { Decision, Scheduling } from './decision.ts'
import { isTrusted, type Sighting } from './observed.ts'
import { isBackFromOutage, PLAIN_PICK, type Plan, type Target } from './plan.ts'

const STRANDED_MEMBERS_NAMED = 3

export type Past = {
  decision: Decision | undefined
  plans: Plan[]
  finished: ReadonlyMap<string, number>
  /** By member UID. Only while the decision `watches`. */
  sightings: ReadonlyMap<string, Sighting>
}

export type Moment = { now: number; fleet: Fleet }

export type Assigned = { schedule: Schedule; targets: Map<string, Target>; scheduling: Scheduling }

type Task = { policy: Policy; contents: Contents; standings: ReadonlyMap<string, Standing> }

function recall({ contents, standings }: Task, { decision, plans, sightings }: Past) {
  const members: MemberState[] = []
  const observed = new Map<string, Observed>()
  for (const { entries } of plans) {
    for (const entry of entries) {
      const { uid, name, state, number, pick = PLAIN_PICK } = entry
      const standing = standings.get(uid)
      if (state !== 'present' || !standing || standing.leaving) continue
      members.push({ uid, name, ...pick })

      const seen = sightings.get(uid)
      if (!seen) continue
      const isStale = !isTrusted(entry, seen) || isBackFromOutage(entry, standing)
      const isOfPresentWork = seen.number === number && decision?.content === contents.whole
      observed.set(
        uid,
        isStale ? { ready: false } : { ready: seen.ready && isOfPresentWork, workloads: seen.workloads },
      )
    }
  }
  const previous = decision && { placement: decision.scheduling?.state ?? { selection: '' }, members }
  return { previous, observed }
}

function schedulingOf({ division }: Policy, result: Schedule): Scheduling {
  const { state, assignments, interest, stranded } = result
  const workloads = (division?.workloads ?? []).map(({ name, total }) => ({
    workload: name,
    total,
    desired: sumOf(assignments, ({ replicas }) => replicas?.[name] ?? 0),
    unplaced: result.unplacedReplicas[name] ?? 0,
  }))
  return {
    state: state.placement,
    interest,
    watches: workloads.length > 0 || state.members.some(({ phase }) => phase),
    unfilledPicks: result.unfilledPicks,
    fit: interest.isShort ? result.summary : undefined,
    held: result.held,
    stranded: stranded.length
      ? { count: stranded.length, first: stranded.slice(0, STRANDED_MEMBERS_NAMED) }
      : undefined,
    workloads,
  }
}

/** Runs the scheduler on what the plans remember and the members have reported, and gives each member its content. */
export function assign(task: Task, past: Past, moment: Moment): Assigned {
  const { policy, contents, standings } = task
  const result = schedule({ policy, clusters: [...standings.values()], ...recall(task, past), ...moment })
  const targets = new Map<string, Target>()
  result.state.members.forEach(({ uid, cause, phase, standsInFor, score, shares }, at) => {
    const replicas = result.assignments[at]?.replicas
    const isPlain = cause === PLAIN_PICK.cause && !phase && !standsInFor && !score && !shares
    targets.set(uid, {
      content: replicas ? contents.withReplicas(replicas) : contents.whole,
      pick: isPlain ? undefined : { cause, phase, standsInFor, score, shares },
    })
  })
  return { schedule: result, targets, scheduling: schedulingOf(policy, result) }
}
