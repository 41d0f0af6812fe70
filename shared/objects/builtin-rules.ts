import * as z from 'zod'
import { valueAt, withValueAt } from '../kube/dotted-path.ts'
import type { Cause } from '../kube/errors.ts'
import { ownField } from '../kube/json.ts'
import { labelSelector, matchesLabels } from '../kube/label-selector.ts'
import { labels } from '../kube/names.ts'
import type { KubeObject, Labels } from '../kube/object.ts'
import { foldStringData } from '../kube/secret.ts'
import { sameJson } from './content.ts'
import { DEFINITIONS, type Kind, NAMESPACES } from './kind.ts'
import { causesUnder } from './metadata-rules.ts'
import { withDisplayDefaults } from './present.ts'

// What every member would refuse, and is cheap to see here. Rules get objects that already fit their schema.

type Rule = (object: KubeObject, previous: KubeObject | undefined) => Cause[]

const MAX_DATA_BYTES = 1024 * 1024
const DATA_KEY = /^(?!\.$|\.\.)[-._a-zA-Z0-9]{1,253}$/
const SECRET_KEYS = new Map([
  ['kubernetes.io/tls', ['tls.crt', 'tls.key']],
  ['kubernetes.io/dockerconfigjson', ['.dockerconfigjson']],
  ['kubernetes.io/dockercfg', ['.dockercfg']],
  ['kubernetes.io/ssh-auth', ['ssh-privatekey']],
])

function fits(path: string, schema: z.ZodType): Rule {
  const ifPresent = schema.optional()
  return (object) => causesUnder(path, ifPresent, valueAt(object, path))
}

const immutable =
  (...paths: string[]): Rule =>
  (object, previous) =>
    paths
      .filter((path) => previous && !sameJson(valueAt(object, path), valueAt(previous, path)))
      .map((field) => ({ field, message: 'field is immutable' }))

const frozenOnRequest: Rule = (object, previous) =>
  previous?.immutable === true ? immutable('immutable', 'data', 'binaryData')(object, previous) : []

const data =
  (encodings: Record<string, 'utf8' | 'base64'>): Rule =>
  (object) => {
    const causes: Cause[] = []
    const seen = new Set<string>()
    let bytes = 0
    for (const [map, encoding] of Object.entries(encodings)) {
      for (const [key, value] of Object.entries((object[map] ?? {}) as Labels)) {
        const field = `${map}[${key.slice(0, 300)}]`
        if (!DATA_KEY.test(key))
          causes.push({ field, message: "a key must be at most 253 letters, digits, '-', '_' or '.'" })
        if (seen.has(key)) causes.push({ field, message: 'the key is also in data' })
        seen.add(key)
        bytes += Buffer.byteLength(value, encoding)
      }
    }
    return bytes > MAX_DATA_BYTES
      ? [{ field: 'data', message: `must be at most ${MAX_DATA_BYTES} bytes in all` }]
      : causes
  }

const keysOfSecretType: Rule = (secret) =>
  (SECRET_KEYS.get(String(secret.type)) ?? [])
    .filter((key) => ownField(secret.data, key) === undefined)
    .map((key) => ({ field: `data[${key}]`, message: `is required in a Secret of type ${secret.type}` }))

const selectsItsTemplate: Rule = (object) => {
  const selector = labelSelector.safeParse(valueAt(object, 'spec.selector')).data
  const field = 'spec.template.metadata.labels'
  const matches = !selector || matchesLabels(selector, valueAt(object, field) as Labels | undefined)
  return matches ? [] : [{ field, message: 'must match spec.selector' }]
}

const podLabels = fits('spec.template.metadata.labels', labels)
const selector = fits('spec.selector', labelSelector)
const hasSelector: Rule = (object) =>
  valueAt(object, 'spec.selector') ? [] : [{ field: 'spec.selector', message: 'Required value' }]
const workload = [
  hasSelector,
  selector,
  podLabels,
  selectsItsTemplate,
  immutable('spec.selector'),
  fits('spec.replicas', z.number().min(0)),
]

const RULES: Record<string, Rule[]> = {
  configmaps: [data({ data: 'utf8', binaryData: 'base64' }), frozenOnRequest],
  secrets: [data({ data: 'base64' }), frozenOnRequest, immutable('type'), keysOfSecretType],
  services: [fits('spec.selector', labels)],
  replicationcontrollers: [fits('spec.selector', labels), podLabels],
  'deployments.apps': workload,
  'replicasets.apps': workload,
  'statefulsets.apps': workload,
  'daemonsets.apps': workload,
  'jobs.batch': [selector, podLabels],
  'poddisruptionbudgets.policy': [selector],
  'networkpolicies.networking.k8s.io': [fits('spec.podSelector', labelSelector)],
  'rolebindings.rbac.authorization.k8s.io': [immutable('roleRef.kind', 'roleRef.name')],
  'clusterrolebindings.rbac.authorization.k8s.io': [immutable('roleRef.kind', 'roleRef.name')],
  [DEFINITIONS]: [immutable('spec.scope', 'spec.names.kind')],
}

export function builtinCauses(kind: Kind, object: KubeObject, previous: KubeObject | undefined): Cause[] {
  const shown = withDisplayDefaults(kind, object)
  const shownBefore = previous && withDisplayDefaults(kind, previous)
  return (RULES[kind.collection] ?? []).flatMap((rule) => rule(shown, shownBefore))
}

/** What a server changes in an object before it looks at it. */
export function normalized({ collection }: Kind, object: KubeObject): KubeObject {
  if (collection === 'secrets') return foldStringData(object)
  if (collection !== NAMESPACES) return object
  const { labels, name } = object.metadata
  return withValueAt(object, 'metadata.labels', { ...labels, 'kubernetes.io/metadata.name': name })
}
