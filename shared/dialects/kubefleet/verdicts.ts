// The engine's summary as KubeFleet's conditions: of the whole placement, and of one cluster.
import type { Verdict } from '../../kube/conditions.ts'
import type { KubeObject } from '../../kube/object.ts'
import { appliedVerdict, type MemberSummary, type Summary, scheduledVerdict } from '../../placements/summary.ts'
import { whyFrozen } from './compile.ts'
import { specOf } from './placement-schema.ts'
import { ALL_AT_ONCE } from './strategy.ts'

export type Verdicts = Record<string, Verdict>

const verdict =
  (status: Verdict['status']) =>
  (reason: string, message: string): Verdict => ({ status, reason, message })
export const [yes, no, unknown] = [verdict('True'), verdict('False'), verdict('Unknown')]

const delivery = (synchronized: string): Verdicts => ({
  RolloutStarted: yes('RolloutStarted', ALL_AT_ONCE),
  Overridden: yes('NoOverrideSpecified', 'no override applies'),
  WorkSynchronized: yes(synchronized, 'the hub has decided what is to be held'),
})

function scheduled(summary: Summary): Verdict {
  const { error, deleting, problem, objectCount, unfilledPicks, counts } = summary
  const { status, reason, message } = scheduledVerdict(summary)
  if (error || status === 'Unknown') return unknown('SchedulePending', message)
  if (problem && !deleting) return no('InvalidResourceSelectors', message)
  if (deleting || objectCount === 0) return no(reason, message)
  if (unfilledPicks > 0) return no('SchedulingPolicyUnfulfilled', message)
  return yes('SchedulingPolicyFulfilled', counts.targets ? message : `no cluster is picked: ${message}`)
}

function frozen(placement: KubeObject, why: string): Verdicts {
  if (placement.metadata.deletionTimestamp) return { Scheduled: no('Deleting', why) }
  const isExternal = specOf(placement).strategy.type === 'External'
  return {
    Scheduled: unknown('SchedulePending', why),
    RolloutStarted: isExternal
      ? unknown('RolloutControlledByExternalController', why)
      : no('RolloutNotStartedYet', why),
  }
}

/** As upstream, Unknown on one cluster beats False on another. */
function progress(summary: Summary): Verdicts {
  const { targets, applied, ready, failed } = summary.counts
  const { message } = appliedVerdict(summary)
  if (summary.settling || applied + failed < targets) return { Applied: unknown('ApplyPending', message) }
  if (failed) return { Applied: no('ApplyFailed', message) }
  const readiness = `ready on ${ready} of ${targets} clusters`
  return {
    Applied: yes('ApplySucceeded', message),
    Available: ready === targets ? yes('ResourceAvailable', readiness) : no('ResourceNotAvailableYet', readiness),
  }
}

/** Whether what members hold is what the placement's present spec asks for. */
export const isDelivering = ({ error, problem, deleting }: Summary): boolean => !(error || problem || deleting)

/** After Scheduled, the conditions stop at the first that is not True. */
export function placementVerdicts(placement: KubeObject, summary: Summary): Verdicts {
  const why = whyFrozen(placement)
  if (why && summary.problem) return frozen(placement, why)
  const goesOn = isDelivering(summary) && summary.counts.targets > 0
  return { Scheduled: scheduled(summary), ...(goesOn && { ...delivery('WorkSynchronized'), ...progress(summary) }) }
}

function clusterProgress({ progress, message = '' }: MemberSummary): Verdicts {
  if (progress === 'Failed') return { Applied: no('NotAllWorkHaveBeenApplied', message) }
  if (progress !== 'Applied' && progress !== 'Ready') return { Applied: unknown('ApplyPending', message) }
  return {
    Applied: yes('AllWorkHaveBeenApplied', 'the cluster holds every object'),
    Available:
      progress === 'Ready'
        ? yes('AllWorkAreAvailable', 'every object is ready')
        : no('NotAllWorkAreAvailable', message),
  }
}

export function clusterVerdicts(member: MemberSummary, summary: Summary): Verdicts {
  const { name, picked, score } = member
  if (member.progress === 'Removing') {
    return { Scheduled: no('Removing', `no longer picked, and its objects are being removed: ${member.message}`) }
  }
  const scores = score ? ` (affinity score ${score.affinity}, topology spread score ${score.spread})` : ''
  const Scheduled = picked
    ? yes('Scheduled', `picked ${name}${scores}`)
    : no('Replaced', 'no longer picked; it keeps its copy until that can safely go')
  if (isDelivering(summary)) return { Scheduled, ...delivery('AllWorkSynced'), ...clusterProgress(member) }
  return { Scheduled, RolloutStarted: no('RolloutNotStartedYet', 'the cluster keeps what it has') }
}
