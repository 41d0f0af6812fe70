import { describe, expect, test } from 'vitest'
import { memoryCluster } from '../../../clients/cli/demo/memory-cluster.ts'
import { readClusterUid, readResources } from '../../../shared/applier/cluster-facts.ts'
import { MemberUnreachable } from '../../../shared/applier/member-api.ts'
import { MINUTE, systemClock } from '../../../shared/runtime/clock.ts'
import { systemRandom } from '../../../shared/runtime/random.ts'
import {
  aClaim,
  aConfigMap,
  aDefinition,
  aDeployment,
  aJob,
  aNamespace,
  anObject,
  driveApplier,
} from '../../support/applier.ts'
import { steppedClock } from '../../support/stepped-clock.ts'

const MAPS = '/api/v1/namespaces/default/configmaps'
const refusal = (status, message = 'no') => ({ status, body: { kind: 'Status', message } })
const maps = (count, value = '1') => Array.from({ length: count }, (_, at) => aConfigMap(`default/m${at}`, value))
const [a, b] = [aConfigMap('default/a'), aConfigMap('default/b')]

async function setUp(nodes = 2) {
  const clock = steppedClock()
  const { api, objects } = memoryCluster({ clock, random: systemRandom, nodes })
  const start = () => driveApplier(api, clock)
  const pages = () => objects().filter(({ metadata }) => metadata.namespace === 'hubless-system')
  return {
    api,
    clock,
    start,
    pages,
    agent: await start(),
    live: (name) => objects().find(({ metadata }) => metadata.name === name),
    create: (path, body) => api({ method: 'POST', path, body }),
    remove: (path) => api({ method: 'DELETE', path }),
    async loseInventories() {
      for (const { metadata } of pages()) {
        await api({ method: 'DELETE', path: `/api/v1/namespaces/hubless-system/configmaps/${metadata.name}` })
      }
    },
  }
}

describe('applying', () => {
  test('goes in dependency order, after recording the objects', async () => {
    const { agent } = await setUp()
    const report = await agent.place('w', 1, [
      anObject('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', 'hook'),
      anObject('x.io/v1', 'Widget', 'shop/widget'),
      aDeployment('shop/web'),
      aConfigMap('shop/settings'),
      anObject('v1', 'ServiceAccount', 'shop/account'),
      aNamespace('shop'),
      aDefinition('x.io'),
    ])
    expect(report).toMatchObject({ state: 'applied', counts: { objects: 7, ready: 7 }, retryInMs: undefined })
    expect(agent.sent()[0]).toBe('POST inventory')
    expect(agent.writes().slice(-5)).toEqual(
      ['account', 'settings', 'web', 'widget', 'hook'].map((name) => `PATCH ${name}`),
    )
  })

  test('holds 20,000 objects, and an edit is one apply, also after a restart', async () => {
    const { agent, start, pages } = await setUp()
    const objects = maps(20_000)
    expect((await agent.place('w', 1, objects)).counts.applied).toBe(20_000)
    expect(Math.max(...pages().map((page) => JSON.stringify(page).length))).toBeLessThan(100_000)
    await agent.pass('w')
    expect(agent.sent()).toEqual([])
    await agent.place('w', 2, objects.with(900, aConfigMap('default/m900', '2')))
    expect(agent.sent()).toEqual(['GET inventory', 'PATCH m900', 'PUT inventory', 'PUT inventory'])

    const restarted = await start()
    expect(restarted.applier.inventories()).toEqual([{ work: 'w', epoch: 'e1', placementUid: 'p1', number: 2 }])
    expect((await restarted.place('w', 3, objects)).counts.ready).toBe(20_000)
    expect(restarted.writes()).toEqual(['PATCH m900'])
    expect(restarted.sent().length).toBeLessThan(100)
    expect((await restarted.place('w', 4, null)).state).toBe('removed')
    expect(pages()).toEqual([])
  })

  test('a rejected object blocks no other, but stops pruning', async () => {
    const { agent, live } = await setUp()
    await agent.place('w', 1, [a])
    agent.intercept(({ path }) => (path.includes('/m') ? refusal(422, 'x'.repeat(5000)) : undefined))
    const report = await agent.place('w', 2, [...maps(30), b])
    expect(report).toMatchObject({ state: 'failed', counts: { objects: 31, applied: 1, ready: 1, failed: 30 } })
    expect([live('a'), live('b')]).not.toContain(undefined)
    agent.intercept()
    expect((await agent.pass('w')).state).toBe('applied')
    expect(live('a')).toBeUndefined()
  })

  test.each([
    { status: 404, message: 'namespaces "x" not found', firstMs: 250 },
    { status: 500, message: 'failed calling webhook', firstMs: 250 },
    { status: 503, message: 'one API group is down', firstMs: 250 },
    { status: 403, message: 'exceeded quota', firstMs: 5000 },
    { status: 422, message: 'field is immutable', firstMs: MINUTE },
    { status: 500, message: 'failed to create typed patch object: field not declared in schema', firstMs: MINUTE },
  ])('backs off from $firstMs ms on $status $message', async ({ status, message, firstMs }) => {
    const { agent } = await setUp()
    agent.intercept(({ method }) => (method === 'PATCH' ? refusal(status, message) : undefined))
    agent.want('w', 1, [a])
    for (const ceiling of [firstMs, firstMs * 2, firstMs * 4]) {
      const { failures, retryInMs } = await agent.pass('w')
      expect(failures).toMatchObject([{ name: 'a', message }])
      expect(retryInMs).toBeGreaterThanOrEqual(ceiling / 2)
      expect(retryInMs).toBeLessThanOrEqual(ceiling)
    }
  })

  test('waits as long as Retry-After says', async () => {
    const { agent, clock, live } = await setUp()
    agent.intercept(({ method }) => (method === 'PATCH' ? { ...refusal(429), retryAfterSeconds: 7 } : undefined))
    const pass = agent.place('w', 1, [a])
    await clock.advance(0)
    agent.intercept()
    await clock.advance(6999)
    expect(live('a')).toBeUndefined()
    await clock.advance(1)
    expect((await pass).state).toBe('applied')
  })

  test.each([
    { name: 'a 503', answer: async () => refusal(503) },
    { name: 'a 401', answer: async () => refusal(401) },
    { name: 'no answer', answer: () => Promise.reject(new MemberUnreachable('timed out')) },
  ])('$name from the whole server ends the pass and prunes nothing', async ({ answer }) => {
    const { agent, live } = await setUp()
    await agent.place('w', 1, [a])
    agent.intercept(({ method, path }) => (method === 'PATCH' || path === '/api' ? answer() : undefined))
    await expect(agent.place('w', 2, [b])).rejects.toThrow(MemberUnreachable)
    expect(live('a')).toBeDefined()
  })

  test.each(['..', '.', '', 'a/b'])('refuses the name "%s", which would address something else', async (name) => {
    const { agent } = await setUp()
    const report = await agent.place('w', 1, [aConfigMap('default/x', '1', { name })])
    expect(report.failures[0]?.message).toContain('metadata.name')
    expect((await agent.place('w', 2, null)).state).toBe('removed')
    expect(agent.writes()).toEqual([])
  })

  test('masks the values of a Secret in a refusal', async () => {
    const { agent } = await setUp()
    const message = `denied hunter2, ${btoa('hunter2')}, "one\\"two" and 12345`
    agent.intercept(({ method }) => (method === 'PATCH' ? refusal(400, message) : undefined))
    const fields = { data: { a: btoa('hunter2') }, stringData: { b: 'one"two', c: 12345 } }
    const { failures } = await agent.place('w', 1, [anObject('v1', 'Secret', 'default/s', fields)])
    expect(failures[0]?.message).toBe('denied ***, ***, "***" and ***')
  })

  test('reads only what is not ready, until asked to verify', async () => {
    const { agent, remove, live } = await setUp()
    const report = await agent.place('w', 1, [a, aDeployment('default/web', 'broken')])
    expect(report).toMatchObject({
      state: 'applied',
      counts: { ready: 1 },
      waiting: [{ message: '0 of 1 replicas ready' }],
    })
    await remove(`${MAPS}/a`)
    await agent.pass('w')
    expect(agent.sent()).toEqual(['GET web'])
    await agent.pass('w', true)
    expect(live('a')).toBeDefined()
  })

  test('an object that cannot be read back is not counted as applied', async () => {
    const { agent } = await setUp()
    await agent.place('w', 1, maps(10))
    agent.intercept(({ path }) => (path.startsWith(MAPS) ? { status: 200, body: '<html>' } : undefined))
    expect((await agent.pass('w', true)).counts).toEqual({ objects: 10, applied: 0, ready: 0, failed: 10 })
  })

  test('a finished Job that expires runs again only when it changes', async () => {
    const { agent, start, remove } = await setUp()
    const jobs = (image) => [aJob('default/once', image, { ttlSecondsAfterFinished: 600 }), aJob('default/plain')]
    await agent.place('w', 1, jobs('job:1'))
    for (const name of ['once', 'plain']) await remove(`/apis/batch/v1/namespaces/default/jobs/${name}`)
    const restarted = await start()
    expect((await restarted.place('w', 1, jobs('job:1'))).counts.ready).toBe(2)
    expect(restarted.writes()).toEqual(['PATCH plain'])
    await restarted.place('w', 2, jobs('job:2'))
    expect(restarted.writes()).toContain('PATCH once')
  })

  test('a Job that went before it could have expired comes back', async () => {
    const { agent, remove, live } = await setUp()
    await agent.place('w', 1, [aJob('default/running', 'broken', { ttlSecondsAfterFinished: 600 })])
    await remove('/apis/batch/v1/namespaces/default/jobs/running')
    await agent.pass('w', true)
    expect(live('running')).toBeDefined()
  })

  test('observes within the size limit, and without Secret data', async () => {
    const { agent } = await setUp()
    const big = ['default/b1', 'default/b2'].map((path) => aConfigMap(path, 'é'.repeat(10_000)))
    const objects = [
      aDeployment('default/web'),
      anObject('v1', 'Secret', 'default/s', { data: { k: 'c2VjcmV0' } }),
      ...big,
    ]
    const observe = [...objects, a].map(({ apiVersion, kind, metadata }) => {
      return { apiVersion, kind, ...metadata, part: kind === 'Deployment' ? 'status' : 'object' }
    })
    const { observed } = await agent.place('w', 1, objects, { observe })
    expect(observed.map(({ value, omitted }) => (value ? 'value' : omitted))).toEqual([
      'value',
      'value',
      'value',
      true,
      undefined,
    ])
    expect(observed[0]?.value).toMatchObject({ readyReplicas: 1 })
    expect(JSON.stringify(observed)).not.toContain('c2VjcmV0')
  })
})

describe('ownership', () => {
  test("leaves someone else's object alone unless told to take it over", async () => {
    const { agent, create, live } = await setUp()
    await create(MAPS, aConfigMap('default/a', 'theirs'))
    expect((await agent.place('w', 1, [a])).failures[0]?.message).toContain('did not create it')
    await agent.place('w', 2, null)
    expect(live('a')?.data).toEqual({ value: 'theirs' })
    expect((await agent.place('w', 3, [a], { takeOver: true })).state).toBe('applied')
    expect(live('a')?.data).toEqual(a.data)
  })

  test.each([
    { name: 'edit', objects: [aConfigMap('default/a', '2')], state: 'failed' },
    { name: 'removal', objects: null, state: 'removed' },
  ])('an $name spares a copy that someone put in the place of ours', async ({ objects, state }) => {
    const { agent, create, remove, live } = await setUp()
    await agent.place('w', 1, [a])
    const annotations = live('a')?.metadata.annotations
    await remove(`${MAPS}/a`)
    const { body: theirs } = await create(MAPS, aConfigMap('default/a', 'theirs', { annotations }))
    expect((await agent.place('w', 2, objects)).state).toBe(state)
    expect(live('a')).toBe(theirs)
  })

  test('uses an existing Namespace and never changes it', async () => {
    const { agent, live } = await setUp()
    const before = live('default')
    expect((await agent.place('w', 1, [aNamespace('default'), a], { takeOver: true })).counts.ready).toBe(2)
    expect(await agent.place('w', 2, null)).toMatchObject({ state: 'removed', kept: [{ name: 'default' }] })
    expect(live('default')).toBe(before)
  })

  test('knows its objects after a crash between apply and record', async () => {
    const { agent, start, live } = await setUp()
    await agent.place('w', 1, [a])
    const crash = ({ method }) =>
      method === 'PUT' && agent.writes().length ? Promise.reject(new Error('crash')) : undefined
    agent.intercept(crash)
    await expect(agent.place('w', 2, [aConfigMap('default/a', '2'), b])).rejects.toThrow('crash')
    await (await start()).place('w', 3, [a])
    expect([live('a')?.data, live('b')]).toEqual([a.data, undefined])
  })

  test.each(['verify', 'edit', 'restart'])('rebuilds a lost inventory on %s', async (event) => {
    const { agent, start, loseInventories, live } = await setUp()
    await agent.place('w', 1, [a, b])
    await loseInventories()
    const survivor = event === 'restart' ? await start() : agent
    if (event === 'edit') survivor.want('w', 2, [a, aConfigMap('default/b', '2')])
    else survivor.want('w', 1, [a, b])
    expect((await survivor.pass('w', event === 'verify')).state).toBe('applied')
    await (await start()).place('w', 3, null)
    expect([live('a'), live('b')]).toEqual([undefined, undefined])
  })

  test('a failed or damaged read of the inventories is no empty set', async () => {
    const { agent, api, start, pages } = await setUp()
    await agent.place('w', 1, [a])
    await expect(driveApplier(async () => refusal(403, 'forbidden'))).rejects.toThrow('forbidden')
    const [page] = pages()
    const path = `/api/v1/namespaces/hubless-system/configmaps/${page?.metadata.name}`
    await api({ method: 'PUT', path, body: { ...page, data: { inventory: '{' } } })
    await expect(start()).rejects.toThrow('is damaged')
  })

  test('acts for another epoch only once an admin has accepted it', async () => {
    const { agent, start, live } = await setUp()
    await agent.place('w', 5, [a])
    expect((await agent.place('w', 1, null, { epoch: 'e2' })).state).toBe('failed')
    expect(live('a')).toBeDefined()
    await agent.applier.accept('e2')
    expect((await start()).applier.inventories()).toMatchObject([{ epoch: 'e2', number: 0 }])
    expect((await agent.place('w', 1, [a], { epoch: 'e2', placementUid: 'p2' })).state).toBe('applied')
    expect(agent.writes()).toEqual([])
  })
})

test('an edit that the hub has just named is applied before any other request', async () => {
  const agent = await driveApplier(memoryCluster({ clock: systemClock, random: systemRandom }).api)
  await agent.place('w', 1, [aConfigMap('default/a')])
  agent.want('w', 2, [aConfigMap('default/a', '2')])
  const before = agent.sent().length
  await agent.applier.reconcile('w', { verify: false, justHeard: true })
  expect(agent.sent().slice(before)).toEqual(['PATCH a', 'PUT inventory'])
})

describe('a second agent', () => {
  test.each([
    { name: 'an edit', objects: [aConfigMap('default/a', 'old')] },
    { name: 'a new object', objects: [a, aConfigMap('default/old')] },
    { name: 'a removal', objects: null },
  ])('does not act on $name that is out of date', async ({ objects }) => {
    const { agent: old, start } = await setUp()
    await old.place('w', 1, [a])
    await (await start()).place('w', 3, [a, b])
    expect((await old.place('w', 2, objects)).failures[0]?.message).toContain('newer version')
    expect(old.writes()).toEqual([])
  })

  test('does not act for a placement that was replaced', async () => {
    const { agent: old, start, live } = await setUp()
    await old.place('w', 7, [a])
    await (await start()).place('w', 1, [b], { placementUid: 'p2' })
    expect((await old.pass('w', true)).state).toBe('failed')
    expect(live('a')).toBeUndefined()
  })

  test('gives the hub time to speak before it restores a work that vanished whole', async () => {
    const { agent: old, start, live, clock } = await setUp()
    await old.place('w', 1, [a])
    await (await start()).place('w', 2, null)
    expect((await old.pass('w', true)).state).toBe('failed')
    expect(live('a')).toBeUndefined()
    await clock.advance(2 * MINUTE)
    expect((await old.pass('w')).state).toBe('applied')
  })

  test('spares what the other recorded for a work that it has not heard of', async () => {
    const { agent: old, start, live } = await setUp()
    await old.place('w', 1, [a])
    await (await start()).place('other', 1, [a])
    await old.place('w', 2, null)
    expect(live('a')).toBeDefined()
  })
})

describe('two works', () => {
  test('share an object until the last lets go, even when they run together', async () => {
    const { agent, live } = await setUp()
    const shared = [aNamespace('shop'), aConfigMap('shop/common')]
    const together = (number, objects) => Promise.all(['x', 'y'].map((name) => agent.place(name, number, objects)))
    expect(await together(1, shared)).toMatchObject([{ state: 'applied' }, { state: 'applied' }])
    await agent.place('x', 2, null)
    expect(live('common')).toBeDefined()
    await agent.place('x', 3, shared)
    expect(await together(4, null)).toMatchObject([{ state: 'removed' }, { state: 'removed' }])
    expect([live('common'), live('shop')]).toEqual([undefined, undefined])
  })

  test('a released work still protects its objects', async () => {
    const { agent, live } = await setUp()
    for (const name of ['x', 'y']) await agent.place(name, 1, [a])
    agent.applier.release('y')
    expect((await agent.place('x', 2, null)).kept).toMatchObject([{ message: 'y also holds it' }])
    expect(live('a')).toBeDefined()
    expect(agent.applier.inventories()).toMatchObject([{ work: 'y' }])
  })

  test('do not fight over different versions, and the loser says so', async () => {
    const { agent, live } = await setUp()
    await agent.place('x', 1, [a])
    await agent.place('y', 1, [aConfigMap('default/a', '2')])
    expect((await agent.pass('x', true)).failures[0]?.message).toContain('that y applied later')
    expect(agent.writes()).toEqual([])
    await agent.place('y', 2, null)
    expect((await agent.pass('x')).state).toBe('applied')
    expect(live('a')?.data).toEqual(a.data)
  })
})

describe('pruning', () => {
  test('keeps claims and annotated objects, and the Namespace around them', async () => {
    const { agent, live } = await setUp()
    const prune = (value) => ({ annotations: { 'hubless.dev/prune': value } })
    const objects = [
      aClaim('shop/data'),
      aClaim('shop/scratch', prune('true')),
      aConfigMap('shop/pinned', '1', prune('false')),
    ]
    await agent.place('w', 1, [aNamespace('shop'), ...objects])
    const report = await agent.place('w', 2, [])
    expect(report.kept.map(({ name }) => name)).toEqual(['pinned', 'shop', 'data'])
    expect(agent.writes()).toEqual(['DELETE scratch'])
    expect(await agent.pass('w')).toEqual(report)
    expect(agent.sent()).toEqual([])
    expect(await agent.place('w', 3, null)).toMatchObject({ state: 'removed', kept: report.kept })
    expect(live('shop')).toBeDefined()
  })

  test("keeps a CRD that holds someone else's object, or that it took over", async () => {
    const { agent, create } = await setUp()
    await create('/apis/apiextensions.k8s.io/v1/customresourcedefinitions', aDefinition('theirs.io'))
    const definitions = (text) => ['empty.io', 'theirs.io', 'used.io'].map((group) => aDefinition(group, text))
    await agent.place('w', 1, definitions('one'), { takeOver: true })
    await agent.place('w', 2, definitions('two'))
    await create('/apis/used.io/v1/namespaces/default/widgets', anObject('used.io/v1', 'Widget', 'default/theirs'))
    expect((await agent.place('w', 3, null)).kept.map(({ message }) => message)).toEqual([
      'it was taken over, and hubless did not create it',
      'it holds Widget default/theirs',
    ])
    expect(agent.writes()).toEqual(['DELETE widgets.empty.io'])
  })

  test.each(['/apis/batch/v1', '/api/v1/namespaces/shop/secrets'])(
    'keeps a Namespace while %s fails',
    async (broken) => {
      const { agent, live } = await setUp()
      await agent.place('w', 1, [aNamespace('shop')])
      agent.intercept(({ path }) => (path.startsWith(broken) ? refusal(503) : undefined))
      expect(await agent.place('w', 2, null)).toMatchObject({
        state: 'removing',
        kept: [{ name: 'shop' }],
        retryInMs: expect.any(Number),
      })
      agent.intercept()
      expect((await agent.pass('w')).state).toBe('removed')
      expect(live('shop')).toBeUndefined()
    },
  )

  test('keeps an operator until its custom objects have gone', async () => {
    const { agent } = await setUp()
    const widget = anObject('x.io/v1', 'Widget', 'default/w', { metadata: { finalizers: ['x.io/clean-up'] } })
    await agent.place('w', 1, [aDefinition('x.io'), aDeployment('default/operator'), widget])
    expect((await agent.place('w', 2, null)).waiting[0]?.message).toContain('x.io/clean-up')
    expect(agent.writes()).toEqual(['DELETE w'])
  })

  test.each(['wanted again', 'released'])('spares an object when its work is %s during the pass', async (event) => {
    const { agent, live } = await setUp()
    await agent.place('w', 1, [a])
    agent.intercept(({ path }) => {
      if (path === `${MAPS}/a`) event === 'released' ? agent.applier.release('w') : agent.want('w', 3, [a])
      return undefined
    })
    expect((await agent.place('w', 2, null)).state).toBe('removing')
    expect(live('a')).toBeDefined()
  })

  test('reports a refused delete, and a 404 for the route does not count as gone', async () => {
    const { agent, live } = await setUp()
    await agent.place('w', 1, [a])
    agent.intercept(({ method }) => (method === 'DELETE' ? { status: 404, body: '404 page not found' } : undefined))
    expect(await agent.place('w', 2, null)).toMatchObject({ state: 'failed', failures: [{ name: 'a' }] })
    agent.intercept()
    await agent.pass('w')
    expect(live('a')).toBeUndefined()
  })
})

test('sums the nodes of every page exactly', async () => {
  const { api, live } = await setUp(251)
  expect(await readResources(api)).toEqual({
    nodes: 251,
    capacity: { cpu: '1004', memory: '4016Gi' },
    allocatable: { cpu: '953800m', memory: '3765Gi' },
  })
  expect(await readClusterUid(api)).toBe(live('kube-system')?.metadata.uid)
})
