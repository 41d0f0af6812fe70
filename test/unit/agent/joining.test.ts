import { expect, test } from 'vitest'
import { readSaved } from '../../../clients/agent/identity.ts'
import { HOUR, MINUTE, SECOND } from '../../../shared/runtime/clock.ts'
import { app, never, PERIOD, placed, refused, startWorld, unavailable } from './world.ts'

const gapsBetween = (times: number[]) => times.slice(1).map((time, at) => time - times[at])

test('the first heartbeat already carries the resources', async () => {
  const edge = await (await startWorld()).member('edge').start()
  expect(edge.sent('/v1/heartbeat')[0].body).toMatchObject({ left: false, resources: { nodes: 2 } })
})

test('a crash after a lost join reply costs no second use of the token', async () => {
  const world = await startWorld()
  const edge = world.member('edge')
  edge.hubFault = (_, pass) => pass().then(never)
  void edge.run(await world.token({ uses: 1 }))
  await world.until(() => edge.overview())
  await edge.stop()

  edge.hubFault = undefined
  await edge.start(edge.token)
  expect(new Set(edge.sent('/v1/join').map(({ body }) => body.publicKey)).size).toBe(1)
})

test('waits out an unreachable member and hub before joining', async () => {
  const world = await startWorld()
  const edge = world.member('edge')
  edge.memberFault = refused
  edge.hubFault = unavailable
  void edge.run(await world.token())
  await world.pass(PERIOD)
  expect(edge.exchanges).toEqual([])
  edge.memberFault = undefined
  await world.until(() => expect(edge.sent('/v1/join').length).toBeGreaterThan(1))
  edge.hubFault = undefined
  await world.until(async () => expect(await edge.health()).toBe('Healthy'))
})

test("a refused join ends with the hub's reason", async () => {
  const { world } = await placed([])
  const expired = await world.token({ ttlSeconds: 1 })
  await world.pass(2 * SECOND)
  await expect(world.member('other').run(expired)).rejects.toThrow('the join token expired')
  await expect(world.member('edge').run(await world.token())).rejects.toThrow('the name "edge" is taken')
  await expect(world.member('other').run('nonsense')).rejects.toThrow('not a join token')
})

test('a refused join leaves the stored identity as it was', async () => {
  const { world, edge } = await placed([])
  const { token } = edge
  const { identity } = await readSaved(edge.cluster.api)
  await edge.stop()
  await expect(edge.run(await world.token(), { name: 'second' })).rejects.toThrow('already joined as "edge"')
  await expect(edge.run(token, { name: 'second' })).rejects.toThrow('a new name needs a new token')
  expect((await readSaved(edge.cluster.api)).identity).toEqual(identity)
  await edge.start(token)
})

test.each([
  { name: 'its expired, used token', newToken: false, reinstall: false },
  { name: 'a new token', newToken: true, reinstall: false },
  { name: 'a new token and no identity', newToken: true, reinstall: true },
])('S5: an agent that was lost comes back with $name', async ({ newToken, reinstall }) => {
  const { world, edge } = await placed(['shop'])
  const before = edge.settings('shop')
  await edge.stop()
  await world.clock.advance(2 * HOUR)
  await world.until(async () => expect(await edge.health()).toBe('Silent'))
  const identity = '/api/v1/namespaces/hubless-system/secrets/hubless-agent-identity'
  if (reinstall) await edge.cluster.api({ method: 'DELETE', path: identity })

  await edge.start(newToken ? undefined : edge.token)
  await world.until(async () => expect((await world.placement('shop')).counts.ready).toBe(1))
  await world.until(() => expect(edge.sent('/v1/reports')).toHaveLength(1))
  expect(edge.sent('/v1/join')).toHaveLength(reinstall ? 1 : 0)
  expect(edge.settings('shop')).toEqual(before)

  await world.apply(app('shop', 'v2'))
  await world.until(() => expect(edge.valueOf('shop')).toBe('v2'))
  await world.unplace('shop')
  await world.until(() => expect(edge.settings('shop')).toBeUndefined())
})

test('S10: renewals miss no heartbeat, though one reply is lost', async () => {
  const { world, edge } = await placed([], { credentialSeconds: 60 })
  edge.hubFault = ({ path }, pass) =>
    path === '/v1/credentials' && edge.sent(path).length === 2 ? pass().then(never) : pass()
  await world.pass(5 * MINUTE)

  const beats = edge.sent('/v1/heartbeat')
  expect(beats.length).toBeGreaterThanOrEqual(29)
  expect(beats.slice(0, -1).filter(({ reply }) => !reply)).toEqual([])
  expect(Math.max(...gapsBetween(beats.map(({ at }) => at)))).toBe(PERIOD)
  expect(edge.sent('/v1/credentials').length).toBeGreaterThanOrEqual(9)
  expect(edge.sent('/v1/credentials').length).toBeLessThanOrEqual(12)
})

test('S10: a credential that expired during an outage is renewed with the key', async () => {
  const { world, edge } = await placed(['shop'], { credentialSeconds: 60 })
  edge.hubFault = unavailable
  await world.pass(2 * MINUTE)
  expect(await edge.health()).toBe('Silent')
  edge.hubFault = undefined
  await world.until(async () => expect(await edge.health()).toBe('Healthy'))
  await world.until(async () => expect((await world.placement('shop')).counts.ready).toBe(1))
  expect((await edge.overview()).labels).toEqual({ env: 'prod' })
  expect(edge.writes).toEqual([])
})

test('S10: a revoked agent says so once, holds, and needs a new token', async () => {
  const { world, edge } = await placed(['shop'])
  await world.admin('POST', '/v1/members/edge/revoke')
  await world.until(() => expect(edge.errors).toHaveLength(1))
  await edge.cluster.api({ method: 'DELETE', path: '/api/v1/namespaces/shop/configmaps/settings' })
  edge.exchanges = []
  await world.pass(3 * MINUTE)
  expect(edge.errors).toEqual([expect.stringContaining('new join token')])
  expect(edge.exchanges.length).toBeLessThan(10)
  expect(edge.writes).toEqual([])

  await edge.stop()
  void edge.run(edge.token)
  await world.pass(PERIOD)
  expect(edge.sent('/v1/join')).toEqual([])
  expect(await edge.health()).toBe('CredentialRevoked')

  await edge.stop()
  await edge.start()
  await world.until(() => expect(edge.valueOf('shop')).toBe('v1'))
})

test('S11: agents two hours off stay healthy, take updates and are warned of', async () => {
  const world = await startWorld({ credentialSeconds: 60 })
  const members = [
    await world.member('ahead', { skewMs: 2 * HOUR }).start(),
    await world.member('behind', { skewMs: -2 * HOUR }).start(),
  ]
  for (let period = 1; period <= 10; period++) {
    await world.apply(app('shop', `v${period}`))
    await world.pass(PERIOD)
    for (const [at, member] of members.entries()) {
      expect(member.valueOf('shop')).toBe(`v${period}`)
      expect(await member.overview()).toMatchObject({
        health: { status: 'True' },
        warnings: [expect.stringMatching([/clock.*ahead/, /clock.*behind/][at])],
      })
    }
  }
  for (const member of members) await member.stop()
  // The last beat was up to a period ago, and the timeout is three.
  await world.pass(1.5 * PERIOD)
  for (const member of members) expect(await member.health()).toBe('Healthy')
  await world.pass(3 * PERIOD)
  for (const member of members) expect(await member.health()).toBe('Silent')
})
