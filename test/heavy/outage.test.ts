// S12 whole, at its own size and on the real clock.
import { setTimeout as delay } from 'node:timers/promises'
import { expect, onTestFinished, test, vi } from 'vitest'
import type { AgentPorts } from '../../clients/agent/agent.ts'
import { MINUTE, SECOND } from '../../shared/runtime/clock.ts'
import { groupBy } from '../../shared/runtime/collections.ts'
import { startBenchHub } from '../bench/hub-under-test.ts'
import { growFleet, simulatedAgents } from '../bench/simulated-members.ts'
import { adminOf, agentWrites, joinByAgent, sharedClusters } from '../support/real-fleet.ts'
import { anApp } from '../unit/placements/world.ts'

const MEMBERS = 1000
const heartbeatSeconds = 30
const clusters = await sharedClusters(['a', 'b', 'c'], { auditLog: true })
const SIMULATED = MEMBERS - clusters.length

test('S12: 1,000 agents come back spread out after five minutes with no hub', { timeout: 15 * MINUTE }, async () => {
  const hub = await startBenchHub()
  onTestFinished(hub.stop)
  const firstReplyAt = new Map<unknown, number>()
  const writes: string[] = []
  const ports = ({ api, connectHub }: AgentPorts): Partial<AgentPorts> => ({
    api(request) {
      if (request.method !== 'GET' && !request.path.includes('/hubless-system')) writes.push(request.path)
      return api(request)
    },
    async connectHub(address, signal) {
      const transport = await connectHub(address, signal)
      const send: typeof transport.send = async (request) => {
        const reply = await transport.send(request)
        if (!firstReplyAt.has(api)) firstReplyAt.set(api, Date.now())
        return reply
      }
      return { ...transport, send }
    },
  })
  await Promise.all(clusters.map((cluster) => joinByAgent(hub, cluster, { heartbeatSeconds })))
  const agents = simulatedAgents(hub.api.ca, { heartbeatSeconds, ports })
  onTestFinished(agents.stop)
  await growFleet(hub, MEMBERS, (token) => agents.growTo(SIMULATED, token))

  // One replica each, so that any failover would scale another member.
  await hub.apply(...anApp('web', MEMBERS, { 'divide-replicas': 'weight', 'failover-after': '10s' }))
  const isReady = async () =>
    expect(await adminOf(hub).detail('web')).toMatchObject({ current: true, counts: { ready: MEMBERS } })
  await vi.waitFor(isReady, { timeout: 2 * MINUTE, interval: SECOND })
  const allWrites = async () => [[...writes], ...(await Promise.all(clusters.map(agentWrites)))]
  const before = await allWrites()
  for (const each of before) expect(each).not.toEqual([])

  await hub.kill()
  await delay(5 * MINUTE)
  firstReplyAt.clear()
  await hub.restart()
  await delay(3 * heartbeatSeconds * SECOND)

  await isReady()
  expect((await hub.metrics())('hubless_members{health="healthy"')).toBe(MEMBERS)
  expect(firstReplyAt.size).toBe(SIMULATED)
  const seconds = groupBy([...firstReplyAt.values()], (at) => Math.floor(at / SECOND))
  const busiest = Math.max(...[...seconds.values()].map(({ length }) => length))
  // The real agents are counted as if they all came in that second.
  expect(busiest + clusters.length).toBeLessThanOrEqual(MEMBERS / 10)
  expect(await allWrites()).toEqual(before)
})
