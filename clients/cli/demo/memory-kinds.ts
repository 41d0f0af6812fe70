import { type KubeObject, splitApiVersion } from '../../../shared/kube/object.ts'

export type ServedKind = { apiVersion: string; kind: string; name: string; namespaced: boolean }

const NAMESPACED = {
  v1: 'ConfigMap Secret Service ServiceAccount Pod PersistentVolumeClaim LimitRange ResourceQuota',
  'apps/v1': 'Deployment StatefulSet DaemonSet ReplicaSet',
  'batch/v1': 'Job CronJob',
  'autoscaling/v2': 'HorizontalPodAutoscaler',
  'policy/v1': 'PodDisruptionBudget',
  'networking.k8s.io/v1': 'Ingress NetworkPolicy',
  'rbac.authorization.k8s.io/v1': 'Role RoleBinding',
}

const CLUSTER_SCOPED = {
  v1: 'Namespace Node PersistentVolume',
  'networking.k8s.io/v1': 'IngressClass',
  'rbac.authorization.k8s.io/v1': 'ClusterRole ClusterRoleBinding',
  'storage.k8s.io/v1': 'StorageClass',
  'scheduling.k8s.io/v1': 'PriorityClass',
  'apiextensions.k8s.io/v1': 'CustomResourceDefinition',
  'admissionregistration.k8s.io/v1': 'ValidatingWebhookConfiguration MutatingWebhookConfiguration',
}

const pluralOf = (kind: string): string => `${kind.toLowerCase().replace(/s$/, 'se').replace(/y$/, 'ie')}s`

const expand = (table: Record<string, string>, namespaced: boolean): ServedKind[] =>
  Object.entries(table).flatMap(([apiVersion, kinds]) =>
    kinds.split(' ').map((kind) => ({ apiVersion, kind, name: pluralOf(kind), namespaced })),
  )

export const COMMON_KINDS = [...expand(NAMESPACED, true), ...expand(CLUSTER_SCOPED, false)]

type DefinitionSpec = {
  group: string
  scope: string
  names: { kind: string; plural: string }
  versions: { name: string; served?: boolean }[]
}

export function kindsDefinedBy(definition: KubeObject): ServedKind[] {
  const { group, scope, names, versions } = definition.spec as DefinitionSpec
  const common = { kind: names.kind, name: names.plural, namespaced: scope === 'Namespaced' }
  return versions.filter(({ served }) => served).map(({ name }) => ({ apiVersion: `${group}/${name}`, ...common }))
}

/** The discovery document at `path`, if there is one. */
export function discovery(kinds: ServedKind[], path: string): unknown {
  if (path === '/api') return { versions: ['v1'] }
  if (path === '/apis') return { groups: groupsOf(kinds) }
  const apiVersion = path.replace(/^\/apis?\//, '')
  const resources = kinds
    .filter((each) => each.apiVersion === apiVersion)
    .map(({ name, kind, namespaced }) => ({ name, kind, namespaced, verbs: ['get', 'list', 'patch', 'delete'] }))
  return resources.length ? { resources } : undefined
}

function groupsOf(kinds: ServedKind[]): unknown[] {
  const groups = new Map<string, Set<string>>()
  for (const { apiVersion } of kinds) {
    const { group } = splitApiVersion(apiVersion)
    if (group) groups.set(group, (groups.get(group) ?? new Set<string>()).add(apiVersion))
  }
  return [...groups].map(([name, all]) => ({ name, versions: [...all].map((groupVersion) => ({ groupVersion })) }))
}

type PodSpec = { containers?: { image?: string }[] }
type WorkloadSpec = PodSpec & { replicas?: number; template?: { spec?: PodSpec } }

/** What the controllers of a real cluster would soon say. Pods of an image named "broken" never become ready. */
export function simulatedStatus({ kind, metadata, spec = {} }: KubeObject, nodes: number): unknown {
  const { replicas = 1, template, containers = template?.spec?.containers } = spec as WorkloadSpec
  const works = !containers?.some(({ image }) => image?.includes('broken'))
  const conditions = (type: string): unknown[] => [{ type, status: works ? 'True' : 'False' }]
  const observedGeneration = metadata.generation
  const ready = works ? replicas : 0
  const counts = { observedGeneration, replicas, readyReplicas: ready, availableReplicas: ready }
  switch (kind) {
    case 'Deployment':
      return { ...counts, updatedReplicas: replicas, conditions: conditions('Available') }
    case 'StatefulSet':
      return { ...counts, updatedReplicas: replicas, currentReplicas: replicas }
    case 'CloneSet':
      return { ...counts, updatedReplicas: replicas, updatedReadyReplicas: ready }
    case 'ReplicaSet':
      return counts
    case 'DaemonSet':
      return {
        observedGeneration,
        desiredNumberScheduled: nodes,
        currentNumberScheduled: nodes,
        updatedNumberScheduled: nodes,
        numberAvailable: works ? nodes : 0,
        numberReady: works ? nodes : 0,
      }
    case 'Job':
      return { conditions: conditions('Complete') }
    case 'Pod':
      return { phase: 'Running', conditions: conditions('Ready') }
    case 'PersistentVolumeClaim':
      return { phase: 'Bound' }
    case 'CustomResourceDefinition':
      return { conditions: conditions('Established') }
    default:
      return undefined
  }
}
