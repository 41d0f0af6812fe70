import { setImmediate as nextTurn } from 'node:timers/promises'
import { expect, onTestFinished, test } from 'vitest'
import { runAgent } from '../../../clients/agent/agent.ts'
import type { HubRequest } from '../../../clients/agent/hub-transport.ts'
import { memoryCluster } from '../../../clients/cli/demo/memory-cluster.ts'
import { MINUTE, SECOND } from '../../../shared/runtime/clock.ts'
import { silentLogger } from '../../../shared/runtime/logger.ts'
import { systemRandom as random } from '../../../shared/runtime/random.ts'
import { encodeJoinToken } from '../../../shared/wire/join.ts'
import { steppedClock } from '../../support/stepped-clock.ts'

const AGENTS = 1000
const PERIOD_SECONDS = 30

const state = { epoch: 'one', sequence: 1, membership: 'Join' }

// Only the agents' timing is under test, and a thousand real joins would take most of a minute.
const REPLIES: Record<string, unknown> = {
  '/v1/join': { workspace: 'root', uid: random.uuid() },
  '/v1/credentials/challenge': { challenge: 'c' },
  '/v1/credentials': { credential: 'c', validSeconds: 400 },
  '/v1/works': { ...state, works: [], blobs: {} },
  '/v1/heartbeat': { ...state, periodSeconds: PERIOD_SECONDS, doorbell: { protocol: 'hub', url: '/v1/doorbell' } },
}

/** `cut` is how a held poll ends when the hub goes. One that was still connecting is refused. */
async function fleetOf(size: number, cut = 'ECONNRESET') {
  const clock = steppedClock()
  const stopping = new AbortController()
  const joinToken = encodeJoinToken({ url: 'https://hub.invalid', workspace: 'root', id: 'a', secret: 's' })
  let down = false
  let connections = new AbortController()
  const firstSecond = new Map<number, number>()
  const beating = new Set<number>()

  const refusals: number[] = []
  function refuse(): never {
    refusals.push(clock.now())
    throw new Error('cannot reach the hub', { cause: { code: 'ECONNREFUSED' } })
  }

  const agents = Array.from({ length: size }, (_, at) => {
    async function send({ path, signal, isHeld }: HubRequest) {
      if (down) refuse()
      if (!firstSecond.has(at)) firstSecond.set(at, Math.floor(clock.now() / SECOND))
      if (path === '/v1/heartbeat') beating.add(at)
      if (!REPLIES[path]) await clock.sleep(20 * SECOND, AbortSignal.any([signal, connections.signal]))
      // The transport sends any other request again whose connection was reset.
      if (down && (!isHeld || cut === 'ECONNREFUSED')) refuse()
      if (down) throw new Error('cannot reach the hub', { cause: { code: cut } })
      return { status: 200, body: REPLIES[path] ?? { rings: [] } }
    }
    const { api } = memoryCluster({ clock, random })
    const ports = { api, connectHub: async () => ({ send }), clock, random, logger: silentLogger }
    return runAgent({ joinToken, name: `edge-${at}`, labels: {} }, ports, stopping.signal)
  })
  onTestFinished(async () => {
    stopping.abort()
    await Promise.all(agents)
  })
  await nextTurn()
  expect(beating.size).toBe(size)

  return {
    firstSecond,
    beating,
    refusals,
    async outage(downMs: number, upMs: number, stepMs: number) {
      down = true
      connections.abort()
      for (let passed = 0; passed < downMs; passed += stepMs) await clock.advance(stepMs)
      firstSecond.clear()
      beating.clear()
      connections = new AbortController()
      down = false
      for (let passed = 0; passed < upMs; passed += stepMs) await clock.advance(stepMs)
    },
  }
}

test('S12: agents that started together come back spread out after an outage', async () => {
  const { outage, beating, firstSecond } = await fleetOf(AGENTS)
  await outage(5 * MINUTE, (PERIOD_SECONDS + 1) * SECOND, SECOND)

  expect(beating.size).toBe(AGENTS)
  const seconds = [...firstSecond.values()]
  const busiest = Math.max(...seconds.map((second) => seconds.filter((other) => other === second).length))
  expect(busiest).toBeLessThanOrEqual(AGENTS / 10)
})

test.each([1000, 1500])('every agent is back within a second of a hub that took %i ms to restart', async (downMs) => {
  const { outage, firstSecond } = await fleetOf(100)
  await outage(downMs, SECOND, 20)
  expect(firstSecond.size).toBe(100)
})

test.each([
  ['ECONNRESET', 0],
  ['ECONNREFUSED', 100],
])('after %s an agent spends no quick try on a hub that may be restarting', async (cut, refused) => {
  const { outage, refusals } = await fleetOf(100, cut)
  await outage(SECOND, SECOND, 20)
  await outage(0, 21 * SECOND, SECOND)
  refusals.length = 0
  await outage(380, 0, 20)
  expect(refusals).toHaveLength(refused)
})
