import { expect, test, vi } from 'vitest'
import { applyFunction } from '../../../functions/apply.ts'
import { applyMessages } from '../../../shared/members/doorbell.ts'
import type { Lease } from '../../../shared/members/lease.ts'
import { takeTurn } from '../../../shared/push/turn.ts'
import { MINUTE, SECOND } from '../../../shared/runtime/clock.ts'
import type { Query } from '../../../shared/state/store.ts'
import { aDeployment, aNamespace, aPlacement, PLACEMENTS } from '../../support/objects.ts'
import { app, configMap, never, PERIOD, refused } from '../agent/world.ts'
import { aPod } from '../liqo/world.ts'
import { pushed, startPushWorld } from './world.ts'

const range = (length: number) => [...Array(length).keys()]
const edit = (value: string) => [configMap('shop', 'settings', value)]
const ofWorkloads = (request: object) => !JSON.stringify(request).includes('hubless-system')

test('an edit arrives with no sweep, as one apply; what is deleted on the member returns at the next probe', async () => {
  const { world, edge } = await pushed(['shop', 'blog'])
  await world.apply(edit('v2'))
  await world.soon(() => expect(edge.valueOf('shop')).toBe('v2'))
  expect(edge.writes.filter(ofWorkloads)).toHaveLength(1)

  await edge.cluster.api({ method: 'DELETE', path: '/api/v1/namespaces/blog/configmaps/settings' })
  await world.pass(2 * PERIOD)
  expect(edge.valueOf('blog')).toBe('v1')
  await world.unplace('shop')
  await world.until(() => expect([edge.valueOf('shop'), edge.valueOf('blog')]).toEqual([undefined, 'v1']))
})

test('a probe that finds nothing new writes only the lease; one that finds a workload unready says so', async () => {
  const { world, edge } = await pushed(['shop'])
  await world.apply([aDeployment('shop', 'web')])
  await world.pass(2 * PERIOD)
  const { store } = world.hub()
  const [put, update] = [vi.spyOn(store, 'put'), vi.spyOn(store, 'update')]
  edge.writes = []
  await world.pass(3 * PERIOD)
  expect([put.mock.calls, edge.writes]).toEqual([[], []])
  const written = update.mock.calls.map(([{ pk }]) => pk.split('#')[0])
  // `hub` is the sweep's own.
  expect(written.filter((kind) => kind !== 'hub')).toEqual(Array(6).fill('leases'))

  Object.assign(edge.cluster.objects().find(({ kind }) => kind === 'Deployment') ?? {}, { status: {} })
  await world.pass(2 * PERIOD)
  expect((await world.placement('shop')).counts).toMatchObject({ applied: 1, ready: 0 })
})

test('a member with over 2,000 pods reports no available resources', async () => {
  const world = await startPushWorld()
  const resourcesWith = async (pods: number) => {
    const member = world.member(`with-${pods}`)
    for (const at of range(pods)) {
      const body = aPod('default', `pod-${at}`, '1m')
      await member.cluster.api({ method: 'POST', path: '/api/v1/namespaces/default/pods', body })
    }
    await member.join()
    await world.until(async () => expect((await member.overview()).resources).toHaveProperty('allocatable'))
    return (await member.overview()).resources
  }
  expect(await resourcesWith(2000)).toMatchObject({ allocatable: { cpu: '7600m' }, available: { cpu: '5600m' } })
  expect(await resourcesWith(2001)).not.toHaveProperty('available')
})

test('a work too large for a turn is applied, checked and removed over several, with no sweep', async () => {
  const { world, edge } = await pushed([], { sweepMs: 1000 * MINUTE })
  // Few objects of a kind share a namespace, so each takes a request of its own to read back.
  const names = range(60).map((at) => `team-${at}`)
  const maps = names.flatMap((name) => ['a', 'b', 'bad'].map((each) => configMap(name, each, 'v1')))
  let rejecting = true
  edge.memberFault = async (request, pass) => {
    if (request.path.includes('/configmaps/') && ofWorkloads(request)) await world.clock.sleep(4 * SECOND)
    const rejected = rejecting && request.method === 'PATCH' && request.path.includes('/bad?')
    return rejected ? { status: 422, body: { message: 'no' } } : pass(request)
  }
  const selector = { group: '', version: 'v1', kind: 'Namespace', labelSelector: { matchLabels: { team: 'yes' } } }
  const namespaces = names.map((name) => aNamespace(name, { team: 'yes' }))
  const held = () => edge.cluster.objects().filter(({ metadata }) => metadata.namespace?.startsWith('team-'))
  const turns = async () => Number((await edge.lease())?.turns)

  await world.apply([...namespaces, ...maps, aPlacement('teams', undefined, [selector])])
  await world.untilCounts('teams', { failed: 1 })
  expect(await turns()).toBeGreaterThan(4)
  expect([held().length, edge.writes.filter(ofWorkloads).length]).toEqual([120, 240])

  rejecting = false
  await world.apply([configMap('team-0', 'a', 'v2')])
  await world.untilCounts('teams', { ready: 1 })
  expect(held()).toHaveLength(180)

  const before = await turns()
  await world.unplace('teams')
  await world.until(async () => expect(await world.placement('teams')).toBeUndefined())
  expect(held()).toEqual([])
  expect(await turns()).toBeGreaterThan(before + 4)
})

test('revoking a member ends the turn under way', async () => {
  const { world, edge } = await pushed(['shop'])
  edge.memberFault = async (request, pass) => world.clock.sleep(SECOND).then(() => pass(request))
  await world.apply(range(200).map((at) => configMap('shop', `map-${at}`, 'v1')))
  await world.until(() => expect(edge.writes.filter(ofWorkloads)).not.toEqual([]))
  await edge.act('revoke')
  await world.pass(2 * SECOND)
  edge.writes = []
  await world.pass(MINUTE)
  expect(edge.writes).toEqual([])
})

test('a lost message is made up for by the next sweep, long before the next probe', async () => {
  const world = await startPushWorld()
  const edge = world.member('edge')
  await edge.join({ heartbeatSeconds: 600 })
  vi.spyOn(world.hub().hub.applyQueue, 'send').mockResolvedValueOnce()
  await world.apply(app('shop'))
  await world.pass(PERIOD / 2)
  expect(edge.valueOf('shop')).toBeUndefined()
  await world.pass(PERIOD)
  expect(edge.valueOf('shop')).toBe('v1')
})

test('ten messages for one member make one turn', async () => {
  const { world, edge } = await pushed(['shop'])
  const dials = edge.dials()
  await world.hub().hub.applyQueue.send(Array(10).fill(applyMessages('root', (await edge.lease()) as Lease)[0]))
  await world.pass(SECOND)
  expect(edge.dials()).toBe(dials + 1)
})

test('a report that was stored by a turn that then died is not left standing', async () => {
  const { world, edge } = await pushed(['shop'])
  await world.apply([aDeployment('shop', 'web')])
  await world.pass(2 * PERIOD)
  const web = edge.cluster.objects().find(({ kind }) => kind === 'Deployment') ?? { status: {} }
  const { status } = web
  const { store } = world.hub()
  const { update } = store
  const dying = vi
    .spyOn(store, 'update')
    .mockImplementation((key, change) =>
      key.pk.startsWith('push#') || change.set?.turns ? Promise.reject(new Error('died')) : update(key, change),
    )
  web.status = {}
  await world.untilCounts('shop', { ready: 0 })
  web.status = status
  await world.pass(PERIOD)
  dying.mockRestore()
  await world.untilCounts('shop', { ready: 1 })
})

test.each([1, 60])(
  'with a period of %i s and sweeps at the ends of their minutes it is never Silent, but is once probes stop',
  async (heartbeatSeconds) => {
    const world = await startPushWorld({ sweepMs: MINUTE })
    const { sleep } = world.clock
    let sweeps = 0
    world.clock.sleep = (ms, signal) => sleep(ms === MINUTE ? (sweeps++ % 2 ? SECOND : 119 * SECOND) : ms, signal)
    const edge = world.member('edge')
    await edge.join({ heartbeatSeconds })
    for (const _ of range(100)) {
      await world.pass(5 * SECOND)
      expect(await edge.health()).toBe('Healthy')
    }
    expect(sweeps).toBeGreaterThan(6)

    const lost = vi.spyOn(world.hub().hub.applyQueue, 'send').mockResolvedValue()
    await world.pass(6 * MINUTE)
    expect(await edge.health()).toBe('Silent')
    lost.mockRestore()
    await edge.untilHealth('Healthy')
  },
)

test('an unreachable member shows the cause, is tried ever less often, and catches up when it is back', async () => {
  const { world, edge } = await pushed(['shop'], { sweepMs: SECOND })
  edge.memberFault = refused
  await world.untilCounts('shop', { unknown: 1, applied: 0 })
  await world.pass(2 * MINUTE)
  const dials = edge.dials()
  for (const at of range(20)) {
    await world.apply(edit(`v${at}`))
    await world.pass(5 * SECOND)
    expect((await edge.overview()).health).toMatchObject({ status: 'False', message: expect.stringMatching(/refused/) })
  }
  expect(edge.dials() - dials).toBeLessThanOrEqual(4)
  edge.memberFault = undefined
  await world.untilCounts('shop', { ready: 1 })
  expect([edge.valueOf('shop'), await edge.health()]).toEqual(['v19', 'Healthy'])
})

test('100 members that never answer delay no other, and then share three messages', async () => {
  const { world, edge } = await pushed([])
  const pull = await world.member('pull').start()
  const hanging = range(100).map((at) => world.member(`hang-${at}`))
  for (const each of hanging) await each.register()
  await world.pass(SECOND)
  for (const each of hanging) each.memberFault = never

  // None of them has timed out yet.
  for (const value of ['v1', 'v2']) {
    await world.apply(app('shop', value))
    await world.soon(() => expect([edge.valueOf('shop'), pull.valueOf('shop')]).toEqual([value, value]))
  }
  await world.untilCounts('shop', { ready: 2, unknown: 100 })

  const send = vi.spyOn(world.hub().hub.applyQueue, 'send')
  await world.apply(edit('v3'))
  await world.pass(2 * PERIOD)
  const groups = new Set(send.mock.calls.flatMap(([messages]) => messages.map(({ group }) => group)))
  expect(groups.size).toBe(2 + 3)
})

test("a pull member's ring opens no store, and a fleet without push members queues nothing in a sweep", async () => {
  const world = await startPushWorld()
  const pull = world.member('pull')
  await pull.start()
  const [message] = applyMessages('root', (await pull.lease()) as Lease, 'shop')
  const [ring, pusher] = [vi.fn(), vi.fn()]
  await applyFunction({ doorbell: { ring, addressFor: vi.fn() } }, pusher)(String(message?.body))
  expect([ring.mock.calls.length, pusher.mock.calls.length]).toEqual([1, 0])

  const send = vi.spyOn(world.hub().hub.applyQueue, 'send')
  await world.pass(3 * PERIOD)
  expect(send).not.toHaveBeenCalled()
})

test('a turn that has stalled does not bring back what a later one has removed', async () => {
  const { world, edge } = await pushed(['shop'])
  const ws = world.hub().hub.open('root')
  let resume = () => {}
  const resumed = new Promise<void>((resolve) => {
    resume = resolve
  })
  // It reads a version of the work that the member has not seen, and then hears nothing more from the store.
  async function query(asked: Query) {
    const { items } = await ws.store.query(asked)
    return { items: items.map((work) => ({ ...work, number: Number(work.number) + 1 })) }
  }
  const blobs = { ...ws.blobs, read: (address: string) => resumed.then(() => ws.blobs.read(address)) }
  const stalled = { ...ws, blobs, store: { ...ws.store, query, get: never }, sweepMs: MINUTE }
  const reached = {
    lease: await edge.lease(),
    record: { notes: async () => [] },
    line: { request: edge.api, close() {} },
  }
  void takeTurn(stalled as never, reached as never)
  await world.pass(100)

  await world.admin('DELETE', `${PLACEMENTS}/shop`)
  const placed = () => edge.cluster.objects().filter(({ metadata }) => metadata.namespace === 'shop')
  await world.until(() => expect(placed()).toEqual([]))
  await world.pass(SECOND)
  resume()
  await world.pass(5 * SECOND)
  expect(placed()).toEqual([])
})
