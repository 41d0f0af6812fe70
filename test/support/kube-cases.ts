// Inputs that the unit tests state the result of, and that the e2e test also gives to a real server.
import { StatusError } from '../../shared/kube/errors.ts'

/** So that a function that changes its input throws. */
export function frozen(value) {
  if (typeof value === 'object' && value !== null) Object.values(value).forEach(frozen)
  return Object.freeze(value)
}

/** The code and message that `act` is refused with: `400 the request body is empty`. */
export function refusal(act) {
  try {
    act()
  } catch (error) {
    if (error instanceof StatusError) return `${error.code} ${error.message}`
    throw error
  }
  throw new Error('it was accepted')
}

const text = { type: 'string' }
const integer = { type: 'integer' }
const texts = { type: 'array', items: text }
const textMap = { type: 'object', additionalProperties: text }
const struct = (properties, rest = {}) => ({ type: 'object', properties, ...rest })
const keyedBy = (keys, items) => ({
  type: 'array',
  items,
  'x-kubernetes-list-type': 'map',
  'x-kubernetes-list-map-keys': keys,
})
const open = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true }

export const WIDGET_SCHEMA = struct({
  spec: struct({
    size: { ...integer, minimum: 1, maximum: 10, exclusiveMaximum: true },
    step: { type: 'number', multipleOf: 0.5 },
    colour: { ...text, enum: ['red', 'blue'] },
    code: { ...text, pattern: '^([a-z]+)+$', minLength: 2, maxLength: 60 },
    glyph: { ...text, maxLength: 1 },
    note: { ...text, nullable: true },
    blob: { ...text, format: 'byte' },
    since: { ...text, format: 'date-time' },
    port: { 'x-kubernetes-int-or-string': true, anyOf: [integer, text] },
    labels: textMap,
    selector: { ...textMap, 'x-kubernetes-map-type': 'atomic' },
    args: { ...texts, maxItems: 2 },
    tags: { ...texts, 'x-kubernetes-list-type': 'set' },
    parts: keyedBy(['name'], struct({ name: text, count: integer }, { required: ['name'] })),
    ports: keyedBy(
      ['port', 'protocol'],
      struct({ port: integer, protocol: { ...text, default: 'TCP' } }, { required: ['port'] }),
    ),
    tuning: struct({ retry: struct({ times: { ...integer, default: 3 } }, { default: {} }) }),
    source: struct({ git: text, url: text }, { oneOf: [{ required: ['git'] }, { required: ['url'] }] }),
    level: { ...integer, allOf: [{ minimum: 0 }], anyOf: [{ maximum: 3 }, { minimum: 7 }], not: { enum: [2] } },
    free: open,
    half: { ...open, properties: { known: struct({ a: text }) } },
    resource: { ...open, 'x-kubernetes-embedded-resource': true },
  }),
})

const resource = { apiVersion: 'v1', kind: 'Pod', spec: { a: 1 } }

/** `refused` and `unknown` name fields. `stored` is given where it differs from `spec`. */
export const CONFORM_CASES = [
  {
    name: 'valid values',
    spec: { size: 9, step: 1.5, glyph: '😀', port: 'http', blob: 'aGk=', level: 8, source: { git: 'a' } },
  },
  {
    name: 'unknown fields',
    spec: { sise: 1, parts: [{ name: 'a', cuont: 1 }] },
    stored: { parts: [{ name: 'a' }] },
    unknown: ['spec.sise', 'spec.parts[0].cuont'],
  },
  {
    name: 'preserved fields',
    spec: { free: { a: { b: null } }, half: { x: 1, known: { x: 1 } } },
    stored: { free: { a: { b: null } }, half: { x: 1, known: {} } },
    unknown: ['spec.half.known.x'],
  },
  { name: 'nulls', spec: { size: null, note: null, labels: { a: null } }, stored: { note: null, labels: {} } },
  {
    name: 'defaults',
    spec: { tuning: { retry: null }, ports: [{ port: 1 }] },
    stored: { tuning: { retry: { times: 3 } }, ports: [{ port: 1, protocol: 'TCP' }] },
  },
  {
    name: 'embedded resource',
    spec: { resource: { ...resource, metadata: { name: 'a', nmae: 'a' } } },
    stored: { resource: { ...resource, metadata: { name: 'a' } } },
    unknown: ['spec.resource.metadata.nmae'],
  },
  { name: 'embedded resource with no kind', spec: { resource: { apiVersion: 'v1' } }, refused: 'spec.resource.kind' },
  { name: 'null item', spec: { args: [null] }, refused: 'spec.args[0]' },
  { name: 'type', spec: { size: '1' }, refused: 'spec.size' },
  { name: 'fraction', spec: { port: 1.5 }, refused: 'spec.port' },
  { name: 'minimum', spec: { size: 0 }, refused: 'spec.size' },
  { name: 'exclusive maximum', spec: { size: 10 }, refused: 'spec.size' },
  { name: 'multiple', spec: { step: 0.7 }, refused: 'spec.step' },
  { name: 'enum', spec: { colour: 'green' }, refused: 'spec.colour' },
  { name: 'pattern that would backtrack for years', spec: { code: `${'a'.repeat(59)}!` }, refused: 'spec.code' },
  { name: 'length', spec: { code: 'a' }, refused: 'spec.code' },
  { name: 'base64', spec: { blob: 'aGk' }, refused: 'spec.blob' },
  { name: 'time', spec: { since: 'today' }, refused: 'spec.since' },
  { name: 'item count', spec: { args: ['a', 'b', 'c'] }, refused: 'spec.args' },
  { name: 'required', spec: { parts: [{ count: 1 }] }, refused: 'spec.parts[0].name' },
  { name: 'repeat in a set', spec: { tags: ['a', 'a'] }, refused: 'spec.tags[1]' },
  { name: 'repeated key', spec: { ports: [{ port: 1 }, { port: 1, protocol: 'TCP' }] }, refused: 'spec.ports[1]' },
  { name: 'oneOf', spec: { source: { git: 'a', url: 'b' } }, refused: 'spec.source' },
  { name: 'allOf', spec: { level: -1 }, refused: 'spec.level' },
  { name: 'anyOf', spec: { level: 5 }, refused: 'spec.level' },
  { name: 'not', spec: { level: 2 }, refused: 'spec.level' },
]

const labels = { app: 'web' }
const container = {
  name: 'web',
  image: 'web:1',
  ports: [{ containerPort: 53 }, { containerPort: 53, protocol: 'UDP' }],
  env: [{ name: 'A', valueFrom: { secretKeyRef: { name: 's', key: 'k', optional: false } } }],
  volumeMounts: [{ name: 'tmp', mountPath: '/tmp' }],
  resources: { limits: { cpu: '500m' } },
  readinessProbe: { httpGet: { port: 'http' } },
  securityContext: { runAsUser: 0 },
}
const pod = { containers: [container], volumes: [{ name: 'tmp', emptyDir: {} }] }
const workload = { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: pod } }
const job = { template: { spec: { ...pod, restartPolicy: 'Never' } } }
const scaling = { scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' }, maxReplicas: 2 }
const rbac = 'rbac.authorization.k8s.io'
const binding = {
  roleRef: { apiGroup: rbac, kind: 'ClusterRole', name: 'view' },
  subjects: [{ kind: 'User', name: 'a' }],
}
const paths = [{ path: '/', pathType: 'Prefix', backend: { service: { name: 'web', port: { number: 80 } } } }]
const ownerReferences = [{ apiVersion: 'v1', kind: 'Pod', name: 'a', uid: '1' }]
const object = (apiVersion, kind, fields) => ({ apiVersion, kind, metadata: { name: 'sample' }, ...fields })

/** Between them they hold every field that conform requires of a built-in kind. */
export const BUILTIN_OBJECTS = [
  ...['Deployment', 'DaemonSet', 'ReplicaSet'].map((kind) => object('apps/v1', kind, { spec: workload })),
  object('apps/v1', 'StatefulSet', { spec: { ...workload, serviceName: 'web' } }),
  object('batch/v1', 'CronJob', { spec: { schedule: '@daily', jobTemplate: { spec: job } } }),
  object('autoscaling/v2', 'HorizontalPodAutoscaler', { spec: scaling }),
  object('v1', 'Service', {
    metadata: { name: 'sample', ownerReferences },
    spec: { selector: labels, ports: [{ port: 80 }] },
  }),
  object('networking.k8s.io/v1', 'Ingress', { spec: { rules: [{ http: { paths } }] } }),
  object(`${rbac}/v1`, 'Role', { rules: [{ verbs: ['get'], apiGroups: [''], resources: ['pods'] }] }),
  ...['RoleBinding', 'ClusterRoleBinding'].map((kind) => object(`${rbac}/v1`, kind, binding)),
  object('storage.k8s.io/v1', 'StorageClass', { provisioner: 'example.com/disk' }),
]

export const YAML_ODDITIES = `apiVersion: example.com/v1
kind: Widget
metadata: {name: odd}
booleans: [y, N, yes, Off, TRUE]
numbers: [0644, 0o17, 089, -0x1F, 0b11, 1_000, +1, 1e3, 1., .5, -0]
texts: [yEs, _1, 1:30, 2001-01-01, 2001-01-01T00:00:00Z, 1e999, 0x, 1.2.3, =, <<, "on", !!str 1, !!binary aGk=]
keys: {on: 1, 0644: 2, __proto__: 3, constructor: 4}
nothing: [~, Null]
base: &base {a: 1, b: 1, 80: 1}
merged:
  a: 2
  <<: [*base, {b: 3, c: 3}]
  80: 2
loose: [
1, "a
b"
]
block: |
  one
  two
`
