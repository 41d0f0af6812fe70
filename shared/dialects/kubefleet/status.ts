import { type Condition, findCondition, stampConditions } from '../../kube/conditions.ts'
import { identityOf, type KubeObject, type ObjectRef, timestamp } from '../../kube/object.ts'
import { identifier, unlessEmpty } from '../../placements/resource-schema.ts'
import type { SelectedRef } from '../../placements/select.ts'
import { type MemberSummary, STORED_LIST_LENGTH, type Summary } from '../../placements/summary.ts'
import { type Identifier, type PerClusterStatus, type Status, statusOf } from './placement-schema.ts'
import { clusterVerdicts, isDelivering, no, placementVerdicts } from './verdicts.ts'

/** `numberOfClusters` may be two billion. */
const MAX_UNFILLED_ENTRIES = 100

const identifierOf = ({ envelope, ...ref }: SelectedRef): Identifier => ({
  ...identifier(ref),
  envelope: envelope && { name: envelope.name, namespace: envelope.namespace, type: envelope.kind },
})

export function status(placement: KubeObject, summary: Summary, now: number): Status {
  const { generation, objects, members } = summary
  const before = statusOf(placement)
  const prefixed = Object.entries(placementVerdicts(placement, summary)).map(([type, each]) => [
    placement.kind + type,
    each,
  ])
  const conditions = stampConditions(Object.fromEntries(prefixed), { previous: before.conditions, now, generation })
  const observedResourceIndex = summary.revision === undefined ? undefined : String(summary.revisionIndex)

  const known = new Map(before.placementStatuses?.map((entry) => [entry.clusterName, entry.conditions]))
  // A cluster past the stored ones has no times of its own, and must not get new ones at each read.
  const firstSeen = known.size < STORED_LIST_LENGTH ? now : Date.parse(conditions.at(-1)?.lastTransitionTime ?? '')
  const stamp = (name: string | undefined, verdicts: Parameters<typeof stampConditions>[0]): Condition[] =>
    stampConditions(verdicts, { previous: known.get(name), now: known.has(name) ? now : firstSeen, generation })

  const enveloped = new Map(objects.filter(({ envelope }) => envelope).map((ref) => [identityOf(ref), ref]))
  const selected = (ref: ObjectRef): SelectedRef => enveloped.get(identityOf(ref)) ?? ref

  function entryOf(member: MemberSummary): PerClusterStatus {
    const own = stamp(member.name, clusterVerdicts(member, summary))
    const applied = findCondition(own, 'Applied')
    const lastTransitionTime = (applied ?? own[0])?.lastTransitionTime ?? timestamp(now)
    const failures = member.failures.map(({ message, ...ref }) => ({
      ...identifierOf(selected(ref)),
      condition: {
        type: 'Applied',
        ...no('ManifestApplyFailed', message),
        lastTransitionTime,
        observedGeneration: generation,
      },
    }))
    return {
      clusterName: member.name,
      observedResourceIndex: applied && observedResourceIndex,
      conditions: own,
      failedPlacements: unlessEmpty(failures),
    }
  }

  const unfilled = {
    conditions: stamp(undefined, { Scheduled: no('ScheduleFailed', summary.fit ?? 'no further cluster fits') }),
  }
  const unfilledCount = isDelivering(summary) ? Math.min(summary.unfilledPicks, MAX_UNFILLED_ENTRIES) : 0
  return {
    conditions,
    selectedResources: unlessEmpty(objects.map(identifierOf)),
    observedResourceIndex,
    placementStatuses: unlessEmpty([...members.map(entryOf), ...Array<PerClusterStatus>(unfilledCount).fill(unfilled)]),
  }
}

export function longestList(placement: KubeObject): number {
  const { selectedResources = [], placementStatuses = [] } = statusOf(placement)
  const failures = placementStatuses.flatMap(({ failedPlacements = [] }) => failedPlacements)
  return Math.max(selectedResources.length, placementStatuses.length, failures.length)
}
