// A summary in words. Each dialect builds its conditions on these.
import type { Verdict } from '../kube/conditions.ts'
import { goesBack } from '../rollout/state.ts'
import { sumOf } from '../runtime/collections.ts'
import { counted } from '../runtime/text.ts'
import type { Summary } from './summary.ts'

const MEMBERS_NAMED_IN_A_MESSAGE = 3

function naming(parts: string[], total: number): string {
  const shown = parts.slice(0, MEMBERS_NAMED_IN_A_MESSAGE)
  return shown.length
    ? `: ${[...shown, ...(total > shown.length ? [`${total - shown.length} more`] : [])].join('; ')}`
    : ''
}

const delayed = ({ delays }: Summary, progress: string): string[] =>
  delays.flatMap((delay) => (delay.progress === progress ? [`${delay.member} (${delay.message})`] : []))

/** What the scheduler could not do, or holds back. */
function shortfalls({ fit, held, stranded, unfilledPicks, workloads }: Summary): string[] {
  const unplaced = sumOf(workloads, (each) => each.unplaced)
  return [
    unfilledPicks > 0 && `${counted(unfilledPicks, 'pick')} unfilled`,
    fit,
    unplaced > 0 && `no member can take ${counted(unplaced, 'replica')}`,
    stranded &&
      `nowhere to fail over to from ${counted(stranded.count, 'member')}${naming(stranded.first, stranded.count)}`,
    held?.message,
  ].flatMap((text) => text || [])
}

const hubError = (error: string): Verdict => ({
  status: 'Unknown',
  reason: 'HubError',
  message: `the hub is retrying after an error: ${error}`,
})

/** Whether the placement could be worked out, and came to something. */
export function scheduledVerdict(summary: Summary): Verdict {
  const { error, problem, remark, deleting, objectCount, counts, settling, held, hold } = summary
  const lacks = shortfalls(summary)
  const remarked = (message: string): string => [message, ...lacks, ...(remark ? [remark] : [])].join('; ')
  if (error) return hubError(error)
  if (deleting) return { status: 'False', reason: 'Deleting', message: 'the placement is being deleted' }
  if (problem) return { status: 'False', reason: 'Invalid', message: `${problem}; members keep what they have` }
  if (hold) return { status: 'False', reason: 'RemovalHeld', message: hold }
  if (objectCount === 0)
    return { status: 'False', reason: 'NoObjects', message: 'no object matches the resource selectors' }
  if (counts.targets > 0) {
    return {
      status: 'True',
      reason: held ? 'FailoverHeld' : lacks.length ? 'PartlyScheduled' : 'Scheduled',
      message: remarked(`${counted(objectCount, 'object')} for ${counted(counts.targets, 'member')}`),
    }
  }
  return settling
    ? { status: 'Unknown', reason: 'Scheduling', message: 'the members are being counted' }
    : { status: 'False', reason: 'NoMembers', message: remarked('no member of the fleet matches the policy') }
}

/** Why members that hold all they were told to still do not hold what the placement's input asks for. */
export function whyNotCurrent({
  problem,
  hold,
  course,
}: Pick<Summary, 'problem' | 'hold' | 'course'>): string | undefined {
  const { rollout, history } = course ?? {}
  const isBack = rollout && goesBack(rollout) && rollout.release !== history?.releases.at(-1)?.number
  return (
    problem ??
    hold ??
    (isBack ? `${rollout.origin}; back to revision ${rollout.release} until the input changes` : undefined)
  )
}

/** True once the latest input has been rolled out to the end. */
export function rolloutVerdict({ course, error }: Pick<Summary, 'course' | 'error'>): Verdict {
  if (error) return hubError(error)
  const { rollout, history } = course ?? {}
  const latest = history?.releases.at(-1)?.number
  const back = whyNotCurrent({ course })
  if (history?.gathering) return { status: 'Unknown', reason: 'Gathering', message: 'waiting for the edits to pause' }
  if (back && rollout) {
    const message = rollout.state === 'Done' ? back : `${back}: ${rollout.message}`
    return { status: 'False', reason: rollout.cause === 'undo' ? 'Undone' : 'RolledBack', message }
  }
  if (!rollout || (rollout.state === 'Done' && rollout.release !== latest)) {
    return {
      status: 'Unknown',
      reason: 'AwaitingRun',
      message: `revision ${latest ?? 1} waits for a staged update run`,
    }
  }
  const message = `revision ${rollout.release}: ${rollout.message}`
  if (rollout.state === 'Done') return { status: 'True', reason: 'Complete', message }
  const reason = rollout.awaits ? 'AwaitingApproval' : rollout.state
  return { status: rollout.state === 'Stuck' ? 'False' : 'Unknown', reason, message }
}

/** The same for a placement that may be frozen or held, whose last rollout then says nothing of its input. */
export function rolloutStanding(summary: Summary): Verdict {
  const { problem, hold, deleting } = summary
  return problem || hold || deleting ? scheduledVerdict({ ...summary, error: undefined }) : rolloutVerdict(summary)
}

function describeFailures(summary: Summary): string {
  const members = new Set([...summary.failures.map(({ member }) => member), ...delayed(summary, 'Failed')])
  return `${summary.counts.failed} failed${naming([...members], summary.counts.failed)}`
}

/** True only if every target has confirmed what is wanted now, and can still be heard. */
export function appliedVerdict(summary: Summary): Verdict {
  const { counts, asides, revision, course, onlyCompares, differences } = summary
  const { targets, applied, failed, unknown, removing } = counts
  const { drifted = 0, waiting, suspended } = asides
  const rollout = rolloutVerdict(summary)
  const isBack = whyNotCurrent({ course }) !== undefined && !course?.history.gathering
  const differing = [...new Set(differences.map(({ member }) => member))]
  const share = `${applied} of ${counted(targets, 'member')}`
  const parts = [
    targets > 0 && !isBack && `${share} ${onlyCompares ? 'compared' : 'applied'} revision ${revision?.slice(0, 8)}`,
    (isBack || waiting) && rollout.status !== 'True' && rollout.message,
    failed && describeFailures(summary),
    unknown && `${unknown} unknown${naming(delayed(summary, 'Unknown'), unknown)}`,
    drifted && `objects differ on ${drifted}${naming(differing, drifted)}`,
    suspended && `objects are suspended on ${suspended}`,
    removing && `waiting for removal from ${removing}${naming(delayed(summary, 'Removing'), removing)}`,
  ]
  const message = parts.filter(Boolean).join('. ') || 'nothing is placed'
  if (isBack) return { ...rollout, message }
  if (failed) return { status: 'False', reason: 'Failed', message }
  const done = scheduledVerdict(summary).status === 'True' && applied === targets && !summary.settling
  if (done && onlyCompares) return { status: 'False', reason: 'ReportOnly', message: `nothing is applied: ${message}` }
  return done ? { status: 'True', reason: 'Applied', message } : { status: 'Unknown', reason: 'Pending', message }
}
