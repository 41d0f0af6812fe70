import type { Verdict } from '../kube/conditions.ts'
import { sumOf } from '../scheduler/state.ts'
import type { ObjectNote } from '../wire/works.ts'
import type { Decision, Scheduling } from './decision.ts'
import type { SelectedRef } from './select.ts'
import type { ShardState } from './shard-state.ts'
import { addTallies, emptyTally, type MemberNote, type MemberRow, type Replicas, type Tally } from './tally.ts'

/** Stored status holds counts and the start of each list. Whole lists are put together on read. */
export const STORED_LIST_LENGTH = 20
const MEMBERS_NAMED_IN_A_MESSAGE = 3

type Decided = Pick<Decision, 'placementUid' | 'generation' | 'deleting' | 'problem' | 'remark'> &
  Pick<Decision, 'revision' | 'revisionIndex' | 'objectCount'> &
  Pick<Scheduling, 'fit' | 'held' | 'stranded'>

export type MemberSummary = MemberRow & { failures: ObjectNote[] }

/** Over all members. `desired` may exceed `total` while replicas move; `unplaced` ones fit on no member. */
export type WorkloadSummary = Replicas & { total: number; unplaced: number }

/** A placement's status in the engine's terms. Each dialect says it again in its own. */
export type Summary = Omit<Tally, 'members' | 'readyReplicas'> &
  Decided & {
    /** Every member that holds the placement, or has yet to remove it (`Removing`). */
    members: MemberSummary[]
    /** The divided workloads. */
    workloads: WorkloadSummary[]
    /** Of the members wanted by count or by name, how many are not picked. */
    unfilledPicks: number
    objects: SelectedRef[]
    /** Some shard has yet to count its targets as they now are. */
    settling: boolean
    /** Why the hub's last pass over this placement failed. Added on read. */
    error?: string
  }

export function withFailures(rows: MemberRow[], failures: MemberNote[]): MemberSummary[] {
  const byMember = new Map<string, ObjectNote[]>()
  for (const { member, ...note } of failures) byMember.set(member, [...(byMember.get(member) ?? []), note])
  return rows.map((row) => ({ ...row, failures: byMember.get(row.name) ?? [] }))
}

export function summaryOf(decision: Decision, states: (ShardState | undefined)[]): Summary {
  const { placementUid, generation, deleting, problem, remark, revision, revisionIndex, objectCount, shards } = decision
  const { fit, held, stranded, unfilledPicks = 0, workloads = [] } = decision.scheduling ?? {}
  const isCounted = shards.map(({ roster, entries }, at) => entries === 0 || states[at]?.roster === roster)
  const tallies = shards.map(({ targets, removing, entries }, at): Tally => {
    const state = entries > 0 ? states[at] : undefined
    const tally = { ...emptyTally(), ...state?.tally }
    // A tally of the same content stays roughly true while members come and go; one of other content is not.
    if (state?.tally && (isCounted[at] || state.content === decision.content)) return tally
    // Pods that were ready do not stop being so because of an edit.
    return { ...emptyTally({ targets, pending: targets, removing }), readyReplicas: tally.readyReplicas }
  })
  const { members, readyReplicas, ...tally } = addTallies(tallies, STORED_LIST_LENGTH)
  return {
    ...{ placementUid, generation, deleting, problem, remark, revision, revisionIndex, objectCount },
    ...{ fit, held, stranded, unfilledPicks, ...tally },
    members: withFailures(members, tally.failures),
    workloads: workloads.map((each) => ({ ...each, ready: readyReplicas[each.workload] ?? 0 })),
    objects: decision.firstObjects,
    settling: isCounted.includes(false),
  }
}

function naming(parts: string[], total: number): string {
  const shown = parts.slice(0, MEMBERS_NAMED_IN_A_MESSAGE)
  return shown.length
    ? `: ${[...shown, ...(total > shown.length ? [`${total - shown.length} more`] : [])].join('; ')}`
    : ''
}

const delayed = ({ delays }: Summary, progress: string): string[] =>
  delays.flatMap((delay) => (delay.progress === progress ? [`${delay.member} (${delay.message})`] : []))

const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`

/** What the scheduler could not do, or holds back. */
function shortfalls({ fit, held, stranded, unfilledPicks, workloads }: Summary): string[] {
  const unplaced = sumOf(workloads, (each) => each.unplaced)
  return [
    unfilledPicks > 0 && `${plural(unfilledPicks, 'pick')} unfilled`,
    fit,
    unplaced > 0 && `no member can take ${plural(unplaced, 'replica')}`,
    stranded &&
      `nowhere to fail over to from ${plural(stranded.count, 'member')}${naming(stranded.first, stranded.count)}`,
    held?.message,
  ].flatMap((text) => text || [])
}

/** Whether the placement could be worked out, and came to something. */
export function scheduledVerdict(summary: Summary): Verdict {
  const { error, problem, remark, deleting, objectCount, counts, settling, held } = summary
  const lacks = shortfalls(summary)
  const remarked = (message: string): string => [message, ...lacks, ...(remark ? [remark] : [])].join('; ')
  if (error) return { status: 'Unknown', reason: 'HubError', message: `the hub is retrying after an error: ${error}` }
  if (deleting) return { status: 'False', reason: 'Deleting', message: 'the placement is being deleted' }
  if (problem) return { status: 'False', reason: 'Invalid', message: `${problem}; members keep what they have` }
  if (objectCount === 0)
    return { status: 'False', reason: 'NoObjects', message: 'no object matches the resource selectors' }
  if (counts.targets > 0) {
    return {
      status: 'True',
      reason: held ? 'FailoverHeld' : lacks.length ? 'PartlyScheduled' : 'Scheduled',
      message: remarked(`${plural(objectCount, 'object')} for ${plural(counts.targets, 'member')}`),
    }
  }
  return settling
    ? { status: 'Unknown', reason: 'Scheduling', message: 'the members are being counted' }
    : { status: 'False', reason: 'NoMembers', message: remarked('no member of the fleet matches the policy') }
}

/** True only if every target has confirmed what is wanted now, and can still be heard. */
export function appliedVerdict(summary: Summary): Verdict {
  const { counts, failures, revision } = summary
  const { targets, applied, failed, unknown, removing } = counts
  const parts = [
    ...(targets ? [`${applied} of ${plural(targets, 'member')} applied revision ${revision?.slice(0, 8)}`] : []),
    ...(failed ? [`${failed} failed${naming([...new Set(failures.map(({ member }) => member))], failed)}`] : []),
    ...(unknown ? [`${unknown} unknown${naming(delayed(summary, 'Unknown'), unknown)}`] : []),
    ...(removing ? [`waiting for removal from ${removing}${naming(delayed(summary, 'Removing'), removing)}`] : []),
  ]
  const message = parts.join('. ') || 'nothing is placed'
  if (failed) return { status: 'False', reason: 'Failed', message }
  const done = scheduledVerdict(summary).status === 'True' && applied === targets && !summary.settling
  return done ? { status: 'True', reason: 'Applied', message } : { status: 'Unknown', reason: 'Pending', message }
}
