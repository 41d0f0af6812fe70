import { randomBytes } from 'node:crypto'
import { expect, test } from 'vitest'
import { SHARDS_AT_ONCE } from '../../../infra/local/shard-turns.ts'
import { decide } from '../../../shared/placements/decide.ts'
import { listPlacements } from '../../../shared/placements/dialect.ts'
import { SHARD_MEMBERS } from '../../../shared/placements/plan.ts'
import { DAY, HOUR, SECOND } from '../../../shared/runtime/clock.ts'
import { queryAll, type Store } from '../../../shared/state/store.ts'
import { DUE_SHARDS } from '../../../shared/state/tasks.ts'
import type { Json } from '../../support/api-client.ts'
import { eventually, startFleet } from '../../support/fleet.ts'
import { aConfigMap, aNamespace, aPlacement, conditionIn, PLACEMENTS } from '../../support/objects.ts'
import { rawAgent } from '../../support/raw-agent.ts'
import { intercepted, skippingClock, testStore } from '../../support/state.ts'
import { annotated } from '../placements/world.ts'

const configMaps = (count: number) => Array.from({ length: count }, (_, at) => aConfigMap('shop', `c${at}`))
const untilIdle = (table: Store, until = 0) =>
  eventually(async () => {
    const pages = await Promise.all(Array.from({ length: DUE_SHARDS }, (_, shard) => table.due(shard, until)))
    expect(pages.flatMap(({ items }) => items)).toEqual([])
  })
const firstWork = (agent: ReturnType<typeof rawAgent>, unlike?: Json) =>
  eventually(async () => {
    const reply = await agent.works({ have: unlike && { [unlike.name]: unlike.revision } })
    expect(reply.works[0].number).not.toBe(unlike?.number)
    return { ...reply.works[0], blobs: reply.blobs, epoch: reply.epoch }
  })

test('one edit among many objects stores and sends one manifest, and an unchanged apply stores nothing', async () => {
  const blobWrites: string[] = []
  const fleet = await startFleet({
    store: intercepted(
      testStore(),
      (operation, { pk = '' }) => operation === 'put' && pk.startsWith('blobs#') && blobWrites.push(pk),
    ),
  })
  const agent = await rawAgent(fleet, 'a').join()
  await fleet.apply(aNamespace('shop'), ...configMaps(1500), aPlacement('shop'))
  const before = await firstWork(agent)
  expect((await fleet.settled('shop', 'Scheduled')).status.selectedResources).toHaveLength(1501)

  blobWrites.length = 0
  await fleet.apply(aConfigMap('shop', 'c8'), aConfigMap('shop', 'c7', { a: '2' }))
  const sent = Object.values((await firstWork(agent, before)).blobs).map((text) => JSON.parse(text as string))
  expect(sent.filter(({ kind }) => kind)).toEqual([aConfigMap('shop', 'c7', { a: '2' })])
  // The manifest, three tree nodes, the work's content and the plan.
  expect([sent.length, blobWrites.length]).toEqual([4, 6])
})

test.each([
  [1, 50],
  [9, 450],
  [100, SECOND],
])('after a decision on %i edits, further ones may be gathered for %i ms at most', async (count, gatherMs) => {
  const fleet = await startFleet({ sweepMs: HOUR })
  await fleet.apply(aNamespace('shop'), ...configMaps(100), aPlacement('shop'))
  await fleet.settled('shop', 'Scheduled', 'False')
  const ws = fleet.hub.open('root')
  const [{ placement }] = listPlacements(ws.dialects, await ws.log.read())
  // Quietly, so that only this test's pass sees them.
  await ws.log.commit({ author: 'test', quiet: true }, (draft) => {
    for (const object of draft.list('configmaps', 'shop').slice(0, count))
      draft.put('configmaps', { ...object, data: { a: 'edited' } })
  })
  expect((await decide(ws, placement.name)).gatherMs).toBe(gatherMs)
})

test('a placement wider than a shard counts every member, and lists them all on read', async () => {
  const fleet = await startFleet()
  const count = SHARD_MEMBERS + 30
  const agents = await Promise.all(Array.from({ length: count }, (_, at) => rawAgent(fleet, `m${at}`).join()))
  await fleet.apply(aNamespace('shop'), aPlacement('shop'))
  // One at a time: hundreds of polls every 20 ms would starve the hub that shares their thread.
  const works: Json[] = []
  for (const agent of agents) works.push(await firstWork(agent))
  await Promise.all(
    agents.map(async (agent, at) => {
      const { name: work, number, epoch } = works[at]
      const failures = at % 10 ? [] : [{ apiVersion: 'v1', kind: 'Namespace', name: 'shop', message: `no from m${at}` }]
      const counts = { objects: 1, applied: 1 - failures.length, ready: 1 - failures.length, failed: failures.length }
      await agent.call('POST', '/v1/reports', {
        reports: [{ work, epoch, number, state: at % 10 ? 'applied' : 'failed', counts, failures }],
      })
    }),
  )
  await eventually(async () =>
    expect((await fleet.placement('shop')).status.clusterCounts).toMatchObject({
      targets: count,
      failed: 29,
      ready: count - 29,
    }),
  )
  const { status } = await fleet.placement('shop')
  expect([new Set(status.targetClusters).size, status.failedPlacements.length]).toEqual([count, 29])
  expect(
    status.failedPlacements.every(({ clusterName, condition }: Json) => condition.message === `no from ${clusterName}`),
  ).toBe(true)
  // A reader is given the present status, which the stored one follows.
  await eventually(async () => {
    const view = await fleet.hub.open('root').log.read()
    const stored = view.get('clusterresourceplacements.fleet.azure.com', '', 'shop') as Json
    expect(stored.status.targetClusters).toHaveLength(20)
  })
})

test('S2: a failed read of the fleet removes nothing, shows in status, and clears', async () => {
  let broken = false
  const store = intercepted(
    testStore(),
    (operation, { pk = '' }) =>
      broken && operation === 'query' && /^(leases|reports)#/.test(pk) && Promise.reject(new Error('throttled')),
  )
  const fleet = await startFleet({ store })
  const members = await Promise.all(['a', 'b', 'c', 'd', 'e'].map((name) => fleet.join(name)))
  await fleet.apply(aNamespace('shop'), aConfigMap('shop', 'c'), aPlacement('shop'))
  await fleet.settled('shop')
  const uids = () => members.map((member) => member.find('ConfigMap', 'c')?.metadata.uid)
  const before = uids()

  broken = true
  await fleet.apply(aConfigMap('shop', 'c', { a: '2' }))
  await eventually(async () =>
    expect(conditionIn(await fleet.placement('shop'), 'Scheduled').message).toContain('throttled'),
  )
  expect(conditionIn(await fleet.placement('shop'), 'Applied').status).toBe('Unknown')
  await eventually(async () =>
    expect((await fleet.must('GET', '/v1/notices')).errors).toEqual(['the members pass is failing: throttled']),
  )

  broken = false
  expect((await fleet.settled('shop')).status.targetClusters).toEqual(['a', 'b', 'c', 'd', 'e'])
  expect(uids()).toEqual(before)
  expect(conditionIn(await fleet.placement('shop'), 'Scheduled').message).not.toContain('throttled')
  await eventually(async () => expect((await fleet.must('GET', '/v1/notices')).errors).toEqual([]))
})

test.each(['outright', 'after the first page'])(
  'S2: a hub whose listing of the fleet fails %s takes no part of it for the whole',
  async (when) => {
    const table = testStore()
    const first = await startFleet({ store: table })
    const names = ['a', 'b', 'c', 'd', 'e']
    const agents = await Promise.all(names.map((name) => rawAgent(first, name).join()))
    await first.apply(aNamespace('shop'), aPlacement('shop'))
    const before = await Promise.all(agents.map((agent) => firstWork(agent)))
    await first.stop()

    // A hub that has just started lists every object, members included. Here it gets them one to a page.
    let broken = true
    const query: Store['query'] = async (wanted) => {
      if (!wanted.pk.startsWith('objects#')) return table.query(wanted)
      if (broken && (when === 'outright' || wanted.after)) throw new Error('throttled')
      return table.query({ ...wanted, limit: 1 })
    }
    const options = { store: { ...table, query }, encryptionKey: first.encryptionKey }
    await expect(startFleet(options)).rejects.toThrow('throttled')

    broken = false
    const fleet = await startFleet(options)
    expect((await fleet.settled('shop', 'Scheduled')).status.targetClusters).toEqual(names)
    for (const [at, { credential }] of agents.entries()) {
      const { works } = (await fleet.call('POST', '/v1/works', {}, credential)).body
      expect(works).toMatchObject([{ state: 'present', number: before[at].number }])
    }
  },
)

test.each(Array.from({ length: 15 }, (_, at) => 2 * at + 1))(
  'a hub that dies %i writes after an edit finishes it on restart, with its queues lost',
  async (writes) => {
    const table = testStore()
    const encryptionKey = randomBytes(32)
    let left = Infinity
    const dying = intercepted(
      table,
      (operation) => ['put', 'update', 'delete'].includes(operation) && --left < 0 && Promise.reject(new Error('dead')),
    )
    const first = await startFleet({ store: dying, encryptionKey })
    const agent = await rawAgent(first, 'a').join()
    await first.apply(aNamespace('shop'), aConfigMap('shop', 'c'), aPlacement('shop'))
    const before = await firstWork(agent)
    await untilIdle(table)
    const { sequence } = await agent.works()

    left = writes
    await first.apply(aConfigMap('shop', 'c', { a: '2' }))
    await new Promise((resolve) => setTimeout(resolve, 50))
    left = 0
    await first.stop()

    const second = await startFleet({ store: table, encryptionKey })
    await eventually(async () => {
      const { body } = await second.call(
        'POST',
        '/v1/works',
        { have: { [before.name]: before.revision } },
        agent.credential,
      )
      expect(Object.values(body.blobs).join()).toContain('"a":"2"')
      expect(body.sequence).toBeGreaterThan(sequence)
    })
  },
)

test('after days, a hub keeps what is in use and has dropped the rest', async () => {
  const clock = skippingClock()
  const [table, encryptionKey] = [testStore(), randomBytes(32)]
  const partitions = new Set<string>()
  const fleet = await startFleet({
    clock,
    encryptionKey,
    store: intercepted(table, (_, { pk }) => pk && partitions.add(pk)),
    credentialSeconds: 1e7,
  })
  const member = await fleet.join('a', { ports: { clock } })
  const big = aConfigMap('shop', 'big', { a: randomBytes(600_000).toString('base64') })
  const shop = annotated(aPlacement('shop'), { 'revision-history': '1' })
  await fleet.apply(aNamespace('shop'), big, shop, aNamespace('brief'), aPlacement('brief'))
  await fleet.settled('brief')
  await fleet.must('DELETE', `${PLACEMENTS}/brief`)
  for (const a of ['1', '2', '3']) await fleet.apply(aConfigMap('shop', 'c', { a })).then(() => fleet.settled('shop'))
  await eventually(async () => expect((await fleet.call('GET', `${PLACEMENTS}/brief`)).status).toBe(404))
  const itemsOf = async (kind: string) =>
    (await Promise.all([...partitions].filter((pk) => pk.startsWith(kind)).map((pk) => queryAll(table, { pk })))).flat()
  const counts = async () =>
    Object.fromEntries(
      await Promise.all(
        ['works', 'reports', 'shards', 'decisions'].map(async (kind) => [kind, (await itemsOf(kind)).length]),
      ),
    )
  const blobsBefore = (await itemsOf('blobs')).length

  await member.stop()
  // No pass may be under way at a skip: for it, a day would go by between two of its writes.
  for (let day = 0; day < 4; day++) {
    await untilIdle(table)
    clock.skip(DAY + HOUR)
    await fleet.sweep()
    await untilIdle(table, clock.now())
  }
  expect(await counts()).toEqual({ works: 1, reports: 1, shards: 1, decisions: 1 })
  expect((await itemsOf('log')).length).toBeLessThan(3)
  expect((await itemsOf('blobs')).length).toBeLessThan(blobsBefore / 2)
  expect((await fleet.must('GET', '/apis/hubless.dev/v1alpha1/jointokens')).items).toEqual([])
  await fleet.stop()

  const cold = await startFleet({ clock, store: table, encryptionKey })
  const newcomer = await cold.join('b', { ports: { clock } })
  await eventually(() =>
    expect([newcomer.find('ConfigMap', 'big')?.data, newcomer.find('ConfigMap', 'c')?.data]).toEqual([
      big.data,
      { a: '3' },
    ]),
  )
})

test('right after an edit no reader sees Applied, however far behind the hub is', async () => {
  let stalled = Promise.resolve()
  let resume = () => {}
  const fleet = await startFleet({
    store: intercepted(
      testStore(),
      (operation, { pk = '' }) => operation === 'update' && pk.startsWith('task#') && stalled,
    ),
  })
  await fleet.join('a')
  await fleet.apply(aNamespace('shop'), aConfigMap('shop', 'c'), aPlacement('shop'))
  await fleet.settled('shop')

  stalled = new Promise((resolve) => {
    resume = resolve
  })
  await fleet.apply(aConfigMap('shop', 'c', { a: '2' }))
  const [object, list] = [await fleet.placement('shop'), await fleet.must('GET', '/v1/placements')]
  resume()
  expect([conditionIn(object, 'Applied').status, list.items[0].applied.status]).toEqual(['Unknown', 'Unknown'])
  await fleet.settled('shop')
})

test('shards beyond those that are written at once wait their turn, and then every member has its work', async () => {
  const order: string[] = []
  const fleet = await startFleet({
    store: intercepted(testStore(), (operation, item) => {
      if (operation === 'put' && item.pk?.startsWith('works#')) order.push((item as Json).shard)
    }),
  })
  const count = (SHARDS_AT_ONCE + 1) * SHARD_MEMBERS
  for (let at = 0; at < count; at += 64)
    await Promise.all(Array.from({ length: 64 }, (_, more) => rawAgent(fleet, `m${at + more}`).join()))
  await fleet.apply(aNamespace('shop'), aPlacement('shop'))
  await eventually(() => expect(order).toHaveLength(count))

  const lastToStart = [...new Set(order)].at(-1) as string
  const firstToEnd = Math.min(...[...new Set(order)].map((shard) => order.lastIndexOf(shard)))
  expect(order.indexOf(lastToStart)).toBeGreaterThan(firstToEnd)
})
