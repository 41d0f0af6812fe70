// Each limit of docs/limits.md that refuses, at its figure and one past it, on a hub whose heap is capped.
import { writeFileSync } from 'node:fs'
import type { IncomingMessage } from 'node:http'
import { join } from 'node:path'
import { afterAll, expect, onTestFinished, test } from 'vitest'
import { adminKubeconfig } from '../../shared/kube/admin-kubeconfig.ts'
import { apiClient } from '../support/api-client.ts'
import { startHub } from '../support/hub-process.ts'
import { aBinding, anExport } from '../support/kcp.ts'
import { aClusterConfig, replicating } from '../support/liqo.ts'
import { aConfigMap, aDeployment, aNamespace, aPlacement, selectingNamespace } from '../support/objects.ts'
import { tempDir } from '../support/temp-dir.ts'
import { httpsServer } from '../unit/agent/https-server.ts'
import { joinToken, rawAgentOf } from '../unit/cli/agents.ts'

const [KIB, MIB] = [2 ** 10, 2 ** 20]
const env = { NODE_OPTIONS: '--max-old-space-size=512' }
const hub = await startHub({ env })
afterAll(hub.stop)

/** Resolves with the hub's refusal, if there is one. */
type Attempt = (size: number) => Promise<string | undefined>

async function refusalOf(method: string, path: string, sent?: unknown): Promise<string | undefined> {
  const { status, body } = await hub.api.request(method, path, sent)
  expect(status, body.message).toBeLessThan(500)
  return status < 300 ? undefined : body.message
}

const times = <T>(count: number, make: (at: number) => T) => Array.from({ length: count }, (_, at) => make(at))
const names = (count: number) => times(count, (at) => `n${at}`)
const applying =
  (make: (size: number) => object | object[]): Attempt =>
  (size) =>
    refusalOf('POST', '/v1/apply', { objects: [make(size)].flat(), dryRun: true })
const ofKind =
  (apiVersion: string, kind: string, namespace?: string) =>
  (spec: object, name = 'one') => ({ apiVersion, kind, metadata: { name, namespace }, spec })
const own = (kind: string, namespace?: string) => ofKind('hubless.dev/v1alpha1', kind, namespace)
const kubeFleet = (kind: string) => ofKind('placement.kubernetes-fleet.io/v1beta1', kind)
const many = (kind: ReturnType<typeof own>, spec: object) =>
  applying((count) => names(count).map((name) => kind(spec, name)))
const annotated = (key: string, make: (size: number) => string) =>
  applying((size) => ({
    ...aPlacement('one'),
    metadata: { name: 'one', annotations: { [`hubless.dev/${key}`]: make(size) } },
  }))
const withPolicy = (make: (size: number) => object) =>
  applying((size) =>
    kubeFleet('ClusterResourcePlacement')({
      resourceSelectors: [selectingNamespace('one')],
      policy: { placementType: 'PickN', numberOfClusters: 1, ...make(size) },
    }),
  )
const anOverride = (selectors = 1, rules = 1, patches = 1) => ({
  clusterResourceSelectors: names(selectors).map(selectingNamespace),
  policy: {
    overrideRules: times(rules, () => ({
      clusterSelector: { clusterSelectorTerms: [] },
      jsonPatchOverrides: times(patches, () => ({ op: 'add', path: '/metadata/labels/a', value: 'b' })),
    })),
  },
})
const nested = (depth: number): unknown => (depth ? [nested(depth - 1)] : 1)
const bulk = (namespace: string, mebibytes: number) =>
  times(mebibytes, (at) => aConfigMap(namespace, `bulk-${at}`, { a: `${at}`.padEnd(MIB - KIB, 'x') }))

async function applyInParts(objects: object[], dryRun = true): Promise<string | undefined> {
  const perPart = Math.floor((2.5 * MIB) / JSON.stringify(objects[0]).length / 1.1)
  const uploads = []
  for (let at = 0; at < objects.length; at += perPart)
    uploads.push(
      (await hub.api.request('POST', '/v1/uploads', { objects: objects.slice(at, at + perPart) })).body.upload,
    )
  return refusalOf('POST', '/v1/apply', { uploads, objects: [], dryRun })
}

const MAPS = '/api/v1/namespaces/default/configmaps'
await hub.api.request('POST', MAPS, aConfigMap('default', 'patched'))
const template = (name: string) => ({
  metadata: { name, labels: { a: 'b' } },
  spec: { template: aConfigMap('default', name) },
})
const application = (resourceTemplates: object[]) =>
  ofKind(
    'workload.crossplane.io/v1alpha1',
    'KubernetesApplication',
    'default',
  )({
    ...{ resourceSelector: { matchLabels: { a: 'b' } }, targetSelector: {}, resourceTemplates },
  })

const aDefinition = (pattern: string) =>
  ofKind('apiextensions.k8s.io/v1', 'CustomResourceDefinition')(
    {
      ...{ group: 'example.test', scope: 'Cluster', names: { kind: 'Thing', plural: 'things' } },
      versions: [
        {
          ...{ name: 'v1', served: true, storage: true },
          schema: { openAPIV3Schema: { type: 'object', properties: { spec: { type: 'string', pattern } } } },
        },
      ],
    },
    'things.example.test',
  )
const anOverrideIn = (namespace: string, name: string, patch: object = { value: 'b' }) =>
  ofKind(
    'placement.kubernetes-fleet.io/v1beta1',
    'ResourceOverride',
    namespace,
  )(
    {
      resourceSelectors: [{ group: '', version: 'v1', kind: 'ConfigMap', name }],
      policy: {
        overrideRules: [
          {
            clusterSelector: { clusterSelectorTerms: [] },
            jsonPatchOverrides: [{ op: 'add', path: '/data/a', ...patch }],
          },
        ],
      },
    },
    name,
  )
const PROVIDER = { issuer: 'https://login.example.test', audiences: ['a'] }
const GRANT = { provider: 'corp', groups: ['a'], role: 'viewer' }
const GIT_SOURCE = { url: 'https://git.example.test/a.git', suspend: true }
const NOTIFIER = { url: 'https://pager.example.test', secretRef: { name: 'a' } }
const withProvider = (make: (count: number) => object) =>
  applying((count) => own('IdentityProvider')({ ...PROVIDER, ...make(count) }))
const withGrant = (list: string) => applying((count) => own('AccessGrant')({ ...GRANT, [list]: names(count) }))
const inZones = (count: number) => ({ key: 'zone', operator: 'In', values: names(count) })
const withNodeTerms = (make: (count: number) => object[]) =>
  applying((count) => [
    aNamespace('far'),
    ofKind(
      'offloading.liqo.io/v1alpha1',
      'NamespaceOffloading',
      'far',
    )({ clusterSelector: { nodeSelectorTerms: make(count) } }, 'paris'),
  ])
/** `extra` is an unknown field, which is parsed and then dropped. */
async function sendYaml(extra: string): Promise<string | undefined> {
  const text = `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: yaml}\nextra: ${extra}`
  return (await hub.api.request('POST', `${MAPS}?dryRun=All`, text, 'application/yaml')).body.message
}

test.each<[string, number, Attempt, RegExp?]>([
  [
    "a request's bytes",
    3 * MIB,
    (size) => {
      const body = (padding: string) => ({ objects: [{ ...aDeployment('default', 'a', { image: padding }) }] })
      return refusalOf('POST', '/v1/uploads', body('x'.repeat(size - JSON.stringify(body('')).length)))
    },
    /3 MiB/,
  ],
  ['nesting', 100, (depth) => refusalOf('POST', '/v1/uploads', { objects: [{ a: nested(depth - 3) }] })],
  ["a ConfigMap's data", MIB, applying((size) => aConfigMap('default', 'a', { a: 'x'.repeat(size) })), /1 MiB|1048576/],
  [
    'annotations',
    256 * KIB,
    applying((size) => ({ ...aNamespace('a'), metadata: { name: 'a', annotations: { a: 'x'.repeat(size - 1) } } })),
    /256 KiB|262144/,
  ],
  [
    'a label selector',
    8192,
    (size) =>
      refusalOf('GET', `${MAPS}?labelSelector=${'a'.padEnd(size % 2 ? size : size - 1, ',a')}${size % 2 ? '' : 'a'}`),
  ],
  ['a field selector', 8192, (size) => refusalOf('GET', `${MAPS}?fieldSelector=${'metadata.name='.padEnd(size, 'a')}`)],
  [
    "a JSON patch's operations",
    10_000,
    async (count) => {
      const patch = times(count, () => ({ op: 'add', path: '/data/a', value: 'b' }))
      const { body } = await hub.api.request('PATCH', `${MAPS}/patched`, patch, 'application/json-patch+json')
      return body.message
    },
  ],
  [
    'MiB that a JSON patch copies',
    3,
    async (count) => {
      const copy = [
        { op: 'copy', from: '/data/a', path: '/data/b' },
        { op: 'remove', path: '/data/b' },
      ]
      const patch = [{ op: 'add', path: '/data/a', value: 'x'.repeat(MIB - KIB) }, ...times(count, () => copy).flat()]
      return (await hub.api.request('PATCH', `${MAPS}/patched?dryRun=All`, patch, 'application/json-patch+json')).body
        .message
    },
  ],
  ["MiB that YAML's aliases add", 3, (size) => sendYaml(`[&a ${'x'.repeat(32 * KIB)}${', *a'.repeat(32 * size - 2)}]`)],
  [
    "thousands of entries that YAML's merge keys copy",
    200,
    (count) => sendYaml(`[&a {${names(999).map((name) => `${name}: 1`)}}, ${times(count, () => '{<<: *a}')}]`),
    /200000/,
  ],
  ['mappings in one merge key', 100, (count) => sendYaml(`[&a {a: 1}, {<<: [${times(count, () => '*a')}]}]`)],
  [
    "a CRD's pattern",
    10_000,
    applying((size) => [
      aDefinition('a'.repeat(size - 2).concat('|b')),
      { ...ofKind('example.test/v1', 'Thing')({}), spec: 'b' },
    ]),
  ],
  [
    "millions of steps of one object's patterns",
    50,
    // This pattern compiles to 1,000 instructions.
    applying((count) => [
      aDefinition('^b|a{995}'),
      { ...ofKind('example.test/v1', 'Thing')({}), spec: 'b'.repeat(count * 1000) },
    ]),
    /50000000 steps/,
  ],
  [
    "a field manager's name",
    128,
    (size) => refusalOf('POST', `${MAPS}?dryRun=All&fieldManager=${'a'.repeat(size)}`, aConfigMap('default', 'a')),
  ],
  [
    "thousands of characters in an AgentRelease's bundle",
    1000,
    applying((count) => own('AgentRelease')({ packed: 'A'.repeat(count * 1000) }, 'agent')),
    /1000000/,
  ],
  ["one apply's objects", 20_000, (count) => applyInParts(names(count).map((name) => aConfigMap('default', name)))],
  ["one apply's MiB", 32, (size) => applyInParts(bulk('default', size))],
  [
    "a Placement's objects",
    5000,
    applying((count) =>
      own('Placement')({
        objects: names(count).map((name) => ({ apiVersion: 'v1', kind: 'Namespace', name })),
        memberSelector: {},
      }),
    ),
  ],
  ['resource selectors', 100, applying((count) => aPlacement('one', undefined, names(count).map(selectingNamespace)))],
  ['cluster names', 100, applying((count) => aPlacement('one', { clusterNames: names(count) }))],
  [
    'selector terms',
    10,
    applying((count) =>
      aPlacement('one', {
        affinity: { clusterAffinity: { clusterSelectorTerms: times(count, () => ({ labelSelector: {} })) } },
      }),
    ),
  ],
  [
    'preferred terms',
    100,
    withPolicy((count) => ({
      affinity: {
        clusterAffinity: {
          preferredDuringSchedulingIgnoredDuringExecution: times(count, () => ({
            weight: 1,
            preference: { labelSelector: {} },
          })),
        },
      },
    })),
  ],
  [
    "a KubeFleet placement's name",
    63,
    applying((size) =>
      kubeFleet('ClusterResourcePlacement')({ resourceSelectors: [selectingNamespace('one')] }, 'a'.repeat(size)),
    ),
  ],
  [
    'tolerations',
    100,
    withPolicy((count) => ({ tolerations: names(count).map((key) => ({ key, operator: 'Exists' })) })),
  ],
  [
    "a term's property requirements",
    100,
    withPolicy((count) => {
      const matchExpressions = names(count).map((name) => ({ name, operator: 'Gt', values: ['1'] }))
      const required = { clusterSelectorTerms: [{ propertySelector: { matchExpressions } }] }
      return { affinity: { clusterAffinity: { requiredDuringSchedulingIgnoredDuringExecution: required } } }
    }),
  ],
  ["an offloading's terms", 64, withNodeTerms((count) => times(count, () => ({ matchExpressions: [inZones(1)] })))],
  ["such a term's requirements", 64, withNodeTerms((count) => [{ matchExpressions: times(count, () => inZones(1)) }])],
  ["such a requirement's values", 64, withNodeTerms((count) => [{ matchExpressions: [inZones(count)] }])],
  [
    'spread constraints',
    10,
    withPolicy((count) => ({ topologySpreadConstraints: names(count).map((topologyKey) => ({ topologyKey })) })),
  ],
  [
    'stages',
    31,
    applying((count) => kubeFleet('ClusterStagedUpdateStrategy')({ stages: names(count).map((name) => ({ name })) })),
  ],
  ['placements to wait for', 10, annotated('after', (count) => names(count).join())],
  ['maintenance windows', 50, annotated('maintenance-window', (count) => times(count, () => '01:00-02:00').join(';'))],
  [
    'readiness rules',
    50,
    annotated('ready-when', (count) => times(count, (at) => `Kind${at}.example.com: Ready`).join(';')),
  ],
  ['revisions kept', 100, annotated('revision-history', String)],
  ["an override's selectors", 20, applying((count) => kubeFleet('ClusterResourceOverride')(anOverride(count)))],
  ["an override's rules", 20, applying((count) => kubeFleet('ClusterResourceOverride')(anOverride(1, count)))],
  ["a rule's patches", 20, applying((count) => kubeFleet('ClusterResourceOverride')(anOverride(1, 1, count)))],
  [
    'overrides',
    100,
    applying((count) =>
      names(count).map((name) =>
        kubeFleet('ClusterResourceOverride')(
          { ...anOverride(), clusterResourceSelectors: [selectingNamespace(name)] },
          name,
        ),
      ),
    ),
  ],
  [
    "an envelope's objects",
    50,
    applying((count) => ({
      ...kubeFleet('ClusterResourceEnvelope')({}),
      spec: undefined,
      data: Object.fromEntries(names(count).map((name) => [name, aNamespace(name)])),
    })),
  ],
  [
    'variants',
    500,
    applying((count) =>
      own('ClusterVariantSet')({
        target: { apiVersion: 'v1', kind: 'Namespace', name: 'a' },
        variants: names(count).map((name) => ({ members: [{ matchLabels: { name } }] })),
      }),
    ),
  ],
  ["an application's templates", 200, applying((count) => application(names(count).map(template)))],
  [
    "a template's secrets",
    50,
    applying((count) =>
      application([
        { ...template('a'), spec: { ...template('a').spec, secrets: names(count).map((name) => ({ name })) } },
      ]),
    ),
  ],
  [
    "a member's taints",
    100,
    applying((count) => own('Member')({ taints: names(count).map((key) => ({ key, effect: 'NoSchedule' })) })),
  ],
  ["a member's name", 63, applying((size) => own('Member')({}, 'a'.repeat(size)))],
  ['ResourceOverrides', 100, applying((count) => names(count).map((name) => anOverrideIn('default', name)))],
  ['APIBindings', 100, applying((count) => names(count).map((name) => aBinding('root', name, name)))],
  [
    'replicated resources',
    10,
    applying((count) =>
      aClusterConfig('a', {
        dispatcherConfig: { resourcesToReplicate: names(count).map((name) => replicating(name)) },
      }),
    ),
  ],
  [
    "entries in a ClusterConfig's list",
    64,
    applying((count) =>
      aClusterConfig('a', { liqonetConfig: { reservedSubnets: times(count, (at) => `192.168.${at}.0/24`) } }),
    ),
  ],
  ["a member's heartbeat period", 600, applying((heartbeatSeconds) => own('Member')({ heartbeatSeconds }))],
  ['workspaces in one', 1000, many(own('Workspace'), {})],
  ['identity providers', 20, many(own('IdentityProvider'), PROVIDER)],
  ['grants', 1000, many(own('AccessGrant'), GRANT)],
  ["a provider's audiences", 20, withProvider((count) => ({ audiences: names(count) }))],
  ["a provider's scopes", 20, withProvider((count) => ({ console: { clientId: 'a', scopes: names(count) } }))],
  [
    "a provider's required claims",
    20,
    withProvider((count) => ({ requiredClaims: names(count).map((claim) => ({ claim, value: 'a' })) })),
  ],
  ["a grant's namespaces", 100, withGrant('namespaces')],
  ["a grant's subjects", 200, withGrant('subjects')],
  ["a grant's groups", 200, withGrant('groups')],
  ["a join token's uses", 1_000_000, (uses) => refusalOf('POST', '/v1/tokens', { uses })],
  ["a token's days", 366, (days) => refusalOf('POST', '/v1/tokens', { ttlSeconds: days * 24 * 3600 })],
  [
    'labels in a join',
    100,
    async (count) => {
      const labels = Object.fromEntries(names(count).map((name) => [name, 'a']))
      return (await rawAgentOf(hub, `labelled-${count}`).enrol(await joinToken(hub), { labels })).body.message
    },
  ],
  [
    "an APIExport's schemas",
    1000,
    applying((count) => anExport({}, 'kubernetes', { latestResourceSchemas: names(count) })),
  ],
  [
    "a trigger's tags",
    20,
    applying((count) =>
      own(
        'Trigger',
        'default',
      )({ setImage: { workload: { kind: 'Deployment', name: 'a' }, repository: 'a.io/web', tags: names(count) } }),
    ),
  ],
  [
    "a Git source's exclusions",
    100,
    applying((count) => own('GitSource', 'default')({ ...GIT_SOURCE, exclude: names(count) })),
  ],
  [
    "a notifier's placements",
    100,
    applying((count) => own('Notifier', 'default')({ ...NOTIFIER, placements: names(count) })),
  ],
  ['triggers', 1000, many(own('Trigger', 'default'), { apply: {} })],
  ['Git sources', 1000, many(own('GitSource', 'default'), GIT_SOURCE)],
  ['notifiers', 100, many(own('Notifier', 'default'), NOTIFIER)],
  [
    'NamespaceOffloadings',
    100,
    applying((count) =>
      names(count).flatMap((name) => [
        aNamespace(name),
        ofKind('offloading.liqo.io/v1alpha1', 'NamespaceOffloading', name)({}, 'paris'),
      ]),
    ),
  ],
])('%s: %i', async (_, limit, attempt, named = new RegExp(`\\b${limit}\\b`)) => {
  expect(await attempt(limit)).toBeUndefined()
  expect(await attempt(limit + 1)).toMatch(named)
})

test('workspaces nest 5 deep, and each has 1000 tokens', async () => {
  const create = (depth: number) =>
    refusalOf('POST', `/clusters/root${':a'.repeat(depth - 1)}/v1/apply`, { objects: [own('Workspace')({}, 'a')] })
  for (let depth = 1; depth <= 5; depth++) expect(await create(depth)).toBeUndefined()
  expect(await create(6)).toMatch(/at most 5 levels/)
  const issue = (name: string) => refusalOf('POST', '/clusters/root:a/v1/access-tokens', { name, role: 'viewer' })
  for (const name of names(1000)) expect(await issue(name)).toBeUndefined()
  expect(await issue('last')).toMatch(/at most 1000 tokens/)
})

const stateOf = async (name: string): Promise<string> =>
  (await hub.api.get(`/v1/placements/clusterresourceplacements.fleet.azure.com/${name}`)).scheduled.message

test.each<[string, number, (namespace: string, size: number) => object[], object?]>([
  ['objects', 20_000, (namespace, count) => names(count - 1).map((name) => aConfigMap(namespace, name))],
  ['mebibytes', 64, bulk],
  [
    'workloads',
    50,
    (namespace, count) => names(count).map((name) => aDeployment(namespace, name)),
    { 'hubless.dev/divide-replicas': 'weight' },
  ],
])('a placement takes so many %s: %i, and past that is frozen', async (name, limit, make, annotations) => {
  expect(await applyInParts([aNamespace(name)], false)).toBeUndefined()
  const objects = make(name, limit + 1)
  const [half, last] = [objects.length >> 1, objects.splice(-1)]
  for (const part of [objects.slice(0, half), objects.slice(half)])
    expect(await applyInParts(part, false)).toBeUndefined()
  expect(await applyInParts([{ ...aPlacement(name), metadata: { name, annotations } }], false)).toBeUndefined()
  expect(await stateOf(name)).not.toMatch(/limit/)
  await applyInParts(last, false)
  expect(await stateOf(name)).toMatch(new RegExp(`the limit is ${limit}`))
})

test("a push member's kubeconfig has at most 64 KiB", async () => {
  const register = (size: number) =>
    refusalOf('POST', '/v1/push-members', { name: 'a', clusterUid: 'b', kubeconfig: '#'.repeat(size) })
  // It is only a comment, so the hub reads it and calls no one.
  expect(await register(64 * KIB)).not.toMatch(/65536/)
  expect(await register(64 * KIB + 1)).toMatch(/kubeconfig.*65536/)
})

test("a push member's reply has at most 64 MiB", async () => {
  async function register(size: number) {
    const { url, caPem } = await httpsServer((_, response) => response.end(Buffer.alloc(size, 'x')))
    const kubeconfig = adminKubeconfig({ server: url, token: 'secret', caPem })
    return refusalOf('POST', '/v1/push-members', { name: 'a', clusterUid: 'b', kubeconfig })
  }
  expect(await register(64 * MIB)).not.toMatch(/the reply is over/)
  expect(await register(64 * MIB + 1)).toContain(`the reply is over ${64 * MIB} bytes`)
})

test('one file has at most 64 MiB', async () => {
  function apply(size: number) {
    const file = join(tempDir(), 'large.json')
    writeFileSync(file, JSON.stringify(aConfigMap('default', 'large')).padEnd(size))
    return hub.cli(['apply', '--dry-run', '-f', file], { env })
  }
  expect(await apply(64 * MIB)).toContain('large')
  await expect(apply(64 * MIB + 1)).rejects.toThrow('is over the limit of 64 MiB for one file')
})

test("an override uses 16 MiB of members' values, and past that its placement is frozen", async () => {
  const values = bulk('hubless-values', 17)
  const override = anOverrideIn('valued', 'settings', { value: `\${MEMBER-CLUSTER-VALUE-a}` })
  const app = [aNamespace('valued'), aConfigMap('valued', 'settings'), override, aPlacement('valued')]
  expect(await applyInParts([aNamespace('hubless-values')], false)).toBeUndefined()
  expect(await applyInParts(values.slice(1), false)).toBeUndefined()
  expect(await applyInParts(app, false)).toBeUndefined()
  expect(await stateOf('valued')).not.toMatch(/16 MiB/)
  await applyInParts(values.slice(0, 1), false)
  expect(await stateOf('valued')).toMatch(/16 MiB/)
})

test('a trigger takes a burst of 200 deliveries, and asks for a wait past its rate', async () => {
  await applyInParts([own('Trigger', 'default')({ apply: {}, suspend: true })], false)
  const { path, secret } = (await hub.api.request('POST', '/v1/triggers/default/one/secret', {})).body
  const sender = apiClient({ ...hub.api, token: secret })
  onTestFinished(sender.close)
  const replies: IncomingMessage[] = []
  while (replies.length < 2000 && replies.every(({ statusCode }) => statusCode === 202))
    replies.push(...(await Promise.all(times(50, async () => (await sender.open('POST', path, 'a')).resume()))))
  const refused = replies.findIndex(({ statusCode }) => statusCode !== 202)
  expect(refused).toBeGreaterThanOrEqual(200)
  expect(replies[refused]).toMatchObject({ statusCode: 429, headers: { 'retry-after': '1' } })
})
