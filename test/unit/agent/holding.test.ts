import { expect, test } from 'vitest'
import { memoryCluster } from '../../../clients/cli/demo/memory-cluster.ts'
import { SECOND } from '../../../shared/runtime/clock.ts'
import { systemRandom } from '../../../shared/runtime/random.ts'
import { app, never, PERIOD, placed, refused } from './world.ts'

const loseSettings = { method: 'DELETE', path: '/api/v1/namespaces/shop/configmaps/settings' } as const

test('an empty hub in place of the old one changes nothing until an admin accepts it', async () => {
  const { world, edge } = await placed(['blog', 'shop'])
  await world.replaceHub()
  await world.pass(3 * PERIOD)
  expect(edge.errors).toHaveLength(1)
  expect(edge.writes).toEqual([])

  await edge.stop()
  await world.apply(app('shop', 'new'))
  edge.exchanges = []
  await edge.start()
  expect(edge.sent('/v1/heartbeat')[0].body.problem.reason).toBe('Held')
  edge.writes = []
  await world.pass(3 * PERIOD)
  expect(await edge.health()).toBe('Held')
  expect(edge.writes).toEqual([])

  await world.admin('POST', '/v1/members/edge/accept')
  await world.soon(async () => expect([edge.valueOf('shop'), await edge.health()]).toEqual(['new', 'Healthy']))
  await world.pass(3 * PERIOD)
  expect(edge.valueOf('blog')).toBe('v1')
})

test('an agent that holds nothing follows a new hub unasked', async () => {
  const { world, edge } = await placed([])
  await edge.stop()
  await world.replaceHub()
  await world.apply(app('shop'))
  await edge.start()
  await world.until(() => expect(edge.valueOf('shop')).toBe('v1'))
})

test('a hub behind the agent is held, and an acceptance does not carry over to the next time', async () => {
  const { world, edge } = await placed(['shop'])
  for (const [good, lost] of [
    ['v1', 'v2'],
    ['v3', 'v4'],
  ]) {
    await world.apply(app('shop', good))
    await world.until(() => expect(edge.valueOf('shop')).toBe(good))
    const restore = await world.backUp()
    await world.apply([...app('shop', lost), ...app(`only-${lost}`)])
    await world.until(() => expect([edge.valueOf('shop'), edge.valueOf(`only-${lost}`)]).toEqual([lost, 'v1']))
    await restore()
    await world.until(async () => expect(await edge.health()).toBe('Held'))
    await world.pass(3 * PERIOD)
    expect(edge.valueOf('shop')).toBe(lost)

    await world.admin('POST', '/v1/members/edge/accept')
    await world.until(async () => expect([edge.valueOf('shop'), await edge.health()]).toEqual([good, 'Healthy']))
    expect(edge.valueOf(`only-${lost}`)).toBe('v1')
  }
})

test('on Leave it stops, keeps beating and removes nothing; on Join it resumes', async () => {
  const { world, edge } = await placed(['blog', 'shop'])
  const set = (membership: string) =>
    world.admin('PATCH', '/apis/hubless.dev/v1alpha1/members/edge', { spec: { membership } })
  await set('Leave')
  await world.soon(async () => expect((await edge.overview()).state).toBe('Left'))
  await edge.cluster.api(loseSettings)
  await edge.stop()
  edge.exchanges = []
  await edge.start(edge.token)
  await world.pass(2 * PERIOD + SECOND)
  // The second comes at once, to answer which kinds the member serves.
  expect(edge.sent('/v1/heartbeat').map(({ body }) => body.left)).toEqual([true, true, true, true])
  expect(edge.writes).toEqual([])

  await set('Join')
  await world.until(async () => expect((await world.placement('shop')).counts.ready).toBe(1))
  expect([edge.valueOf('blog'), edge.valueOf('shop')]).toEqual(['v1', 'v1'])
})

test.each([
  { name: 'refuses connections', fault: refused },
  { name: 'hangs', fault: never },
])('a member that $name is reported, and trusted again only after a fresh report', async ({ name, fault }) => {
  const { world, edge } = await placed(['shop'])
  // As with HTTPS, a request that gets no answer ends at its deadline.
  edge.memberFault = () => Promise.race([fault(), world.clock.sleep(3 * PERIOD).then(refused)])
  await world.pass(4 * PERIOD)
  expect(await edge.health(), name).toBe('MemberUnreachable')
  expect(edge.sent('/v1/heartbeat').length).toBeGreaterThanOrEqual(4)

  await edge.cluster.api(loseSettings)
  const denied = { status: 403, body: { message: 'quota exceeded' } }
  edge.memberFault = async (request, pass) =>
    request.method !== 'GET' && request.path.includes('/shop/') ? denied : pass(request)
  edge.exchanges = []
  await world.until(async () => expect(await edge.health()).toBe('Healthy'))
  const cleared = edge.exchanges.findIndex(({ path, body }) => path === '/v1/heartbeat' && !body.problem)
  const reported = edge.exchanges.slice(0, cleared).findLast(({ path }) => path === '/v1/reports')
  expect(reported?.body.reports[0].state).toBe('failed')
})

test('another cluster at the same address gets nothing', async () => {
  const { world, edge } = await placed(['shop'])
  edge.cluster = memoryCluster({ clock: world.clock, random: systemRandom })
  await world.clock.advance(6 * SECOND)
  await world.apply(app('shop', 'v2'))
  await world.pass(3 * PERIOD)
  expect((await edge.overview()).health.message).toContain('not the cluster that joined')
  expect(edge.writes).toEqual([])
})
