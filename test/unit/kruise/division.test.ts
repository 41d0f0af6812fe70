import { expect, test } from 'vitest'
import { SECOND } from '../../../shared/runtime/clock.ts'
import { aCloneSetSpec, aFederatedCloneSet, FEDERATED, weights } from '../../support/kruise.ts'
import { aNamespace, aPlacement, conditionIn } from '../../support/objects.ts'
import { startKruiseWorld } from './world.ts'

const condition = (status, type) => conditionIn({ status }, type)
const clusters = weights({ a: 1, b: 2, c: 2 })

test('members get their shares as CloneSets, follow a scaling, and lose them with the object', async () => {
  const world = await startKruiseWorld()
  const [a] = [await world.join('a'), await world.join('b'), await world.join('c', { push: true })]
  await world.place({ clusters, cloneSetSpec: { ...aCloneSetSpec(), replicas: 1 } })
  await world.untilShares({ a: 2, b: 4, c: 4 })
  expect(a.cloneSet().spec).toEqual({ ...aCloneSetSpec(), replicas: 2 })
  const status = await world.status()
  expect(status).toMatchObject({ replicas: 10, unplacedReplicas: 0, clusterCount: 3 })
  expect(status.clusters.map((each) => `${each.name} ${each.readyReplicas}/${each.replicas}`)).toEqual([
    'a 2/2',
    'b 4/4',
    'c 4/4',
  ])
  await world.until(async () => expect(condition(await world.status(), 'Ready').status).toBe('True'))

  const scale = await world.admin('PATCH', `${FEDERATED}/web/scale`, { spec: { replicas: 15 } })
  expect(scale.status.selector).toBe('app=web')
  expect(condition(await world.status(), 'Ready').status).not.toBe('True')
  await world.untilShares({ a: 3, b: 6, c: 6 }, 15)

  await world.edit({ spec: { cloneSetSpec: aCloneSetSpec('web:2') } })
  expect(condition(await world.status(), 'Ready').status).not.toBe('True')
  await world.until(async () => expect(condition(await world.status(), 'Ready').status).toBe('True'))
  expect(a.cloneSet().spec).toEqual({ ...aCloneSetSpec('web:2'), replicas: 3 })

  await world.admin('DELETE', `${FEDERATED}/web`)
  await world.until(async () => expect((await world.hub().call('GET', `${FEDERATED}/web`)).status).toBe(404))
  expect(world.shares()).toEqual({})
})

test('bounds hold, and the status counts the replicas that fit nowhere', async () => {
  const world = await startKruiseWorld()
  for (const name of ['a', 'b', 'c']) await world.join(name)
  await world.place({ clusters: { a: { minReplicas: 3 }, b: { weight: 1, maxReplicas: 4 } } })
  await world.untilShares({ a: 3, b: 4, c: 0 }, 7)
  const status = await world.status()
  expect(status.unplacedReplicas).toBe(3)
  for (const type of ['Scheduled', 'Available', 'Ready']) expect(condition(status, type).status, type).toBe('False')
})

test('running replicas move only with rebalance, and then without a dip', async () => {
  const world = await startKruiseWorld()
  await world.join('a')
  await world.place()
  await world.untilShares({ a: 10 })
  const leastReady = world.watchReady()
  await world.join('b')
  await world.untilShares({ a: 10, b: 0 })
  await world.edit({ spec: { clusters: weights({ a: 1, b: 4 }) } })
  await world.pass(15 * SECOND)
  expect(world.shares()).toEqual({ a: 10, b: 0 })
  await world.edit({ spec: { rebalance: true } })
  await world.untilShares({ a: 2, b: 8 })
  expect(leastReady()).toBe(10)
})

test.each([
  { rebalance: true, after: { a: 2, b: 4, c: 4 } },
  { rebalance: false, after: { a: 0, b: 5, c: 5 } },
])(
  'a silent member loses its share, and its return causes no dip (rebalance: $rebalance)',
  async ({ rebalance, after }) => {
    const world = await startKruiseWorld()
    const [a] = [await world.join('a'), await world.join('b'), await world.join('c')]
    await world.place({ clusters, rebalance })
    await world.untilShares({ a: 2, b: 4, c: 4 })
    const leastReady = world.watchReady()
    await a.stop()
    await world.untilShares({ a: 2, b: 5, c: 5 })
    await world.until(async () =>
      expect((await world.status()).clusters[0]).toMatchObject({ name: 'a', readyReplicas: 0, state: 'Unknown' }),
    )
    await a.start(a.token)
    await world.untilShares(after)
    await world.pass(15 * SECOND)
    expect(world.shares()).toEqual(after)
    expect(leastReady()).toBe(10)
  },
)

test.each([{ push: false }, { push: true }])(
  'unschedulable replicas overflow and come back (push: $push)',
  async ({ push }) => {
    const world = await startKruiseWorld()
    const [a] = [await world.join('a', { push }), await world.join('b')]
    a.controller.room = 2
    await world.place({ rebalance: true })
    await world.untilShares({ a: 5, b: 5 }, 7)
    await world.pass(30 * SECOND)
    expect(world.shares()).toEqual({ a: 5, b: 5 })
    await world.untilShares({ a: 5, b: 8 })
    expect(condition(await world.status(), 'Available').status).toBe('True')
    const leastReady = world.watchReady()
    a.controller.room = Infinity
    await world.untilShares({ a: 5, b: 5 })
    expect(leastReady()).toBe(10)
  },
)

test('without rebalance, unschedulable replicas move for good', async () => {
  const world = await startKruiseWorld()
  const [a] = [await world.join('a'), await world.join('b')]
  a.controller.room = 2
  await world.place()
  await world.untilShares({ a: 2, b: 8 })
  await world.pass(15 * SECOND)
  expect(world.shares()).toEqual({ a: 2, b: 8 })
})

test.each([{ push: false }, { push: true }])(
  'a member is passed over only while it surely lacks the CRD (push: $push)',
  async ({ push }) => {
    const world = await startKruiseWorld()
    const [bare] = [await world.join('bare', { crd: false, push }), await world.join('b')]
    await world.place({ rebalance: true })
    await world.untilShares({ b: 10 })
    const why = await world.admin(
      'GET',
      '/v1/explanations/federatedclonesets.federation.kruise.io/shop/web?cluster=bare',
    )
    expect(why.items).toMatchObject([{ picked: false, reason: expect.stringContaining('CloneSet') }])

    await bare.installKruise()
    await world.untilShares({ bare: 5, b: 5 })
    const { memberFault } = bare
    bare.memberFault = async (request, pass) =>
      request.path === '/apis' ? { status: 404, body: '' } : memberFault(request, pass)
    if (!push) await bare.stop().then(() => bare.start(bare.token))
    await world.pass(25 * SECOND)
    expect(world.shares()).toEqual({ bare: 5, b: 5 })

    bare.memberFault = memberFault
    await bare.removeKruise()
    await world.untilShares({ b: 10 })
    await world.until(async () => expect((await world.status()).clusters).toMatchObject([{ name: 'b' }]))
  },
)

test('the annotation narrows the members, and an edit of it alone moves the replicas', async () => {
  const world = await startKruiseWorld()
  for (const env of ['prod', 'dev']) await world.join(env, { labels: { env } })
  const selecting = (env) => ({ annotations: { 'hubless.dev/cluster-selector': `env in (${env})` } })
  await world.place({ intersectWithClusterSelector: true }, selecting('prod'))
  await world.untilShares({ prod: 10 })
  const leastReady = world.watchReady()
  await world.edit({ metadata: selecting('typo') })
  await world.pass(10 * SECOND)
  expect(condition(await world.status(), 'Scheduled').status).toBe('False')
  await world.edit({ metadata: selecting('dev') })
  await world.untilShares({ dev: 10 })
  expect(leastReady()).toBe(10)
})

test('without cloneSetSpec nothing is placed and nothing is removed', async () => {
  const world = await startKruiseWorld()
  const a = await world.join('a')
  const untilExplained = () =>
    world.until(async () => {
      const message = expect.stringContaining('spec.cloneSetSpec is not set')
      expect(condition(await world.status(), 'Ready')).toMatchObject({ status: 'False', message })
    })
  await world.place({ cloneSetSpec: undefined })
  await untilExplained()
  expect(world.shares()).toEqual({})

  await world.place()
  await world.untilShares({ a: 10 })
  const before = a.cloneSet()
  await world.edit({ spec: { cloneSetSpec: null, totalReplicas: 3 } })
  await untilExplained()
  await world.pass(10 * SECOND)
  expect(a.cloneSet()).toEqual(before)

  await world.admin('DELETE', `${FEDERATED}/web`)
  await world.until(() => expect(world.shares()).toEqual({}))
})

test('a placement of its namespace does not carry it, and the two agree on the Namespace', async () => {
  const world = await startKruiseWorld()
  const a = await world.join('a')
  await world.apply([aNamespace('shop', { team: 'web' }), aPlacement('shop')])
  await world.untilCounts('shop', { ready: 1 })
  await world.apply([aFederatedCloneSet()])
  await world.untilShares({ a: 10 })
  await world.pass(12 * SECOND)
  expect(await world.placement('shop')).toMatchObject({ counts: { ready: 1, failed: 0 } })
  const named = (name) => a.cluster.objects().filter(({ metadata }) => metadata.name === name)
  expect(named('shop')).toMatchObject([{ metadata: { labels: { team: 'web' } } }])
  expect(named('web')).toMatchObject([{ kind: 'CloneSet' }])
})
