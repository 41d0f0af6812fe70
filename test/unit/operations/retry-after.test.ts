import { expect, test } from 'vitest'
import { SECOND } from '../../../shared/runtime/clock.ts'
import { app, placed, startWorld } from '../agent/world.ts'

const ASKED_MS = 4 * SECOND
const throttled = async () => Response.json({}, { status: 429, headers: { 'retry-after': `${ASKED_MS / SECOND}` } })

test('the agent waits as long as it is asked before it joins again', async () => {
  const world = await startWorld()
  const edge = world.member('edge')
  edge.hubFault = ({ path }, pass) => (path === '/v1/join' && edge.sent(path).length === 1 ? throttled() : pass())
  await edge.start()
  const [first, second] = edge.sent('/v1/join')
  expect(second.at - first.at).toBeGreaterThanOrEqual(ASKED_MS)
})

test('new work does not cut short the wait that the hub asked for', async () => {
  const { world, edge } = await placed(['shop'])
  edge.hubFault = ({ path }, pass) => (path === '/v1/works' && edge.sent(path).length === 1 ? throttled() : pass())
  for (const value of ['v2', 'v3', 'v4']) {
    await world.apply(app('shop', value))
    await world.pass(SECOND)
  }
  await world.until(() => expect(edge.valueOf('shop')).toBe('v4'))
  const [first, second] = edge.sent('/v1/works')
  expect(second.at - first.at).toBeGreaterThanOrEqual(ASKED_MS)
})
