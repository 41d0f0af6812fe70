import { execFileSync } from 'node:child_process'
import { once } from 'node:events'
import { Agent } from 'node:https'
import { join } from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import { sendJson } from '../../shared/kube/json-request.ts'
import { systemClock } from '../../shared/runtime/clock.ts'
import { ROOT } from '../support/hub-process.ts'
import { spawnTethered } from '../support/processes.ts'
import { rawAgent } from '../support/raw-agent.ts'
import { type BenchHub, median, startBenchHub, usedBetween } from './hub-under-test.ts'

const MEMBERS = 1000
const CONNECTIONS = 64
const ROUNDS = 5
const ROUND_MS = 3000
const resources = { nodes: 3, capacity: { cpu: '24', memory: '96Gi' }, allocatable: { cpu: '22500m', memory: '90Gi' } }

function poster(server: string, ca: string) {
  const agent = new Agent({ ca, keepAlive: true, maxSockets: CONNECTIONS })
  return (method: string, path: string, body?: unknown, bearer = '') =>
    sendJson({ server, agent, headers: { authorization: `Bearer ${bearer}` } }, { method, path, body })
}
type Poster = ReturnType<typeof poster>

async function beat(post: Poster, credential: string): Promise<void> {
  const { status } = await post(
    'POST',
    '/v1/heartbeat',
    { agentVersion: '0.1.0', time: Date.now(), left: false, resources },
    credential,
  )
  if (status !== 200) throw new Error(`a heartbeat was answered with ${status}`)
}

/** Members that only beat when told to. Returns their credentials. */
async function enrolMembers(hub: BenchHub, post: Poster): Promise<string[]> {
  const { token } = await hub.must('POST', '/v1/tokens', { uses: MEMBERS })
  const client = { call: post, token: async () => token, hub: { clock: systemClock } } as unknown as Parameters<
    typeof rawAgent
  >[0]
  const agents = await Promise.all(Array.from({ length: MEMBERS }, (_, at) => rawAgent(client, `member-${at}`).join()))
  // A second credential and real totals give the lease the size that it has in service.
  await Promise.all(agents.map((agent) => agent.renew().then(() => beat(post, agent.credential))))
  await hub.quiet()
  return agents.map(({ credential }) => credential)
}

async function perSecond(post: Poster, credentials: string[]): Promise<number> {
  const start = performance.now()
  let sent = 0
  const sender = async () => {
    while (performance.now() - start < ROUND_MS) await beat(post, credentials[sent++ % credentials.length] as string)
  }
  await Promise.all(Array.from({ length: CONNECTIONS }, sender))
  return (sent / (performance.now() - start)) * 1000
}

/** What the hub uses from the end of one sweep to the end of the next. */
async function oneSweep(hub: BenchHub) {
  const sweeps = async () => (await hub.metrics())('hubless_store_operations_total{operation="due"')
  const afterNextSweep = async () => {
    for (const before = await sweeps(); (await sweeps()) === before; ) await delay(100)
    await delay(1500)
    return hub.usage()
  }
  await afterNextSweep()
  return usedBetween(await afterNextSweep(), await afterNextSweep())
}

export async function benchHeartbeats() {
  const hub = await startBenchHub()
  const emptySweep = await oneSweep(hub)
  const post = poster(hub.url, hub.api.ca)
  const credentials = await enrolMembers(hub, post)
  const fullSweep = await oneSweep(hub)

  // A sweep has just ended, so the next few seconds hold nothing but these heartbeats.
  const before = await hub.usage()
  await Promise.all(credentials.map((credential) => beat(post, credential)))
  const beats = usedBetween(before, await hub.usage())

  const bare = spawnTethered(process.execPath, ['--import', 'tsx', join(ROOT, 'test/bench/bare-server.ts'), hub.dir], {
    cwd: ROOT,
  })
  const postBare = poster(`https://127.0.0.1:${Number((await once(bare.stdout, 'data'))[0])}`, hub.api.ca)
  const rates = { hub: [] as number[], bare: [] as number[] }
  for (let round = 0; round < ROUNDS; round++) {
    rates.bare.push(await perSecond(postBare, credentials))
    rates.hub.push(await perSecond(post, credentials))
  }
  bare.kill()
  await hub.stop()
  return {
    perBeat: { writes: beats.writes / MEMBERS, reads: beats.reads / MEMBERS, messages: beats.messages / MEMBERS },
    emptySweep,
    sweepReadsPerMember: (fullSweep.reads - emptySweep.reads) / MEMBERS,
    hubPerSecond: median(rates.hub),
    barePerSecond: median(rates.bare),
  }
}

const STARTS = 15

/** A new process that imports the bundle as Lambda's runtime does, against one that does nothing. */
export function benchBundleLoad() {
  const bundles = join(ROOT, '.sst/lambda')
  execFileSync(process.execPath, [join(ROOT, 'infra/build/lambda.mjs'), bundles])
  const timed = (code: string): number => {
    const start = performance.now()
    execFileSync(process.execPath, ['-e', code, join(bundles, 'heartbeat/index.mjs')])
    return performance.now() - start
  }
  const starts = Array.from(
    { length: STARTS },
    () => [timed(''), timed('import(process.argv[1]).then(({ handler }) => handler.call)')] as const,
  )
  return { emptyMs: median(starts.map(([empty]) => empty)), loadMs: median(starts.map(([, load]) => load)) }
}
