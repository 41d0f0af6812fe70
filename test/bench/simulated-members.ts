import { setImmediate as nextTurn } from 'node:timers/promises'
import { type PeerCertificate, TLSSocket } from 'node:tls'
import { type AgentPorts, runAgent } from '../../clients/agent/agent.ts'
import { connectHttps } from '../../clients/agent/hub-transport.ts'
import { memoryCluster } from '../../clients/cli/demo/memory-cluster.ts'
import type { Applier } from '../../shared/applier/applier.ts'
import { systemClock } from '../../shared/runtime/clock.ts'
import { silentLogger } from '../../shared/runtime/logger.ts'
import { systemRandom } from '../../shared/runtime/random.ts'
import type { Report } from '../../shared/wire/works.ts'
import type { BenchHub } from './hub-under-test.ts'

// A real agent parses this file once. Here each of thousands would, on one thread.
delete process.env.NODE_EXTRA_CA_CERTS

// Likewise Node's description of the hub's certificate, which is a quarter of a handshake. Each member verifies the chain.
const describePeer = TLSSocket.prototype.getPeerCertificate
let described: PeerCertificate | undefined
TLSSocket.prototype.getPeerCertificate = function (this: TLSSocket) {
  described ??= describePeer.call(this)
  return described
} as typeof describePeer

const JOINS_AT_ONCE = 50
const runtime = { clock: systemClock, random: systemRandom, logger: silentLogger }

/** Holds nothing, and reports at once what it was told. */
export async function instantApplier(): Promise<Applier> {
  const reports = new Map<string, Report>()
  return {
    inventories: () => [],
    unclaimed: () => [],
    watchable: () => [],
    notice: () => false,
    withNews: () => [],
    accept: async () => undefined,
    release: (name) => void reports.delete(name),
    want(epoch, { name: work, number, state }, { length: objects }) {
      const counts = { objects, applied: objects, ready: objects, failed: 0 }
      const notes = { failures: [], waiting: [], kept: [], observed: [] }
      reports.set(work, { work, epoch, number, state: state === 'present' ? 'applied' : 'removed', counts, ...notes })
    },
    reconcile: async (name) => ({ report: reports.get(name) as Report }),
  }
}

type Options = {
  /** The index in the first member's name. */
  first?: number
  heartbeatSeconds?: number
  labelsOf?: (index: number) => Record<string, string>
  ports?: (own: AgentPorts) => Partial<AgentPorts>
}

/** Real agents with the default period, each with its own TLS connections and a cluster in memory. */
export function simulatedAgents(
  ca: string,
  { first = 0, labelsOf = () => ({}), heartbeatSeconds, ports }: Options = {},
) {
  const stopping = new AbortController()
  const running: Promise<void>[] = []

  /** Resolves at the agent's first doorbell poll, which follows its first heartbeat. */
  function join(joinToken: string, index: number): Promise<void> {
    return new Promise((joined, refused) => {
      const connectHub: AgentPorts['connectHub'] = async (address, signal) => {
        const transport = await connectHttps({ ...address, ca }, signal)
        return {
          ...transport,
          async send(request) {
            if (request.path.startsWith('/v1/doorbell')) joined()
            const reply = await transport.send(request)
            // On a thread this busy a reply can come in the turn that sent its request, and Node frees the connection
            // only in the next. A call before then would open a second one, as a member on its own does not.
            await nextTurn()
            return reply
          },
        }
      }
      const own = { ...runtime, api: memoryCluster(runtime).api, connectHub }
      const options = { joinToken, name: `member-${index}`, labels: labelsOf(index), heartbeatSeconds }
      running.push(runAgent(options, { ...own, ...ports?.(own) }, stopping.signal).catch(refused))
    })
  }

  return {
    async growTo(count: number, token: string): Promise<void> {
      const joiner = async () => {
        while (running.length < count) await join(token, first + running.length)
      }
      await Promise.all(Array.from({ length: JOINS_AT_ONCE }, joiner))
    },
    async stop(): Promise<void> {
      stopping.abort()
      await Promise.all(running)
    },
  }
}

/** Resolves once `join` has brought the fleet to `count` healthy members, and the hub is quiet. */
export async function growFleet(
  hub: BenchHub,
  count: number,
  join: (token: string) => Promise<unknown>,
): Promise<void> {
  await join((await hub.must('POST', '/v1/tokens', { uses: count })).token)
  await hub.untilMembersAre('healthy', count)
}

/** All on this thread. */
export function simulatedMembers(hub: BenchHub, options?: Options) {
  const { growTo, stop } = simulatedAgents(hub.api.ca, options)
  return { stop, growTo: (count: number) => growFleet(hub, count, (token) => growTo(count, token)) }
}
