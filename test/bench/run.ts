// `npm run bench [-- PART…]`: prints every figure as JSON, then each target beside what was measured.
import { cpus, loadavg, totalmem } from 'node:os'
import { table } from '../../clients/cli/text.ts'
import { monthlyCost } from './cost.ts'
import { benchFanOut } from './fan-out.ts'
import { benchBundleLoad, benchHeartbeats } from './heartbeats.ts'
import { benchAgentMemory, benchOneEditOfMany } from './large-placement.ts'
import { benchManyPlacements } from './many-placements.ts'
import { benchScheduler } from './scheduler.ts'

type Row = [measure: string, value: number, bound: 'at most' | 'at least', target: number]
type Result = { figures: unknown; rows: Row[] }

const PARTS: Record<string, () => Promise<Result>> = {
  async scheduler() {
    const figures = benchScheduler()
    const pickN = (members: number) =>
      figures.find((each) => each.name.startsWith('PickN 100') && each.members === members)?.medianMs as number
    return { figures, rows: [['PickN 100 of 10,000: ms', pickN(10_000), 'at most', 50]] }
  },

  async bundle() {
    const figures = benchBundleLoad()
    return {
      figures,
      rows: [['heartbeat bundle load ÷ empty Node start', figures.loadMs / figures.emptyMs, 'at most', 5]],
    }
  },

  async heartbeats() {
    const beats = await benchHeartbeats()
    const cost = monthlyCost(beats)
    const rows: Row[] = [
      ['unchanged heartbeat: write units', beats.perBeat.writes, 'at most', 1],
      ['unchanged heartbeat: read units', beats.perBeat.reads, 'at most', 0],
      ['unchanged heartbeat: messages', beats.perBeat.messages, 'at most', 0],
      ['heartbeats a second ÷ a bare route', beats.hubPerSecond / beats.barePerSecond, 'at least', 1 / 3],
      ['$ a month: idle member with the doorbell', cost.withDoorbell, 'at most', 0.11],
      ['$ a month: idle member without', cost.withoutDoorbell, 'at most', 0.05],
      ['$ a month: empty hub', cost.emptyHub, 'at most', 2],
    ]
    return { figures: { ...beats, cost }, rows }
  },

  async large() {
    const [edit, agent] = [await benchOneEditOfMany(), await benchAgentMemory()]
    const rows: Row[] = [
      ['one edit of 5,000: objects sent to each member', edit.manifests, 'at most', 1],
      ['one edit of 5,000: objects applied on each', edit.applies, 'at most', 1],
      ['agent with 1,000 objects: peak MB', agent.peakMb, 'at most', 80],
    ]
    return { figures: { edit, agent }, rows }
  },

  async placements() {
    const figures = await benchManyPlacements()
    const rows: Row[] = [
      ['one edit among 1,000 placements ÷ on an empty hub', figures.crowdedMs / figures.emptyMs, 'at most', 2],
      ['restart until an edit has propagated: s', figures.restartMs / 1000, 'at most', 3],
      ['restart: works written beyond the edit', figures.sinceRestart.worksAnnounced - figures.targets, 'at most', 0],
    ]
    return { figures, rows }
  },

  async 'fan-out-1000'() {
    const figures = await benchFanOut([1000])
    const rows: Row[] = [
      ['one placement to 1,000 members: s', figures.fleets[0].ms / 1000, 'at most', 5],
      ['idle hub: MB', figures.idleMb, 'at most', 120],
    ]
    return { figures, rows }
  },

  async 'fan-out-10000'() {
    const figures = await benchFanOut()
    const [small, large] = figures.fleets
    const rows: Row[] = [
      ['to 10,000 ÷ to 1,000: time', large.ms / small.ms, 'at most', 12],
      ['to 10,000 ÷ to 1,000: operations', large.operations / small.operations, 'at most', 12],
      ['hub with 10,000 members: peak MB', large.peakMb, 'at most', 600],
    ]
    return { figures, rows }
  },
}

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS)
const unknown = names.find((name) => !Object.hasOwn(PARTS, name))
if (unknown) throw new Error(`there is no part "${unknown}"; choose from ${Object.keys(PARTS).join(', ')}`)

const rounded = (_: string, value: unknown) => (typeof value === 'number' ? Number(value.toPrecision(4)) : value)
const machine = `${cpus().length} × ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.versions.node}`
console.log(`Local timings, on SQLite, with the members on the same machine: ${machine}, load ${loadavg()[0]}\n`)

const rows: Row[] = []
for (const name of names) {
  const result = await PARTS[name]()
  rows.push(...result.rows)
  console.log(`${name}: ${JSON.stringify(result.figures, rounded)}\n`)
}
const isMet = ([, value, bound, target]: Row): boolean => (bound === 'at most' ? value <= target : value >= target)
const cells = rows.map((row) => [
  row[0],
  `${rounded('', row[1])}`,
  `${row[2]} ${rounded('', row[3])}`,
  isMet(row) ? 'met' : 'MISSED',
])
console.log(table(['MEASURE', 'MEASURED', 'TARGET', ''], cells))
process.exit(rows.every(isMet) ? 0 : 1)
