import { describe, expect, test } from 'vitest'
import { aConfigMap, aDeployment, anApi, CONFIG_MAPS, DEPLOYMENTS, LAMPS, NAMESPACES, SECRETS } from './fixture.ts'

const WEB = `${DEPLOYMENTS}/web`
const nested = (depth: number): unknown => (depth ? { a: nested(depth - 1) } : 1)

describe('the life of an object', () => {
  test('the server sets its fields, whatever the client sent', async () => {
    const api = anApi()
    const metadata = { generateName: 'web-', uid: 'mine', generation: 9, deletionTimestamp: '2020-01-01T00:00:00Z' }
    const { code, body } = await api.post(DEPLOYMENTS, { ...aDeployment(), metadata, status: { replicas: 3 } })
    expect(code).toBe(201)
    expect(body.metadata).toMatchObject({
      generation: 1,
      creationTimestamp: '2030-01-01T00:00:00Z',
      namespace: 'default',
    })
    expect(body.metadata.name).toMatch(/^web-[a-z0-9]{5}$/)
    expect(body.metadata.uid).not.toBe('mine')
    expect([body.metadata.deletionTimestamp, body.status]).toEqual([undefined, undefined])
  })

  test('generation follows the spec and annotations of a Deployment, not its labels or status', async () => {
    const api = anApi()
    await api.post(DEPLOYMENTS, aDeployment())
    const generation = async (path: string, patch: object) =>
      (await api.patch('merge', path, patch)).body.metadata.generation
    expect(await generation(WEB, { metadata: { labels: { a: 'b' } } })).toBe(1)
    expect(await generation(`${WEB}/status`, { status: { replicas: 1 }, spec: { replicas: 7 } })).toBe(1)
    expect(await generation(WEB, { spec: { replicas: 2 }, status: { replicas: 9 } })).toBe(2)
    expect(await generation(WEB, { metadata: { annotations: { a: 'b' } } })).toBe(3)
    expect(await api.get(WEB)).toMatchObject({ spec: { replicas: 2 }, status: { replicas: 1 } })
  })

  test('a write that changes nothing is not logged', async () => {
    const api = anApi()
    const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 's' }, stringData: { k: 'v' } }
    const apply = () => api.patch('apply', `${SECRETS}/s?fieldManager=m`, secret)
    expect((await apply()).code).toBe(201)
    const { position } = api.table
    await api.clock.advance(5000)
    const replies = [
      await apply(),
      await api.put(`${SECRETS}/s`, await api.get(`${SECRETS}/s`)),
      await api.put(`${SECRETS}/s`, secret),
      await api.patch('merge', `${SECRETS}/s`, { metadata: { labels: {} } }),
    ]
    expect(replies.map(({ code }) => code)).toEqual([200, 200, 200, 200])
    expect(api.table.position).toBe(position)
    expect(api.stored('secrets', 's').data).toEqual({ k: 'dg==' })
  })

  test('a stale version or another uid is a conflict in every kind of write', async () => {
    const api = anApi()
    const { body } = await api.post(DEPLOYMENTS, aDeployment())
    await api.patch('merge', WEB, { spec: { replicas: 2 } })
    for (const stale of [{ resourceVersion: body.metadata.resourceVersion }, { uid: 'other' }]) {
      const metadata = { name: 'web', ...stale }
      const replies = [
        await api.put(WEB, { ...aDeployment(), metadata }),
        await api.put(`${WEB}/status`, { ...aDeployment(), metadata }),
        await api.put(`${WEB}/scale`, { metadata, spec: { replicas: 5 } }),
        await api.patch('strategic', WEB, { metadata }),
        await api.patch('apply', `${WEB}?fieldManager=m`, { ...aDeployment(), metadata }),
        await api.delete(WEB, { preconditions: stale }),
      ]
      expect(replies.map((reply) => reply.body.reason)).toEqual(Array(6).fill('Conflict'))
    }
  })

  test('a dry run answers and stores nothing', async () => {
    const api = anApi()
    const { body: live } = await api.post(CONFIG_MAPS, aConfigMap('a'))
    const { position } = api.table
    const created = await api.post(`${CONFIG_MAPS}?dryRun=All`, aConfigMap('b'))
    expect([created.code, created.body.metadata.resourceVersion]).toEqual([201, undefined])
    const patched = await api.patch('merge', `${CONFIG_MAPS}/a?dryRun=All`, { data: { a: '2' } })
    expect(patched.body).toMatchObject({
      data: { a: '2' },
      metadata: { resourceVersion: live.metadata.resourceVersion },
    })
    for (const path of [CONFIG_MAPS, `${CONFIG_MAPS}/a`]) {
      expect((await api.delete(path, { dryRun: ['All'] })).code).toBe(200)
      expect((await api.delete(`${path}?dryRun=All`)).code).toBe(200)
      expect((await api.delete(`${path}?dryRun=true`)).code).toBe(400)
    }
    expect(api.table.position).toBe(position)
  })

  test('server-side apply drops what the manager omits, and respects a scale', async () => {
    const api = anApi()
    const apply = (spec: object, query = '') =>
      api.patch('apply', `${WEB}?fieldManager=helm${query}`, aDeployment(spec))
    await apply({ replicas: 2, paused: true })
    expect((await apply({ replicas: 2 })).body.spec.paused).toBeUndefined()
    const scale = await api.patch('merge', `${WEB}/scale?fieldManager=kubectl`, { spec: { replicas: 5 } })
    expect(scale.body).toMatchObject({ kind: 'Scale', spec: { replicas: 5 }, status: { selector: 'app=web' } })
    expect((await apply({ replicas: 2 })).body.message).toContain('"kubectl" with subresource "scale"')
    expect((await apply({ replicas: 2 }, '&force=true')).body.spec.replicas).toBe(2)
    const applied = await api.patch('apply', `${WEB}/scale?fieldManager=hpa&force=true`, { spec: { replicas: 3 } })
    expect(applied.body.spec.replicas).toBe(3)
    expect((await api.put(`${WEB}/scale`, { spec: {} })).body.spec.replicas).toBe(0)
  })
})

describe('display defaults', () => {
  test.each([
    {
      name: 'a PUT of what was read',
      write: async (api) => api.put(WEB, { ...(await api.get(WEB)), metadata: { labels: { a: 'b' } } }),
    },
    { name: 'a strategic patch', write: (api) => api.patch('strategic', WEB, { spec: { paused: true } }) },
    {
      name: 'a JSON patch that tests one',
      write: (api) => api.patch('json', WEB, [{ op: 'test', path: '/spec/replicas', value: 1 }]),
    },
    {
      name: 'a status write',
      write: async (api) => api.put(`${WEB}/status`, { ...(await api.get(WEB)), status: { replicas: 1 } }),
    },
    { name: 'a server-side apply', write: (api) => api.patch('apply', `${WEB}?fieldManager=m`, aDeployment()) },
  ])('are served but not stored by $name', async ({ write }) => {
    const api = anApi()
    await api.post(DEPLOYMENTS, aDeployment())
    expect(await write(api)).toMatchObject({
      code: 200,
      body: { spec: { replicas: 1, strategy: { type: 'RollingUpdate' } } },
    })
    const stored = api.stored('deployments.apps', 'web')
    expect([stored.spec.replicas, stored.spec.strategy]).toEqual([undefined, undefined])
    expect(JSON.stringify(stored.metadata.managedFields)).not.toContain('f:strategy')
  })

  const annotations = {
    'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(aDeployment({ replicas: 1 })),
  }
  test.each([
    { name: 'scale', write: (api) => api.patch('merge', `${WEB}/scale`, { spec: { replicas: 1 } }) },
    {
      name: 'server-side apply',
      write: (api) => api.patch('apply', `${WEB}?fieldManager=m`, aDeployment({ replicas: 1 })),
    },
    { name: 'client-side apply', write: (api) => api.patch('strategic', WEB, { metadata: { annotations } }) },
  ])('are stored when $name asks for the same value', async ({ write }) => {
    const api = anApi()
    await api.post(DEPLOYMENTS, aDeployment())
    await write(api)
    expect(api.stored('deployments.apps', 'web').spec.replicas).toBe(1)
  })
})

describe('unknown fields', () => {
  const odd = aConfigMap('a', {}, { 'dáta"\n': {} })

  test('follow fieldValidation in a built-in kind', async () => {
    const api = anApi()
    expect((await api.post(`${CONFIG_MAPS}?fieldValidation=Strict`, odd)).body).toMatchObject({
      code: 400,
      message: expect.stringContaining('unknown field "dáta'),
    })
    const warned = await api.post(`${CONFIG_MAPS}?dryRun=All`, odd)
    expect(warned.headers.get('warning')).toBe('299 - "unknown field \\"d?ta\\"?\\""')
    const ignored = await api.post(`${CONFIG_MAPS}?fieldValidation=Ignore`, odd)
    expect(ignored.headers.get('warning')).toBeNull()
    expect(Object.keys(ignored.body).sort()).toEqual(['apiVersion', 'data', 'kind', 'metadata'])
  })

  test.each([
    { field: 'spec.wats', extra: { spec: { watts: 1, wats: 2 } } },
    { field: 'sepc', extra: { sepc: {} } },
    { field: 'metadata.lables', extra: { metadata: { name: 'l', lables: { a: 'b' } } } },
  ])('are always refused in an own kind: $field', async ({ field, extra }) => {
    const api = anApi()
    const lamp = { metadata: { name: 'l' }, spec: { watts: 1 } }
    const query = '?fieldValidation=Ignore&fieldManager=m'
    const replies = [await api.post(LAMPS + query, { ...lamp, ...extra })]
    expect((await api.post(LAMPS, { ...lamp, status: { nonsense: 1 } })).code).toBe(201)
    replies.push(await api.put(`${LAMPS}/l${query}`, { ...lamp, ...extra }))
    for (const type of ['merge', 'apply'] as const)
      replies.push(await api.patch(type, `${LAMPS}/l${query}`, { ...lamp, ...extra }))
    for (const { body } of replies) expect(body).toMatchObject({ code: 422, details: { causes: [{ field }] } })
  })
})

describe('bad input', () => {
  const secret = (fields: object) => ({ metadata: { name: 's' }, ...fields })
  test.each([
    ['malformed JSON', CONFIG_MAPS, '{"a":', 400, 'request body'],
    ['a list', CONFIG_MAPS, [], 400, 'must be an object'],
    ['no name', CONFIG_MAPS, {}, 422, 'metadata.name'],
    ['a name that is no text', CONFIG_MAPS, { metadata: { name: 7 } }, 422, 'metadata.name'],
    ['a bad name', CONFIG_MAPS, aConfigMap('A_b'), 422, 'metadata.name'],
    ['a dotted namespace', NAMESPACES, { metadata: { name: 'a.b' } }, 422, 'metadata.name'],
    ['another kind', CONFIG_MAPS, aDeployment(), 400, 'apiVersion'],
    ['another namespace', CONFIG_MAPS, aConfigMap('a', { namespace: 'kube-system' }), 400, 'metadata.namespace'],
    ['a missing namespace', `${NAMESPACES}/nope/configmaps`, aConfigMap('a'), 404, 'namespaces "nope" not found'],
    ['an unknown kind', '/apis/apps/v1/namespaces/default/deploys', {}, 404, 'deploys.apps'],
    ['a version on a new object', CONFIG_MAPS, aConfigMap('a', { resourceVersion: '1' }), 400, 'resourceVersion'],
    ['a finalizer with no domain', CONFIG_MAPS, aConfigMap('a', { finalizers: ['x'] }), 422, 'metadata.finalizers'],
    ['a workload with no spec', DEPLOYMENTS, { metadata: { name: 'a' } }, 422, 'spec.selector'],
    ['a bad label', CONFIG_MAPS, aConfigMap('a', { labels: { a: 'b c' } }), 422, 'metadata.labels.a'],
    ['a label named __proto__', CONFIG_MAPS, '{"metadata":{"name":"a","labels":{"__proto__":"x"}}}', 422, '__proto__'],
    [
      'large annotations',
      CONFIG_MAPS,
      aConfigMap('a', { annotations: { a: 'x'.repeat(2 ** 18) } }),
      422,
      'metadata.annotations',
    ],
    ['a number as data', CONFIG_MAPS, aConfigMap('a', {}, { data: { a: 1 } }), 422, 'data.a'],
    ['a bad key', CONFIG_MAPS, aConfigMap('a', {}, { data: { 'a/b': '' } }), 422, 'data[a/b]'],
    ['over 1 MiB', SECRETS, secret({ stringData: { a: 'x'.repeat(2 ** 20 + 1) } }), 422, '1048576'],
    [
      'a TLS Secret with no key',
      SECRETS,
      secret({ type: 'kubernetes.io/tls', stringData: { 'tls.crt': '' } }),
      422,
      'tls.key',
    ],
    [
      'a selector that misses',
      DEPLOYMENTS,
      aDeployment({ selector: { matchLabels: { app: 'x' } } }),
      422,
      'must match spec.selector',
    ],
    [
      'a bad selector',
      DEPLOYMENTS,
      aDeployment({ selector: { matchExpressions: [{ key: 'a', operator: 'Is' }] } }),
      422,
      'operator',
    ],
    [
      'a bad quantity',
      `${NAMESPACES}/default/resourcequotas`,
      secret({ spec: { hard: { cpu: '1x' } } }),
      422,
      'spec.hard.cpu',
    ],
    ['deep nesting', CONFIG_MAPS, nested(200), 400, 'nest'],
  ])('%s is refused and changes nothing', async (_, path, body, code, cause) => {
    const api = anApi()
    const { position } = api.table
    expect((await api.post(path, body)).body).toMatchObject({
      kind: 'Status',
      code,
      message: expect.stringContaining(cause),
    })
    expect(api.table.position).toBe(position)
  })

  test('immutable fields stay, and no error quotes a Secret', async () => {
    const api = anApi()
    await api.post(SECRETS, secret({ immutable: true, stringData: { k: 'hunter2' } }))
    const patches = [
      { data: { k: 'hunter2!' } },
      { stringData: { k: 'hunter3' } },
      { immutable: false },
      { type: 'other' },
    ]
    for (const patch of patches) {
      const { body } = await api.patch('merge', `${SECRETS}/s`, patch)
      expect(body.code).toBe(422)
      expect(JSON.stringify(body)).not.toMatch(/hunter|aHVudGVy/)
    }
    expect((await api.patch('merge', `${SECRETS}/s`, { type: 'Opaque', metadata: { labels: { a: 'b' } } })).code).toBe(
      200,
    )
  })

  test('patches cannot rename an object or grow it past the limits', async () => {
    const api = anApi()
    const revisions = '/apis/apps/v1/namespaces/default/controllerrevisions'
    await api.post(revisions, {
      metadata: { name: 'r' },
      revision: 1,
      data: { big: 'x'.repeat(2 ** 21), deep: nested(60) },
    })
    const patch = async (...operations: object[]) => (await api.patch('json', `${revisions}/r`, operations)).code
    expect(await patch({ op: 'replace', path: '/metadata/name', value: 'other' })).toBe(400)
    expect(await patch({ op: 'copy', from: '/data/big', path: '/data/again' })).toBe(413)
    expect(await patch({ op: 'add', path: `/data/deep${'/a'.repeat(60)}`, value: nested(60) })).toBe(400)
  })

  test.each([
    ['PATCH', `${LAMPS}/l`, 'application/strategic-merge-patch+json', 415],
    ['PATCH', `${CONFIG_MAPS}/a`, 'application/json', 415],
    ['PATCH', `${CONFIG_MAPS}/a`, 'application/apply-patch+yaml', 400],
    ['POST', CONFIG_MAPS, 'text/plain', 415],
    ['POST', `${CONFIG_MAPS}/a`, 'application/json', 405],
    ['PUT', `${CONFIG_MAPS}/a/status`, 'application/json', 404],
    ['DELETE', NAMESPACES, 'application/json', 405],
    ['DELETE', '/api/v1/configmaps', 'application/json', 405],
    ['DELETE', `${CONFIG_MAPS}/`, 'application/json', 404],
    ['DELETE', `${NAMESPACES}//configmaps`, 'application/json', 404],
  ])('%s %s as %s is %i', async (method, path, type, code) => {
    expect((await anApi().send(method, path, {}, { 'content-type': type })).code).toBe(code)
  })
})

describe('own kinds', () => {
  const BULB = '/apis/facade.test/v1/namespaces/room-l/bulbs/l'

  test('a facade writes through to the stored object, which keeps its finalizer and hidden fields', async () => {
    const api = anApi()
    await api.post(LAMPS, { metadata: { name: 'l' }, spec: { watts: 1, colour: 'red' } })
    const { body } = await api.put(BULB, { spec: { power: 2 } })
    expect(body).toMatchObject({
      kind: 'Bulb',
      metadata: { namespace: 'room-l', generation: 2, finalizers: ['own.test/unplug'] },
    })
    expect(api.stored('lamps.own.test', 'l', '')).toMatchObject({ kind: 'Lamp', spec: { watts: 2, colour: 'red' } })
    expect((await api.get(BULB.replace('room-l', 'default'))).code).toBe(404)
    expect((await api.get('/apis/facade.test/v1/namespaces/default/bulbs')).items).toEqual([])
    expect((await api.get('/apis/facade.test/v1/bulbs')).items).toHaveLength(1)
  })

  test('an overlaid value is served, but never stored and never a conflict', async () => {
    let beats = 0
    const api = anApi({
      overlay: async (_, stored) =>
        stored.map((each) => ({ ...each, status: { ...(each.status as object), seen: `${++beats}` } })),
    })
    await api.post(LAMPS, { metadata: { name: 'l' }, spec: { watts: 1 } })
    for (const [note, path] of [
      ['lamp', `${LAMPS}/l`],
      ['bulb', BULB],
    ] as const) {
      const read = await api.get(path)
      expect(read.status.seen).toBe(`${beats}`)
      expect((await api.put(path, read)).code).toBe(200)
      expect((await api.put(`${path}/status`, { ...read, status: { ...read.status, note } })).code).toBe(200)
      expect((await api.patch('apply', `${path}/status?fieldManager=${note}`, { status: { seen: note } })).code).toBe(
        200,
      )
      expect(api.stored('lamps.own.test', 'l', '').status).toEqual({ note })
    }
  })
})

test('everything but discovery and reviews asks for permission first', async () => {
  const asked: unknown[] = []
  const api = anApi({ may: (request) => asked.push(request) > 0 && request.verb === 'patch' })
  for (const path of ['/api', '/apis/apps/v1', '/version', '/openapi/v3'])
    expect((await api.send('GET', path)).code).toBe(200)
  const replies = [
    await api.send('GET', `${CONFIG_MAPS}?watch=1&fieldSelector=metadata.name=a`),
    await api.send('GET', '/apis/no.test/v1/things'),
    await api.put(`${WEB}/scale`, {}),
    await api.delete(CONFIG_MAPS),
    await api.patch('apply', `${CONFIG_MAPS}/a?fieldManager=m`, aConfigMap('a')),
  ]
  expect(replies.map(({ code }) => code)).toEqual(Array(5).fill(403))
  expect(asked).toMatchObject([
    { verb: 'watch', resource: 'configmaps', namespace: 'default', name: 'a' },
    { verb: 'list', group: 'no.test' },
    { verb: 'update', group: 'apps', subresource: 'scale', name: 'web' },
    { verb: 'deletecollection' },
    { verb: 'patch' },
    { verb: 'create' },
  ])
  const canI = async (verb: string) =>
    (
      await api.post('/apis/authorization.k8s.io/v1/selfsubjectaccessreviews', {
        spec: { resourceAttributes: { verb } },
      })
    ).body.status
  expect([await canI('patch'), await canI('get')]).toEqual([{ allowed: true }, { allowed: false }])
})
