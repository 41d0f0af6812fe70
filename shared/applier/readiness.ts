// The rules of kstatus, the Kubernetes convention for telling whether an object has come about.
import * as z from 'zod'
import { conditionOf } from '../kube/conditions.ts'
import { ownField } from '../kube/json.ts'
import type { KubeObject, ObjectRef } from '../kube/object.ts'
import type { ApplyRules, ReadyRule } from '../wire/works.ts'
import { DEFINITION, groupKind, NAMESPACE } from './order.ts'
import { readyRulesFor, unmet } from './ready-rules.ts'

// A custom object may hold anything under these names, so a field of another type counts as absent.
const text = z.string().optional().catch(undefined)
const number = z.number().optional().catch(undefined)
const count = z.number().catch(0)
const conditionShape = z.object({ type: text, status: text, reason: text, message: text })

const statusShape = z.object({
  observedGeneration: number,
  conditions: z.array(conditionShape.catch({})).catch([]),
  phase: text,
  startTime: text,
  currentRevision: text,
  updateRevision: text,
  replicas: count,
  updatedReplicas: count,
  expectedUpdatedReplicas: count,
  currentReplicas: count,
  readyReplicas: count,
  availableReplicas: count,
  desiredNumberScheduled: count,
  currentNumberScheduled: count,
  updatedNumberScheduled: count,
  numberAvailable: count,
  numberReady: count,
  containerStatuses: z
    .array(z.object({ name: text, state: z.object({ waiting: z.object({ reason: text }).optional() }) }))
    .catch([]),
})
const specShape = z.object({
  replicas: z.number().catch(1),
  progressDeadlineSeconds: number,
  updateStrategy: z
    .object({ type: text, partition: z.unknown().optional(), rollingUpdate: z.object({ partition: count }).optional() })
    .catch({}),
})

const NO_STATUS = statusShape.parse({})
const NO_SPEC = specShape.parse({})
const NO_DEADLINE = 2 ** 31 - 1

type Status = z.infer<typeof statusShape>
type Condition = z.infer<typeof conditionShape>
/** Returns what the object still waits for, or nothing if it is ready. */
type Rule = (status: Status, spec: z.infer<typeof specShape>) => string | undefined

const find = ({ conditions }: Status, type: string, status?: string): Condition | undefined =>
  conditions.find((each) => each.type === type && (!status || each.status === status))

const explain = (condition: Condition | undefined): string | undefined =>
  condition && [`${condition.type}=${condition.status}`, condition.reason, condition.message].filter(Boolean).join(': ')

function shortfall(wanted: number, counts: Record<string, number>): string | undefined {
  const short = Object.entries(counts).find(([, have]) => have < wanted)
  return short && `${short[1]} of ${wanted} replicas ${short[0]}`
}

const surplus = ({ replicas }: Status, wanted: number): string | undefined =>
  replicas > wanted ? `${replicas - wanted} replicas still to terminate` : undefined

const unobserved = ({ observedGeneration }: Status): string | undefined =>
  observedGeneration === undefined ? 'its controller has not seen it yet' : undefined

const replicated: Rule = (status, { replicas }) =>
  explain(find(status, 'ReplicaFailure', 'True')) ??
  shortfall(replicas, { created: status.replicas, ready: status.readyReplicas, available: status.availableReplicas }) ??
  surplus(status, replicas)

const deployment: Rule = (status, spec) => {
  const progress = find(status, 'Progressing')
  if (progress?.reason === 'ProgressDeadlineExceeded') return explain(progress)
  const hasDeadline = (spec.progressDeadlineSeconds ?? NO_DEADLINE) !== NO_DEADLINE
  return (
    replicated(status, spec) ??
    shortfall(spec.replicas, { updated: status.updatedReplicas }) ??
    (hasDeadline && progress?.reason !== 'NewReplicaSetAvailable' ? 'the rollout has not finished' : undefined) ??
    (find(status, 'Available', 'True') ? undefined : 'not available')
  )
}

const statefulSet: Rule = (status, { replicas, updateStrategy: { type, rollingUpdate } }) => {
  if (type === 'OnDelete') return undefined
  const running = shortfall(replicas, { created: status.replicas, ready: status.readyReplicas })
  if (running || status.replicas > replicas) return running ?? surplus(status, replicas)
  if (rollingUpdate?.partition)
    return shortfall(replicas - rollingUpdate.partition, { updated: status.updatedReplicas })
  return (
    shortfall(replicas, { current: status.currentReplicas }) ??
    (status.currentRevision === status.updateRevision ? undefined : 'the rollout has not finished')
  )
}

const cloneSet: Rule = (status, spec) =>
  unobserved(status) ??
  explain(find(status, 'FailedScale', 'True') ?? find(status, 'FailedUpdate', 'True')) ??
  replicated(status, spec) ??
  shortfall(spec.updateStrategy.partition ? status.expectedUpdatedReplicas : spec.replicas, {
    updated: status.updatedReplicas,
  })

const daemonSet: Rule = (status) =>
  unobserved(status) ??
  shortfall(status.desiredNumberScheduled, {
    scheduled: status.currentNumberScheduled,
    updated: status.updatedNumberScheduled,
    available: status.numberAvailable,
    ready: status.numberReady,
  })

const pod: Rule = (status) => {
  if (status.phase === 'Succeeded' || status.phase === 'Failed' || find(status, 'Ready', 'True')) return undefined
  const stuck = status.containerStatuses.find(({ state }) => state.waiting?.reason)
  if (stuck) return `container ${stuck.name}: ${stuck.state.waiting?.reason}`
  return explain(find(status, 'PodScheduled', 'False')) ?? 'not ready'
}

const job: Rule = (status) =>
  explain(find(status, 'Failed', 'True')) ??
  (status.startTime || find(status, 'Complete', 'True') || find(status, 'Suspended', 'True')
    ? undefined
    : 'not started')

const definition: Rule = (status) =>
  explain(find(status, 'NamesAccepted', 'False')) ??
  (find(status, 'Established', 'True') ? undefined : 'not established')

const readyCondition: Rule = (status) => (find(status, 'Ready', 'True') ? undefined : explain(find(status, 'Ready')))

const RULES = new Map<string, Rule>([
  ['apps/Deployment', deployment],
  ['apps/StatefulSet', statefulSet],
  ['apps/DaemonSet', daemonSet],
  ['apps/ReplicaSet', replicated],
  ['apps.kruise.io/CloneSet', cloneSet],
  ['batch/Job', job],
  ['/Pod', pod],
  ['/PersistentVolumeClaim', ({ phase = 'Pending' }) => (phase === 'Bound' ? undefined : `${phase}, not Bound`)],
  [DEFINITION, definition],
])

const WITHOUT_STATUS = new Set([NAMESPACE, '/ConfigMap', '/Secret', '/ServiceAccount', '/Service', '/LimitRange'])

/** Whether an object's metadata is all that it takes to judge it. */
export const readyOnceThere = (ref: ObjectRef, rules: ApplyRules): boolean =>
  (WITHOUT_STATUS.has(groupKind(ref)) || ref.apiVersion.startsWith('rbac.authorization.k8s.io/')) &&
  !readyRulesFor(ref, rules).length

const statusOf = (live: KubeObject): Status => statusShape.safeParse(live.status).data ?? NO_STATUS

export function describeDeletion({ metadata }: KubeObject): string {
  const finalizers = metadata.finalizers ?? []
  return finalizers.length ? `being deleted, waiting for finalizer ${finalizers.join(', ')}` : 'being deleted'
}

/** Those that the status and the conditions that count say they are about. Some controllers write them as text. */
function observedGenerations(live: KubeObject, own: ReadyRule[]): number[] {
  const types = own.length ? own.flatMap((rule) => ('condition' in rule ? rule.condition : [])) : ['Ready']
  return [live.status, ...types.map((type) => conditionOf(live, type))]
    .map((each) => String(ownField(each, 'observedGeneration')))
    .flatMap((text) => (/^[1-9]\d{0,8}$/.test(text) ? Number(text) : []))
}

/** Whether readiness is read from a status that may be about an earlier generation, with no way to tell. */
export function hasUndatedStatus(ref: ObjectRef, live: KubeObject, rules: ApplyRules): boolean {
  const own = readyRulesFor(ref, rules)
  const counts = own.length > 0 || (!RULES.has(groupKind(ref)) && conditionOf(live, 'Ready') !== undefined)
  return counts && (live.metadata.generation ?? 1) > 1 && !observedGenerations(live, own).length
}

/** Why the object is not ready, or nothing if it is. `ref` gives the kind, which the items of a list lack. */
export function waitingFor(ref: ObjectRef, live: KubeObject, rules: ApplyRules = {}): string | undefined {
  if (live.metadata.deletionTimestamp) return describeDeletion(live)
  if (readyOnceThere(ref, rules)) return undefined
  const status = statusOf(live)
  const own = readyRulesFor(ref, rules)
  const { generation } = live.metadata
  const observed = [status.observedGeneration ?? generation, ...observedGenerations(live, own)]
  if (generation !== undefined && observed.some((each) => each !== generation)) {
    return `its controller has not seen generation ${generation} yet`
  }
  if (own.length) return own.map((rule) => unmet(rule, live)).find(Boolean)
  const rule = RULES.get(groupKind(ref)) ?? readyCondition
  return (
    explain(find(status, 'Reconciling', 'True') ?? find(status, 'Stalled', 'True')) ??
    rule(status, specShape.safeParse(live.spec).data ?? NO_SPEC)
  )
}

export function jobOutcome(live: KubeObject): 'Complete' | 'Failed' | undefined {
  const status = statusOf(live)
  return (['Complete', 'Failed'] as const).find((type) => find(status, type, 'True'))
}
