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
const STEP_MS = SECOND

const state = { epoch: 'one', sequence: 1, membership: 'Join' }

// Only the agents' timing is under test, and a thousand real joins would take most of a minute.
const REPLIES: Record<string, unknown> = {
  '/v1/join': { workspace: 'root', uid: random.uuid() },
  '/v1/credentials/challenge': { challenge: 'c' },
  '/v1/credentials': { credential: 'c', validSeconds: 400 },
  '/v1/works': { ...state, works: [], blobs: {} },
  '/v1/heartbeat': { ...state, periodSeconds: PERIOD_SECONDS, doorbell: { protocol: 'hub', url: '/v1/doorbell' } },
}

test('S12: agents that started together come back spread out after an outage', async () => {
  const clock = steppedClock()
  const stopping = new AbortController()
  const joinToken = encodeJoinToken({ url: 'https://hub.invalid', workspace: 'root', id: 'a', secret: 's' })
  let down = false
  const firstSecond = new Map<number, number>()
  const beating = new Set<number>()

  const agents = Array.from({ length: AGENTS }, (_, at) => {
    async function send({ path, signal }: HubRequest) {
      if (down) throw new Error('connection refused')
      if (!firstSecond.has(at)) firstSecond.set(at, Math.floor(clock.now() / SECOND))
      if (path === '/v1/heartbeat') beating.add(at)
      if (!REPLIES[path]) await clock.sleep(20 * SECOND, signal)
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
  async function pass(ms: number) {
    for (let passed = 0; passed < ms; passed += STEP_MS) await clock.advance(STEP_MS)
  }

  await nextTurn()
  expect(beating.size).toBe(AGENTS)
  down = true
  await pass(5 * MINUTE)
  firstSecond.clear()
  beating.clear()
  down = false
  await pass((PERIOD_SECONDS + 1) * SECOND)

  expect(beating.size).toBe(AGENTS)
  const seconds = [...firstSecond.values()]
  const busiest = Math.max(...seconds.map((second) => seconds.filter((other) => other === second).length))
  expect(busiest).toBeLessThanOrEqual(AGENTS / 10)
})
