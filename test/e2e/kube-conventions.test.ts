// shared/kube against a real API server and real kubectl: the same input must give the same result.
import { once } from 'node:events'
import { readdirSync, readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { get } from 'node:https'
import { join } from 'node:path'
import { buffer } from 'node:stream/consumers'
import fc from 'fast-check'
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest'
import { StatusError } from '../../shared/kube/errors.ts'
import { readManifests } from '../../shared/kube/manifests.ts'
import { joinApiVersion } from '../../shared/kube/object.ts'
import { applyJsonPatch } from '../../shared/kube/patch/json-patch.ts'
import { applyMergePatch } from '../../shared/kube/patch/merge-patch.ts'
import { recordUpdate, serverSideApply } from '../../shared/kube/patch/server-side-apply.ts'
import { applyStrategicPatch } from '../../shared/kube/patch/strategic.ts'
import { decodeProtobuf } from '../../shared/kube/protobuf.ts'
import { builtinComponents, builtinResources, builtinSchema, withObjectMeta } from '../../shared/kube/schema/builtin.ts'
import { conform } from '../../shared/kube/schema/conform.ts'
import type { Json } from '../support/api-client.ts'
import { type Cluster, startClusters } from '../support/clusters.ts'
import { BUILTIN_OBJECTS, CONFORM_CASES, WIDGET_SCHEMA, YAML_ODDITIES } from '../support/kube-cases.ts'
import { kubectl } from '../support/kubectl.ts'

const RUNS = Number(process.env.HUBLESS_RUNS ?? 40)
const WIDGETS = '/apis/example.com/v1/namespaces/default/widgets'
const TEMPLATES = '/api/v1/namespaces/default/podtemplates'
const CRDS = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions'
const widgetSchema = withObjectMeta(WIDGET_SCHEMA)
const templateSchema = builtinSchema('v1', 'PodTemplate')

let cluster: Cluster
let stop: () => Promise<void>
let names = 0

beforeAll(async () => {
  ;({
    clusters: [cluster],
    stop,
  } = await startClusters(['conventions'], { controllers: false }))
  const versions = [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: WIDGET_SCHEMA } }]
  const spec = { group: 'example.com', scope: 'Namespaced', names: { kind: 'Widget', plural: 'widgets' }, versions }
  await created(CRDS, { metadata: { name: 'widgets.example.com' }, spec })
  await vi.waitUntil(() => cluster.get(WIDGETS), { timeout: 30_000 })
})
afterAll(() => stop?.())

async function created(path, object) {
  const { status, body } = await cluster.request('POST', path, object)
  expect(status, body.message).toBe(201)
  return body
}

function outcome(act) {
  try {
    return { object: act() }
  } catch (error) {
    if (error instanceof StatusError) return { refusal: error }
    throw error
  }
}

function pathOf({ apiVersion, kind }) {
  const { plural, namespaced } = builtinResources.find(
    (each) => each.kind === kind && joinApiVersion(each) === apiVersion,
  )
  return `${apiVersion === 'v1' ? '/api' : '/apis'}/${apiVersion}${namespaced ? '/namespaces/default' : ''}/${plural}`
}

const widget = (spec, name = `w${names++}`) => ({
  apiVersion: 'example.com/v1',
  kind: 'Widget',
  metadata: { name },
  spec,
})
const some = (fields) => fc.record(fields, { requiredKeys: [], noNullPrototype: true })
const one = fc.constantFrom
const keyed = (key, values, fields) =>
  fc.uniqueArray(fc.record({ [key]: one(...values), ...fields }, { requiredKeys: [key], noNullPrototype: true }), {
    selector: (item) => item[key],
    minLength: 1,
  })

test('kubectl explains a kind from the published components', async () => {
  const tag = { 'x-kubernetes-group-version-kind': { group: 'apps', version: 'v1', kind: 'Deployment' } }
  const documents = {
    '/openapi/v3': { paths: { 'apis/apps/v1': { serverRelativeURL: '/apps' } } },
    '/apps': {
      paths: { '/apis/apps/v1/deployments': { get: tag } },
      components: { schemas: builtinComponents('apps/v1') },
    },
  }
  const server = createServer(async ({ url }, response) => {
    const document = documents[url.split('?')[0]] ?? (await cluster.get(url))
    response.setHeader('content-type', 'application/json').end(JSON.stringify(document))
  }).listen(0, '127.0.0.1')
  await once(server, 'listening')
  onTestFinished(() => server.close())
  const explain = async (...flags) => {
    const text = await kubectl(cluster.kubeconfig)(['explain', 'deployments', '--recursive', ...flags])
    return text.match(/^ +\w+\t<.*/gm)
  }
  const real = await explain()
  expect(real.length).toBeGreaterThan(500)
  expect(await explain(`--server=http://127.0.0.1:${server.address().port}`)).toEqual(real)
})

describe('conform', () => {
  test.each(CONFORM_CASES)('custom kind: $name', async ({ spec }) => {
    const sent = widget(spec)
    const real = await cluster.request('POST', `${WIDGETS}?dryRun=All`, sent)
    const ours = conform(sent, widgetSchema, { applyDefaults: true })
    expect(ours.causes.length === 0, real.body.message).toBe(real.status === 201)
    if (real.status === 201) expect(ours.object.spec).toEqual(real.body.spec)

    const strict = await cluster.request('POST', `${WIDGETS}?dryRun=All&fieldValidation=Strict`, sent)
    const unknown = [...(strict.body.message ?? '').matchAll(/unknown field "(.*?)"/g)].map(([, field]) => field)
    expect(ours.unknownFields.toSorted()).toEqual(unknown.toSorted())
  })

  test.each(BUILTIN_OBJECTS)('$kind: a field is required only if the server refuses without it', async (valid) => {
    const [path, schema] = [`${pathOf(valid)}?dryRun=All`, builtinSchema(valid.apiVersion, valid.kind)]
    await created(path, valid)
    const pointers = (value, at = '') =>
      Object.entries(typeof value === 'object' ? value : {}).flatMap(([key, each]) => [
        `${at}/${key}`,
        ...pointers(each, `${at}/${key}`),
      ])
    const refused = pointers(valid)
      .map((pointer) => applyJsonPatch(valid, [{ op: 'remove', path: pointer }]))
      .filter((object) => conform(object, schema, { applyDefaults: true }).causes.length)
    expect(refused).not.toEqual([])
    for (const object of refused)
      expect((await cluster.request('POST', path, object)).status, JSON.stringify(object)).toBe(422)
  })

  test('nulls in a built-in kind', async () => {
    const metadata = { name: 'nulls', labels: { a: null }, annotations: null }
    const sent = { apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { a: null }, immutable: null }
    const { object } = conform(sent, builtinSchema('v1', 'ConfigMap'), { applyDefaults: true })
    expect(await created(`${pathOf(sent)}?dryRun=All`, sent)).toMatchObject(object)
  })
})

describe('patches', () => {
  const env = (...list) => list.map((name) => ({ name, value: name }))
  const live = {
    metadata: { name: 'patched', labels: { a: '1', 'x.io/b': '2' }, finalizers: ['x.io/a', 'x.io/b'] },
    template: {
      spec: {
        containers: ['a', 'b', 'c'].map((name) => ({
          name,
          image: name,
          args: ['1', '2'],
          env: env('A', 'B', 'C', 'D'),
        })),
        volumes: [{ name: 'v', emptyDir: {} }],
        nodeSelector: { disk: 'ssd' },
      },
    },
  }
  beforeAll(() => created(TEMPLATES, live))

  async function expectSame(type, patch, apply) {
    const path = `${TEMPLATES}/patched`
    const before = await cluster.get(path)
    const real = await cluster.request('PATCH', `${path}?dryRun=All`, patch, `application/${type}+json`)
    const ours = outcome(() => apply(before, patch, templateSchema))
    expect(ours.refusal === undefined, real.body.message).toBe(real.status === 200)
    if (ours.refusal) return
    // The server adds its defaults to both.
    const stored = await cluster.request('PUT', `${path}?dryRun=All`, ours.object)
    for (const { body } of [stored, real]) delete body.metadata.managedFields
    expect(stored.body).toEqual(real.body)
  }

  const pod = (spec) => ({ template: { spec } })
  test.each([
    pod({ containers: [{ name: 'b', image: 'new', args: ['3'] }] }),
    pod({ containers: [{ name: 'new', image: 'new' }] }),
    pod({ containers: [{ name: 'b', $patch: 'delete' }] }),
    pod({ containers: [{ name: 'z', image: 'z' }, { $patch: 'replace' }] }),
    pod({ containers: [{ image: 'no name' }] }),
    pod({ containers: [{ name: 'a', $patch: 'other' }] }),
    pod({ containers: [{ name: 'a', env: null }] }),
    pod({ nodeSelector: { $patch: 'replace', zone: 'a' } }),
    pod({ nodeSelector: { $patch: 'delete' } }),
    pod({ volumes: [{ $retainKeys: ['name', 'secret'], name: 'v', secret: { secretName: 's' } }] }),
    pod({ volumes: [{ $retainKeys: ['name'], name: 'v', secret: { secretName: 's' } }] }),
    pod({ '$setElementOrder/containers': [{ name: 'c' }, { name: 'a' }] }),
    pod({ '$setElementOrder/containers': [{ name: 'c' }], containers: [{ name: 'a', image: 'x' }] }),
    { metadata: { finalizers: ['x.io/c', 'x.io/a'] } },
    { metadata: { '$deleteFromPrimitiveList/finalizers': ['x.io/a'], '$setElementOrder/finalizers': ['x.io/b'] } },
  ])('strategic %j', (patch) => expectSame('strategic-merge-patch', patch, applyStrategicPatch))

  test('strategic patches order lists alike', () =>
    fc.assert(
      fc.asyncProperty(fc.shuffledSubarray([...'ABCDEF']), fc.boolean(), (order, directive) => {
        const changed = order.filter((name) => !directive || name > 'C').map((name) => ({ name, value: 'new' }))
        const listed = directive && order.length ? { '$setElementOrder/env': order.map((name) => ({ name })) } : {}
        return expectSame(
          'strategic-merge-patch',
          pod({ containers: [{ name: 'a', env: changed, ...listed }] }),
          applyStrategicPatch,
        )
      }),
      { seed: 1, numRuns: RUNS },
    ))

  test('merge patch', () =>
    expectSame(
      'merge-patch',
      { metadata: { labels: { a: null, c: '3' } }, ...pod({ containers: [{ name: 'z', image: 'z' }] }) },
      applyMergePatch,
    ))

  const args = '/template/spec/containers/0/args'
  test.each([
    { op: 'add', path: `${args}/-`, value: '3' },
    { op: 'add', path: `${args}/-1`, value: '3' },
    { op: 'add', path: `${args}/3`, value: '3' },
    { op: 'add', path: '/metadata/annotations/a', value: '3' },
    { op: 'replace', path: `${args}/-1`, value: '3' },
    { op: 'replace', path: `${args}/2`, value: '3' },
    { op: 'replace', path: '/metadata/labels/missing', value: '3' },
    { op: 'remove', path: '/metadata/labels/x.io~1b' },
    { op: 'remove', path: '/metadata/labels/constructor' },
    { op: 'move', from: `${args}/0`, path: `${args}/1` },
    { op: 'copy', from: '/metadata/labels', path: '/metadata/annotations' },
    { op: 'test', path: '/metadata/labels/a', value: '2' },
    { op: 'test', path: '/metadata/labels/missing', value: null },
  ])('JSON patch %j', (operation) => expectSame('json-patch', [operation], applyJsonPatch))
})

describe('field management', () => {
  const ownership = ({ metadata }) =>
    (metadata.managedFields ?? [])
      .map(({ time: _, ...entry }) => entry)
      .sort((a, b) => (a.manager + a.operation < b.manager + b.operation ? -1 : 1))
  const content = ({ metadata: { labels, annotations }, spec, data }) => ({ labels, annotations, spec, data })
  const conflicts = ({ causes }) => causes.map(({ field, message, reason }) => `${reason} ${field} ${message}`).sort()

  /** Does each write on the server and here, both from the server's last state. */
  async function replay(collection, schema, writes) {
    let live: Json
    for (const { manager, applied, force = false, patch } of writes) {
      if (!applied && !live) continue
      const path = `${collection}/${(applied ?? live).metadata.name}?fieldManager=${manager}`
      const real = applied
        ? await cluster.request('PATCH', `${path}&force=${force}`, applied, 'application/apply-patch+yaml')
        : await cluster.request('PATCH', path, patch)
      // The server turns a map that an apply empties into null, and then refuses its own result. We drop the map.
      if (real.status === 422 && real.body.message.includes('Invalid value: "null"')) continue
      const write = { live, schema, manager, now: 0 }
      const ours = outcome(() =>
        applied
          ? serverSideApply({ ...write, applied, force })
          : recordUpdate({ ...write, next: applyMergePatch(live, patch) }),
      )
      expect(ours.refusal?.code, real.body.message).toBe(real.status < 300 ? undefined : real.status)
      if (ours.refusal) {
        expect(conflicts(ours.refusal.details)).toEqual(conflicts(real.body.details))
        expect(ours.refusal.message.split('\n').sort()).toEqual(real.body.message.split('\n').sort())
        continue
      }
      expect(content(ours.object)).toEqual(content(real.body))
      expect(ownership(ours.object)).toEqual(ownership(real.body))
      live = real.body
    }
  }

  const map = fc.dictionary(one('a', 'b', 'c'), one('1', '2'), { minKeys: 1, noNullPrototype: true })
  const spec = some({
    size: one(1, 2),
    labels: map,
    selector: map,
    args: fc.subarray(['a', 'b']),
    tags: fc.shuffledSubarray([...'abcd'], { minLength: 1 }),
    parts: keyed('name', [...'abcde'], { count: one(1, 2) }),
    free: some({ a: map.map((entries) => ({ ...entries, z: '1' })), b: one(1, [1]) }).map((fields) => ({
      ...fields,
      c: 1,
    })),
  }).map((fields) => ({ ...fields, code: 'abc' }))

  test('random applies and updates by three managers', () =>
    fc.assert(
      fc.asyncProperty(
        fc.array(fc.tuple(one('a', 'b', 'c'), one('apply', 'force', 'force', 'update'), spec), { minLength: 6 }),
        (steps) => {
          const name = `random${names++}`
          const writes = steps.map(([manager, how, fields]) =>
            how === 'update'
              ? { manager, patch: { spec: fields } }
              : { manager, applied: widget(fields, name), force: how === 'force' },
          )
          return replay(WIDGETS, widgetSchema, writes)
        },
      ),
      { seed: 1, numRuns: RUNS, endOnFailure: true },
    ))

  const settings = (name, data, annotations?) => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name, annotations },
    data,
  })
  const replaySettings = (writes) =>
    replay('/api/v1/namespaces/default/configmaps', builtinSchema('v1', 'ConfigMap'), writes)
  const rewritten = {
    manager: 'z',
    operation: 'Apply',
    apiVersion: 'v1',
    fieldsType: 'FieldsV1',
    fieldsV1: { 'f:data': { 'f:a': {} } },
  }

  test.each([[[{}]], [[]], [null], [[{ manager: 'broken' }]], [[rewritten]]])(
    'managedFields set to %j',
    (managedFields) => {
      const name = `reset${names++}`
      return replaySettings([
        { manager: 'a', applied: settings(name, { a: '1' }) },
        { manager: 'b', patch: { metadata: { managedFields }, data: { b: '1' } } },
        { manager: 'b', patch: { data: { c: '1' } } },
        { manager: 'c', applied: settings(name, { a: '2' }) },
        { manager: 'c', applied: settings(name, { a: '2' }), force: true },
      ])
    },
  )

  test('kubectl takes over what client-side apply set, unless it was edited since', () => {
    const data = { a: '1', b: '1' }
    const annotations = {
      'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(settings('upgrade', data)),
    }
    return replaySettings([
      { manager: 'first', applied: settings('upgrade', { first: '1' }) },
      { manager: 'kubectl-client-side-apply', patch: settings('upgrade', data, annotations) },
      { manager: 'kubectl-edit', patch: { data: { b: 'edited' } } },
      { manager: 'helm', applied: settings('upgrade', { a: '2' }) },
      { manager: 'kubectl', applied: settings('upgrade', { a: '2', b: '2' }) },
      { manager: 'kubectl', applied: settings('upgrade', { a: '2' }) },
    ])
  })

  test.each(BUILTIN_OBJECTS)('applying a $kind claims the same fields', async (applied) => {
    const path = `${pathOf(applied)}/${applied.metadata.name}?fieldManager=a&dryRun=All`
    const real = await cluster.request('PATCH', path, applied, 'application/apply-patch+yaml')
    const schema = builtinSchema(applied.apiVersion, applied.kind)
    expect(
      ownership(serverSideApply({ live: undefined, applied, schema, manager: 'a', force: false, now: 0 })),
    ).toEqual(ownership(real.body))
  })
})

describe('protobuf', () => {
  /** JSON spells out the empty structs and nulls that the decoder drops. */
  function withoutEmpties(value) {
    if (Array.isArray(value)) return value.map(withoutEmpties)
    if (typeof value !== 'object' || value === null) return value ?? undefined
    const fields = Object.entries(value).map(([key, each]) => [key, withoutEmpties(each)])
    return fields.some(([, each]) => each !== undefined) ? Object.fromEntries(fields) : undefined
  }

  test('every object on the server decodes to its JSON', async () => {
    const crd = await cluster.get(`${CRDS}/widgets.example.com`)
    const objects = [crd]
    for (const object of BUILTIN_OBJECTS)
      objects.push(await created(pathOf(object), { ...object, metadata: { name: 'wire' } }))
    for (const resource of builtinResources) {
      const type = { apiVersion: joinApiVersion(resource), kind: resource.kind }
      objects.push(...(await cluster.get(pathOf(type))).items.slice(0, 3).map((item) => ({ ...type, ...item })))
    }
    const { users, clusters } = JSON.parse(await kubectl(cluster.kubeconfig)(['config', 'view', '--raw', '-o', 'json']))
    const headers = { authorization: `Bearer ${users[0].user.token}`, accept: 'application/vnd.kubernetes.protobuf' }
    const { server, 'certificate-authority-data': ca } = clusters[0].cluster
    for (const object of objects) {
      const url = `${server}${pathOf(object)}/${object.metadata.name}`
      const [response] = await once(get(url, { headers, ca: atob(ca) }), 'response')
      const { status: _, ...decoded } = decodeProtobuf(await buffer(response))
      const { status: __, ...expected } = object
      // Nodes and leases change by themselves.
      if (decoded.metadata.resourceVersion === object.metadata.resourceVersion) {
        expect.soft(withoutEmpties(decoded)).toEqual(withoutEmpties(expected))
      }
    }
  })

  test.each([
    'deployment web --image=nginx --replicas=0 --port=80',
    'cronjob tick --image=busybox --schedule=@daily -- date',
    'service nodeport web --tcp=80:http',
    'secret generic key --from-literal=a=é --from-literal=empty=',
    'quota q --hard=cpu=500m,pods=0',
    'ingress web --rule=a.example/*=web:80,tls=cert',
    'pdb web --selector=a=b --max-unavailable=0',
    'rolebinding r --clusterrole=view --serviceaccount=default:a',
    'priorityclass p --value=0',
  ])('kubectl create %s', async (command) => {
    const bodies = []
    const recorder = createServer(async (request, response) => {
      if (request.method === 'POST') bodies.push(await buffer(request))
      response.writeHead(404).end()
    }).listen(0, '127.0.0.1')
    await once(recorder, 'listening')
    const run = (...flags) =>
      kubectl(cluster.kubeconfig).try(['create', ...command.split(' ').toSpliced(2, 0, ...flags)])
    await run(`--server=http://127.0.0.1:${recorder.address().port}`, '--validate=false')
    recorder.close()
    const expected = JSON.parse((await run('--dry-run=client', '--output=json')).stdout)
    expect(withoutEmpties(decodeProtobuf(bodies[0]))).toEqual(withoutEmpties(expected))
  })
})

describe('manifests', () => {
  async function readByKubectl(input) {
    const args = ['patch', '--local', '-f', '-', '--type=json', '-p', '[]', '-o', 'jsonpath={@}{"\\n"}']
    return (await kubectl(cluster.kubeconfig)(args, { input }))
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line))
  }

  test('scalars, anchors and loose indentation', async () => {
    const text = `${YAML_ODDITIES}---\n# nothing\n---\n${YAML_ODDITIES}`.replaceAll('\n', '\r\n')
    expect(readManifests(text, 'odd.yaml')).toEqual(await readByKubectl(text))
  })

  const corpus = process.env.HUBLESS_CORPUS
  test.runIf(corpus)('the workloads of the corpus read alike and conform unchanged', async () => {
    const files = readdirSync(join(corpus, 'workloads'), { recursive: true }).filter((file) =>
      /(?<!kustomization)\.ya?ml$/.test(file),
    )
    expect(files).not.toEqual([])
    for (const file of files) {
      const text = readFileSync(join(corpus, 'workloads', file), 'utf8')
      const objects = readManifests(text, file)
      expect(objects).toEqual(await readByKubectl(text))
      for (const object of objects) {
        const schema = builtinSchema(object.apiVersion, object.kind) ?? withObjectMeta(undefined)
        const withoutNulls = JSON.parse(JSON.stringify(object), (_, value) => value ?? undefined)
        expect(conform(object, schema, { applyDefaults: true })).toEqual({
          object: withoutNulls,
          unknownFields: [],
          causes: [],
        })
      }
    }
  })
})
