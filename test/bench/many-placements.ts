import { once } from 'node:events'
import { createInterface } from 'node:readline'
import { setTimeout as delay } from 'node:timers/promises'
import { Worker } from 'node:worker_threads'
import { ROOT } from '../support/hub-process.ts'
import { aConfigMap, aNamespace, aPlacement, onLabels } from '../support/objects.ts'
import { spawnTethered } from '../support/processes.ts'
import { bundleOf } from './bundles.ts'
import { type BenchHub, median, startBenchHub } from './hub-under-test.ts'
import { growFleet } from './simulated-members.ts'
import type { Note } from './targets.ts'

const MEMBERS = 1000
/** On one heap, a thousand new TLS connections make V8 walk all 100,000 works, on the hub's cores and while it restarts. */
const THREADS = 2
const GROUPS = 10
const PLACEMENTS = 1000
const EDITS = 15
const RESTARTS = 5
const TARGETS = MEMBERS / GROUPS

const app = (index: number) => [
  aNamespace(`app-${index}`),
  aConfigMap(`app-${index}`, 'settings'),
  aPlacement(`app-${index}`, onLabels({ group: `g${index % GROUPS}` })),
]

function joinOnThreads(ca: string, token: string): Promise<unknown> {
  const count = MEMBERS / THREADS
  const start = (at: number) =>
    new Worker(bundleOf('member-thread'), { workerData: { ca, token, first: at * count, count, groups: GROUPS } })
  return Promise.all(Array.from({ length: THREADS }, (_, at) => once(start(at), 'message')))
}

let edits = 0
const edit = (hub: BenchHub, name = 'app-0') =>
  hub.timeUntilApplied(name, TARGETS, () => hub.apply(aConfigMap(name, 'settings', { a: `edit ${++edits}` })))

async function medianEdit(hub: BenchHub): Promise<number> {
  const times = []
  for (let round = 0; round < EDITS; round++) times.push(await delay(500).then(() => edit(hub)))
  return median(times)
}

async function allApplied(hub: BenchHub, after = ''): Promise<boolean> {
  const { items, next } = await hub.must('GET', `/v1/placements?after=${encodeURIComponent(after)}`)
  return (
    items.every(({ applied }: { applied: { status: string } }) => applied.status === 'True') &&
    (!next || allApplied(hub, next))
  )
}

type Restart = { servingMs: number; restartMs: number; decidePasses: number; worksAnnounced: number }

async function timeRestart(hub: BenchHub): Promise<Restart> {
  const args = ['--import', 'tsx', 'test/bench/edit-after-restart.ts', hub.kubeconfig, 'app-0', String(TARGETS)]
  const admin = spawnTethered(process.execPath, args, { cwd: ROOT })
  admin.stderr.pipe(process.stderr)
  const lines = createInterface({ input: admin.stdout })[Symbol.asyncIterator]()
  await lines.next()
  await hub.kill()
  const killedAt = Date.now()
  admin.stdin.write('down\n')
  await hub.restart()
  const { servingAt, appliedAt } = JSON.parse((await lines.next()).value)
  await hub.quiet()
  const sum = await hub.metrics()
  return {
    servingMs: servingAt - killedAt,
    restartMs: appliedAt - killedAt,
    decidePasses: sum('hubless_pass_duration_seconds_count{kind="decide"'),
    worksAnnounced: sum('hubless_queue_messages_total{queue="apply"'),
  }
}

export type PlacementsFigures = {
  targets: number
  emptyMs: number
  fillSeconds: number
  peakMb: number
  crowdedMs: number
  restarts: Restart[]
}

/** One edit on an empty and on a crowded hub, and after `kill -9`. The members apply nothing, so only the hub is timed. */
export async function benchManyPlacements(note: Note<PlacementsFigures>): Promise<PlacementsFigures> {
  const hub = await startBenchHub()
  await growFleet(hub, MEMBERS, (token) => joinOnThreads(hub.api.ca, token))
  await hub.timeUntilApplied('app-0', TARGETS, () => hub.apply(...app(0)))
  // The first edits would time the compiler, and flatter the ratio.
  await medianEdit(hub)
  const emptyMs = await medianEdit(hub)
  note({ emptyMs })

  const filling = performance.now()
  await hub.apply(...Array.from({ length: PLACEMENTS - 1 }, (_, at) => app(at + 1)).flat())
  do await hub.quiet()
  while (!(await allApplied(hub)))
  const fillSeconds = (performance.now() - filling) / 1000
  const peakMb = hub.memory().peak
  const crowdedMs = await medianEdit(hub)
  note({ fillSeconds, peakMb, crowdedMs })

  const restarts: Restart[] = []
  while (restarts.length < RESTARTS) {
    // An agent's backoff starts afresh only once a poll has been answered.
    for (let group = 0; group < GROUPS; group++) await edit(hub, `app-${group}`)
    await delay(6000)
    restarts.push(await timeRestart(hub))
  }

  await hub.stop()
  return { targets: TARGETS, emptyMs, crowdedMs, fillSeconds, peakMb, restarts }
}
