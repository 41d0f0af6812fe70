import { expect, test } from 'vitest'
import { memberNamespaceOf } from '../../../shared/dialects/kcp/copy.ts'
import { parseAnnotation } from '../../../shared/dialects/kcp/entries.ts'
import { eventually, startFleet } from '../../support/fleet.ts'
import {
  aBinding,
  aLocation,
  anExport,
  aWorkloadCluster,
  BINDINGS,
  EXPORTS,
  LOCATIONS,
  PLACEMENT,
  WORKLOAD_CLUSTERS,
} from '../../support/kcp.ts'
import { aNamespace, conditionIn } from '../../support/objects.ts'
import { aHub } from '../access/world.ts'

const europe = aLocation('europe', 'eu')
const withSpec = (spec: object) => ({ ...europe, spec: { ...europe.spec, ...spec } })
const aWorkspace = (spec: object) => ({
  apiVersion: 'tenancy.kcp.dev/v1alpha1',
  kind: 'ClusterWorkspace',
  metadata: { name: 'acme' },
  spec,
})
const region = { key: 'region', values: ['eu'] }

test('bad input is refused with its field', async () => {
  const team = await (await aHub()).createWorkspace('root:org:team')
  const cases: [object, string][] = [
    [aWorkloadCluster('paris', 'eu', { evictAfter: 'tomorrow' }), 'spec.evictAfter: must be a time'],
    [aWorkloadCluster('paris', 'eu', { kubeconfig: '' }), 'spec.kubeconfig: unknown field'],
    [aWorkloadCluster('p'.repeat(64)), 'metadata.name: must be at most 63'],
    [withSpec({ resource: { version: 'v1', resource: 'nodes' } }), 'spec.resource.version'],
    [
      withSpec({ instanceSelector: { matchExpressions: [{ key: 'a', operator: 'In' }] } }),
      'matchExpressions[0].values',
    ],
    [withSpec({ availableSelectorLabels: [region, region] }), 'must have one entry per key'],
    [anExport({ 'hubless.dev/consumers': 'acme' }), 'metadata.annotations[hubless.dev/consumers]: must be like'],
    [anExport({ 'hubless.dev/pod-security': 'off' }), 'metadata.annotations[hubless.dev/pod-security]'],
    [aBinding('compute'), 'spec.reference.workspace.path: must be the path of a workspace'],
    [aBinding('root:other:compute'), 'spec.reference.workspace.path: must be root:org:team, a workspace above it'],
    [aWorkspace({ readOnly: true }), 'spec.readOnly'],
  ]
  for (const [object, says] of cases) await expect(team.apply(object)).rejects.toThrow(says)
})

test('a Location has at most 100 selector labels', async () => {
  const hub = await aHub()
  const withLabels = (length: number) =>
    withSpec({ availableSelectorLabels: Array.from({ length }, (_, at) => ({ ...region, key: `key-${at}` })) })
  await hub.apply(withLabels(100))
  await expect(hub.apply(withLabels(101))).rejects.toThrow(/spec.availableSelectorLabels: .*\b100\b/)
})

test('a placement annotation has at most 16 entries', () => {
  const withEntries = (length: number) =>
    JSON.stringify(Object.fromEntries(Array.from({ length }, (_, at) => [`root+europe+c${at}`, 'Bound'])))
  expect(parseAnnotation(withEntries(16))).toHaveLength(16)
  expect(parseAnnotation(withEntries(17))).toBeUndefined()
})

test("the namespace on the member has kcp's name", () => {
  expect(memberNamespaceOf({ workspace: 'root:org:ws', namespace: 'test' })).toBe(
    'kcp0124d7647eb6a00b1fcb6f2252201601634989dd79deb7375c373973',
  )
})

test('a member is offered only by a WorkloadCluster, which shows its state and brings an export and a binding', async () => {
  const fleet = await startFleet()
  await fleet.join('paris')
  await fleet.apply({ ...europe, metadata: { name: 'europe', labels: { 'a-b': '2', a: '1' } } })
  await eventually(async () =>
    expect(await fleet.must('GET', `${LOCATIONS}/europe`)).toMatchObject({
      metadata: { annotations: { 'scheduling.kcp.dev/labels': 'a=1 a-b=2' } },
      status: { instances: 0 },
    }),
  )
  expect((await fleet.must('GET', BINDINGS)).items).toEqual([])

  const { objects } = await fleet.apply(aWorkloadCluster('paris'))
  expect(objects[0].warnings).toEqual([expect.stringContaining('every namespace of this workspace is placed')])
  await eventually(async () => expect((await fleet.must('GET', `${BINDINGS}/kubernetes`)).status?.phase).toBe('Bound'))
  expect((await fleet.must('GET', `${EXPORTS}/kubernetes`)).status.identityHash).toMatch(/^[0-9a-f]{64}$/)
  await eventually(async () =>
    expect((await fleet.must('GET', `${WORKLOAD_CLUSTERS}/paris`)).status).toMatchObject({
      lastSyncerHeartbeatTime: expect.any(String),
      capacity: { cpu: expect.any(String) },
      conditions: ['Ready', 'HeartbeatHealthy'].map((type) => ({ type, status: 'True' })),
    }),
  )
})

test('a binding waits for its export, and is not bound to schemas that nobody serves', async () => {
  const hub = await aHub()
  const team = await hub.createWorkspace('root:org:team')
  const untilStatus = (phase: string, reason: string) =>
    eventually(async () => {
      const binding = await team.must('GET', `${BINDINGS}/compute`)
      expect([binding.status?.phase, conditionIn(binding, 'InitialBindingCompleted')?.reason]).toEqual([phase, reason])
    })
  await team.apply(aBinding('root', 'widgets'))
  await untilStatus('Binding', 'APIExportNotFound')
  await hub.apply(anExport(undefined, 'widgets', { latestResourceSchemas: ['v1.widgets.example.com'] }))
  await untilStatus('Binding', 'APIResourceSchemaNotServed')
  await hub.apply(anExport(undefined, 'widgets', { latestResourceSchemas: [] }))
  await untilStatus('Bound', 'Bound')
})

test('without a binding, a namespace is told of a bad annotation, and never that it is scheduled', async () => {
  const hub = await aHub()
  const untilReason = async (text: string, reason?: string) => {
    await hub.apply({ ...aNamespace('app'), metadata: { name: 'app', annotations: { [PLACEMENT]: text } } })
    await eventually(async () =>
      expect(conditionIn(await hub.must('GET', '/api/v1/namespaces/app'), 'NamespaceScheduled')?.reason).toBe(reason),
    )
  }
  await untilReason('[]', 'PlacementInvalid')
  await untilReason('{"root+europe+paris":"Bound"}', undefined)
})

test("kcp's kinds for workspaces are views of the hub's", async () => {
  const hub = await aHub()
  await hub.apply(aWorkspace({ type: 'Organization' }))
  await hub.within('root:acme').apply(aNamespace('app'))
  await eventually(async () =>
    expect(await hub.must('GET', '/apis/tenancy.kcp.dev/v1beta1/workspaces/acme')).toMatchObject({
      spec: { type: 'Organization' },
      status: { phase: 'Ready', URL: 'https://127.0.0.1/clusters/root:acme' },
    }),
  )
})
