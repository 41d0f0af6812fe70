import { expect, test } from 'vitest'
import { PROMPT_REPORT_MS } from '../../../clients/agent/work-set.ts'
import { MINUTE, SECOND } from '../../../shared/runtime/clock.ts'
import { app, never, startWorld, unavailable } from './world.ts'

/** A member of a crowded hub, whose ConfigMaps in the namespace `slow` take this long to write. */
async function withSlowWrites(ms: number) {
  const world = await startWorld()
  const member = world.member('a')
  member.hubFault = async ({ path }, pass) =>
    path === '/v1/doorbell' ? Response.json({ ...((await (await pass()).json()) as object), crowded: true }) : pass()
  await member.start(undefined, { heartbeatSeconds: 60 })
  const ended = new AbortController()
  member.memberFault = async (request, pass) => {
    if (request.method === 'PATCH' && request.path.includes('/slow/configmaps'))
      await world.clock.sleep(ms, ended.signal)
    return pass(request)
  }
  await world.pass(2 * SECOND)
  member.exchanges.length = 0
  await world.apply(app('slow'))
  return { world, member, release: () => ended.abort() }
}

test("after a crowded hub's ring the agent reports before it polls again, so one connection is enough", async () => {
  const { world, member } = await withSlowWrites(PROMPT_REPORT_MS / 2)
  await world.until(() => expect(member.sent('/v1/doorbell')).toHaveLength(1))
  expect(member.exchanges.map(({ path }) => path)).toEqual(['/v1/works', '/v1/reports', '/v1/doorbell'])
})

test('a work that takes long to apply does not keep the agent from hearing of another', async () => {
  const { world, member, release } = await withSlowWrites(20 * SECOND)
  await world.pass(PROMPT_REPORT_MS + 2 * SECOND)
  await world.apply(app('quick'))
  await world.soon(() => expect(member.valueOf('quick')).toBe('v1'))
  expect(member.valueOf('slow')).toBeUndefined()
  release()
})

/** An idle member of a hub that offers polls of a minute. */
async function withLongPollsOffered() {
  const world = await startWorld()
  const member = world.member('a')
  const network = { isCutting: false }
  member.hubFault = async ({ path }, pass) => {
    if (path !== '/v1/doorbell') return pass()
    const cut = network.isCutting ? world.clock.sleep(30 * SECOND).then(unavailable) : never()
    const offered = pass().then(async (reply) =>
      Response.json({ ...((await reply.json()) as object), waitSeconds: 60 }),
    )
    return Promise.race([cut, offered])
  }
  await member.start(undefined, { heartbeatSeconds: 60 })
  await world.pass(90 * SECOND)
  member.exchanges.length = 0
  return { world, member, network }
}

test('where the hub offers it, one poll fills the time between two heartbeats, and still brings news at once', async () => {
  const { world, member } = await withLongPollsOffered()
  await world.pass(3 * MINUTE)
  expect(member.exchanges.map(({ path }) => path)).toEqual(Array(3).fill(['/v1/heartbeat', '/v1/doorbell']).flat())
  await world.apply(app('web'))
  await world.soon(() => expect(member.valueOf('web')).toBe('v1'))
})

test('behind a proxy that ends long polls, the doorbell goes on working with short ones', async () => {
  const { world, member, network } = await withLongPollsOffered()
  network.isCutting = true
  await world.pass(4 * MINUTE + 20 * SECOND)
  expect(member.sent('/v1/doorbell').some(({ reply }) => reply)).toBe(true)
  expect(member.sent('/v1/heartbeat').filter(({ body }) => body.deaf)).toEqual([])
  await world.apply(app('web'))
  await world.soon(() => expect(member.valueOf('web')).toBe('v1'))
})
