import { expect, test } from 'vitest'
import { SECOND } from '../../../shared/runtime/clock.ts'
import type { Json } from '../../support/api-client.ts'
import { app, configMap, type Exchange, never, PERIOD, placed, unavailable } from './world.ts'

const SETTINGS = '/api/v1/namespaces/shop/configmaps/settings'

const manifestsIn = (exchanges: Exchange[]) =>
  exchanges.flatMap(({ reply }) => Object.values<string>(reply?.blobs ?? {})).filter((blob) => JSON.parse(blob).kind)

const rewrite = async (response: Promise<Response>, change: (reply: Json) => unknown) =>
  Response.json(change(await (await response).json()))

const withoutBlobs = (response: Promise<Response>) => rewrite(response, (reply) => ({ ...reply, blobs: {} }))

test('one edit among many objects arrives at once, as one manifest of one work', async () => {
  const { world, edge } = await placed(['shop', 'blog'])
  await world.apply(Array.from({ length: 300 }, (_, at) => configMap('shop', `page-${at}`, 'text')))
  await world.until(async () => expect(edge.sent('/v1/reports').at(-1)?.body.reports[0].counts.applied).toBe(302))
  edge.exchanges = []
  edge.writes = []

  await world.apply(app('shop', 'v2'))
  await world.atOnce(() => expect(edge.valueOf('shop')).toBe('v2'))
  expect(edge.sent('/v1/works').map(({ body }) => body.names)).toEqual([[expect.stringContaining('shop')]])
  expect(manifestsIn(edge.exchanges)).toHaveLength(1)
  expect(edge.writes.filter(({ path }) => path.includes('/shop/'))).toHaveLength(1)
})

test('an idle agent sends only heartbeats and polls, and puts back what is lost', async () => {
  const { world, edge } = await placed(['shop'])
  await world.pass(6 * PERIOD)
  expect(new Set(edge.exchanges.map(({ path }) => path))).toEqual(new Set(['/v1/heartbeat', '/v1/doorbell']))
  expect(edge.writes).toEqual([])
  await edge.cluster.api({ method: 'DELETE', path: SETTINGS })
  await world.pass(PERIOD + SECOND)
  expect(edge.valueOf('shop')).toBe('v1')
})

test.each([
  { name: 'blocked', answer: never },
  { name: 'failing', answer: unavailable },
  { name: 'not waiting', answer: async () => Response.json({ rings: [] }) },
])('a doorbell that is $name only makes it slower', async ({ answer }) => {
  const { world, edge } = await placed(['shop'])
  edge.hubFault = ({ path }, pass) => (path === '/v1/doorbell' ? answer() : pass())
  await world.pass(3 * PERIOD)
  await world.apply(app('shop', 'v2'))
  await world.pass(PERIOD + SECOND)
  expect(edge.valueOf('shop')).toBe('v2')
  expect(edge.sent('/v1/doorbell').length).toBeLessThan(15)
  expect(await edge.health()).toBe('Healthy')
})

test.each([
  { protocol: 'pigeon', url: '/v1/doorbell' },
  { protocol: 'hub', url: 'https://elsewhere.invalid/v1/doorbell' },
])('does not poll a doorbell at $protocol $url', async (doorbell) => {
  const { world, edge } = await placed(['shop'])
  edge.hubFault = ({ path }, pass) =>
    path === '/v1/heartbeat' ? rewrite(pass(), (reply) => ({ ...reply, doorbell })) : pass()
  await world.pass(PERIOD + SECOND)
  edge.exchanges = []
  await world.apply(app('shop', 'v2'))
  await world.until(() => expect(edge.valueOf('shop')).toBe('v2'))
  expect(edge.sent('/v1/doorbell')).toEqual([])
})

test.each(['outright', 'after the first page'])('S2: a listing that fails %s removes nothing', async (when) => {
  const { world, edge } = await placed(['blog', 'shop'])
  await edge.stop()
  let failing = true
  edge.hubFault = ({ path, body }, pass) => {
    if (path !== '/v1/works') return pass()
    if (failing && (when === 'outright' || body.after)) return unavailable()
    if (body.after) return pass()
    return rewrite(pass(), (reply) => ({ ...reply, works: reply.works.slice(0, 1), next: reply.works[0].name }))
  }
  await edge.start(edge.token)
  await world.pass(3 * PERIOD)
  expect((await edge.overview()).health).toMatchObject({
    reason: 'SyncFailed',
    message: expect.stringContaining('store is down'),
  })

  failing = false
  await world.until(async () => expect(await edge.health()).toBe('Healthy'))
  expect(edge.sent('/v1/reports').flatMap(({ body }) => body.reports)).toHaveLength(2)
  expect(edge.writes).toEqual([])
})

test('an empty listing removes nothing', async () => {
  const { world, edge } = await placed(['shop'])
  edge.hubFault = ({ path }, pass) =>
    path === '/v1/works' ? rewrite(pass(), (reply) => ({ ...reply, works: [] })) : pass()
  await world.apply(app('shop', 'v2'))
  await world.pass(3 * PERIOD)
  expect(edge.sent('/v1/works').map(({ body }) => body.names?.length)).toEqual([1, undefined])
  expect(edge.writes).toEqual([])
})

test('a work whose blobs cannot be fetched is not applied in part, and delays no other', async () => {
  const { world, edge } = await placed(['blog', 'shop'])
  edge.hubFault = ({ path, body }, pass) => {
    if (path === '/v1/works') return withoutBlobs(pass())
    const asksForManifests = path === '/v1/blobs' && body.work.includes('shop') && body.hashes[0] !== body.revision
    return asksForManifests ? unavailable() : pass()
  }
  await world.apply(app('shop', 'v2'))
  await world.until(async () => expect(await edge.health()).toBe('SyncFailed'))
  await world.apply(app('blog', 'v2'))
  await world.atOnce(() => expect(edge.valueOf('blog')).toBe('v2'))
  expect(edge.writes.filter(({ path }) => path.includes('/shop'))).toEqual([])

  edge.hubFault = undefined
  await world.until(async () => expect([edge.valueOf('shop'), await edge.health()]).toEqual(['v2', 'Healthy']))
})

test('after a start, nothing is pruned that an unfetched work wants', async () => {
  const { world, edge } = await placed(['shop'])
  const { uid } = edge.settings('shop').metadata
  await edge.stop()
  await world.apply([{ ...app('shop')[2], metadata: { name: 'successor' } }])
  await world.unplace('shop')
  await world.pass(SECOND)
  edge.hubFault = ({ path }, pass) => {
    if (path === '/v1/works') return withoutBlobs(pass())
    return path === '/v1/blobs' ? unavailable() : pass()
  }
  await edge.start(edge.token)
  await world.pass(2 * PERIOD)
  edge.hubFault = undefined
  await world.until(async () => expect(await world.placement('shop')).toBeUndefined())
  expect(edge.settings('shop').metadata.uid).toBe(uid)
})

test('a slow pass delays no other work and no heartbeat, and edits meanwhile become one pass', async () => {
  const { world, edge } = await placed(['blog', 'shop'])
  edge.memberFault = async (request, pass) => {
    if (request.method === 'PATCH' && request.path.startsWith(SETTINGS)) await world.clock.sleep(2.5 * PERIOD)
    return pass(request)
  }
  for (const value of ['v2', 'v3', 'v4']) {
    await world.apply(app('shop', value))
    await world.pass(SECOND)
  }
  await world.apply(app('blog', 'v2'))
  await world.atOnce(() => expect(edge.valueOf('blog')).toBe('v2'))
  await world.pass(2 * PERIOD)
  expect(edge.sent('/v1/heartbeat').length).toBeGreaterThanOrEqual(2)
  await world.until(() => expect(edge.valueOf('shop')).toBe('v4'))
  const sent = edge.writes.filter(({ path }) => path.startsWith(SETTINGS)).map(({ body }: Json) => body.data.value)
  expect(sent).toEqual(['v2', 'v4'])
})

test('reports are retried until stored, and one that is refused holds up no other', async () => {
  const { world, edge } = await placed(['blog', 'shop'])
  edge.hubFault = ({ path }, pass) => (path === '/v1/reports' ? unavailable() : pass())
  await world.apply([...app('blog', 'v2'), ...app('shop', 'v2')])
  await world.until(async () => expect(await edge.health()).toBe('SyncFailed'))

  edge.hubFault = async ({ path, body }, pass) =>
    path === '/v1/reports' && JSON.stringify(body).includes('blog') ? Response.json({}, { status: 422 }) : pass()
  await world.until(() => expect(edge.sent('/v1/reports').filter(({ reply }) => reply)).toHaveLength(1))

  edge.hubFault = undefined
  await world.until(async () => expect((await world.placement('blog')).counts.ready).toBe(1))
  expect(await edge.health()).toBe('Healthy')
})
