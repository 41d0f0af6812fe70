import { execFileSync } from 'node:child_process'
import { once } from 'node:events'
import { Agent } from 'node:https'
import { join } from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import { connect, type TLSSocket } from 'node:tls'
import { sendJson } from '../../shared/kube/json-request.ts'
import { systemClock } from '../../shared/runtime/clock.ts'
import { ROOT } from '../support/hub-process.ts'
import { spawnTethered } from '../support/processes.ts'
import { rawAgent } from '../support/raw-agent.ts'
import { type BenchHub, median, startBenchHub, type Usage, usedBetween } from './hub-under-test.ts'

const MEMBERS = 1000
const CONNECTIONS = 64
const ROUNDS = 15
const ROUND_MS = 2000
const resources = {
  nodes: 3,
  capacity: { cpu: '24', memory: '96Gi' },
  allocatable: { cpu: '22500m', memory: '90Gi' },
  available: { cpu: '12500m', memory: '40Gi' },
}

function poster(server: string, ca: string) {
  const agent = new Agent({ ca, keepAlive: true, maxSockets: CONNECTIONS })
  return (method: string, path: string, body?: unknown, bearer = '') =>
    sendJson({ server, agent, headers: { authorization: `Bearer ${bearer}` } }, { method, path, body })
}
type Poster = ReturnType<typeof poster>

const aBeat = () => ({ agentVersion: '0.1.0', time: Date.now(), left: false, resources, kinds: [] })

async function beat(post: Poster, credential: string): Promise<void> {
  const { status } = await post('POST', '/v1/heartbeat', aBeat(), credential)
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

/** Over bare TLS sockets: Node's HTTP client is slower than the bare route, and would flatter the ratio. */
async function perSecond(port: number, ca: string, credentials: string[]): Promise<number> {
  const body = JSON.stringify(aBeat())
  const requests = credentials.map((credential) => {
    const headers = ['host: 127.0.0.1', `authorization: Bearer ${credential}`, 'content-type: application/json']
    return Buffer.from(
      ['POST /v1/heartbeat HTTP/1.1', ...headers, `content-length: ${body.length}`, '', body].join('\r\n'),
    )
  })
  const sockets = Array.from({ length: CONNECTIONS }, () => connect({ host: '127.0.0.1', port, ca }))
  await Promise.all(sockets.map((socket) => once(socket, 'secureConnect')))

  const start = performance.now()
  let sent = 0
  const keepSending = (socket: TLSSocket) =>
    new Promise<void>((done, failed) => {
      let reply = ''
      const send = () => socket.write(requests[sent++ % requests.length] as Buffer)
      socket.on('error', failed).on('data', (chunk) => {
        reply += chunk
        if (!reply.endsWith('}')) return
        if (!reply.startsWith('HTTP/1.1 200')) return failed(new Error(`a heartbeat was answered with ${reply}`))
        reply = ''
        if (performance.now() - start < ROUND_MS) send()
        else socket.end(done)
      })
      send()
    })
  await Promise.all(sockets.map(keepSending))
  return (sent / (performance.now() - start)) * 1000
}

/** What the hub uses from the end of one sweep to the end of the next: of `count` in a row, the one that writes most. */
async function oneSweep(hub: BenchHub, count: number) {
  const sweeps = async () => (await hub.metrics())('hubless_store_operations_total{operation="due"')
  const afterNextSweep = async () => {
    for (const before = await sweeps(); (await sweeps()) === before; ) await delay(100)
    await delay(1500)
    return hub.usage()
  }
  const ends: Usage[] = []
  while (ends.length <= count) ends.push(await afterNextSweep())
  const used = ends.slice(1).map((end, at) => usedBetween(ends[at], end))
  return used.reduce((most, each) => (each.writes > most.writes ? each : most))
}

export async function benchHeartbeats() {
  const hub = await startBenchHub()
  // Here only some sweeps note the time; a minute apart, each one does.
  const emptySweep = await oneSweep(hub, 3)
  const post = poster(hub.url, hub.api.ca)
  const credentials = await enrolMembers(hub, post)
  const fullSweep = await oneSweep(hub, 1)

  // A sweep has just ended, so the next few seconds hold nothing but these heartbeats.
  const before = await hub.usage()
  await Promise.all(credentials.map((credential) => beat(post, credential)))
  const beats = usedBetween(before, await hub.usage())

  const bare = spawnTethered(process.execPath, ['--import', 'tsx', join(ROOT, 'test/bench/bare-server.ts'), hub.dir], {
    cwd: ROOT,
  })
  const barePort = Number((await once(bare.stdout, 'data'))[0])
  const rates = { hub: [] as number[], bare: [] as number[] }
  for (let round = 0; round < ROUNDS; round++) {
    rates.bare.push(await perSecond(barePort, hub.api.ca, credentials))
    rates.hub.push(await perSecond(Number(new URL(hub.url).port), hub.api.ca, credentials))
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
/** Loading makes the clients, and calls nothing. */
const LAMBDA_ENV = {
  AWS_ENDPOINT_URL: 'http://127.0.0.1',
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_REGION: 'us-east-1',
  AWS_ACCESS_KEY_ID: 'test',
  AWS_SECRET_ACCESS_KEY: 'test',
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
  HUBLESS_TABLE: 'hubless',
  HUBLESS_DOORBELLS: 'https://127.0.0.1/hubless-',
}

/** A new process that imports the bundle as Lambda's runtime does, against one that does nothing. */
export function benchBundleLoad() {
  const bundles = join(ROOT, '.sst/lambda')
  execFileSync(process.execPath, [join(ROOT, 'infra/build/lambda.mjs'), bundles])
  const timed = (code: string): number => {
    const start = performance.now()
    execFileSync(process.execPath, ['-e', code, join(bundles, 'heartbeat/index.mjs')], { env: LAMBDA_ENV })
    return performance.now() - start
  }
  const starts = Array.from(
    { length: STARTS },
    () => [timed(''), timed('import(process.argv[1]).then(({ handler }) => handler.call)')] as const,
  )
  return { emptyMs: median(starts.map(([empty]) => empty)), loadMs: median(starts.map(([, load]) => load)) }
}
