// The changes that steer a rollout, in words.
import { conditionOf } from '../kube/conditions.ts'
import { ownField } from '../kube/json.ts'
import type { KubeObject } from '../kube/object.ts'
import { subjectOf } from '../state/log/table.ts'
import type { Change, ObjectView } from '../state/object-view.ts'

export type Settings = Record<string, string | null>

const ACTS: Record<string, (value: string | null) => string | undefined> = {
  'hubless.dev/paused': (value) => (value === null || value === 'false' ? 'resumed the rollout' : 'paused the rollout'),
  'hubless.dev/approved': (value) => (value ? `approved ${value}` : undefined),
  'hubless.dev/undo': (value) => (value ? `undid the rollout (${value})` : undefined),
  'hubless.dev/confirmed': (value) => (value ? `confirmed the removal ${value}` : undefined),
}

export function changedSettings({ before, after }: Change): Settings {
  const [old = {}, now = {}] = [before?.metadata.annotations, after?.metadata.annotations]
  const keys = after ? Object.keys({ ...old, ...now }) : []
  return Object.fromEntries(
    keys.filter((key) => key.startsWith('hubless.dev/') && old[key] !== now[key]).map((key) => [key, now[key] ?? null]),
  )
}

export const actsIn = (settings: Settings): string[] =>
  Object.entries(settings).flatMap(([key, value]) => ACTS[key]?.(value) ?? [])

const STAGED = /^(cluster)?(approvalrequests|stagedupdateruns)\.(placement\.kubernetes-fleet\.io)$/

const inSpec = (object: KubeObject | undefined, field: string): string => String(ownField(object?.spec, field) ?? '')

const isApproved = (request: KubeObject | undefined): boolean =>
  request !== undefined && conditionOf(request, 'Approved')?.status === 'True'

export function approvalIn({ collection, before, after }: Change): string[] {
  if (!after || STAGED.exec(collection)?.[2] !== 'approvalrequests' || isApproved(before) === isApproved(after))
    return []
  const stage = `stage ${inSpec(after, 'targetStage')} of run ${inSpec(after, 'parentStageRollout')}`
  return [`${isApproved(after) ? 'approved' : 'withdrew the approval of'} ${stage}`]
}

/** The placement that an update run, or one of its approval requests, is about. */
export function stagedPlacement(view: ObjectView, change: Change): string[] {
  const [, cluster = '', plural, group] = STAGED.exec(change.collection) ?? []
  if (!plural) return []
  const subject = subjectOf(change)
  const { namespace = '' } = subject.metadata
  const run =
    plural === 'stagedupdateruns'
      ? subject
      : view.get(`${cluster}stagedupdateruns.${group}`, namespace, inSpec(subject, 'parentStageRollout'))
  const path = [`${cluster}resourceplacements.${group}`, namespace, inSpec(run, 'placementName')]
  return run ? [path.filter(Boolean).join('/')] : []
}
