// `npm run bench [-- PART…]`: prints every figure as JSON, then the table of docs/performance.md.
import { once } from 'node:events'
import { cpus, loadavg, totalmem } from 'node:os'
import { createInterface } from 'node:readline'
import { MINUTE, SECOND } from '../../shared/runtime/clock.ts'
import { ROOT } from '../support/hub-process.ts'
import { spawnTethered } from '../support/processes.ts'
import { bundleOf, makeBundles } from './bundles.ts'
import { PARTS, WHOLE_RUN } from './parts.ts'
import { judge, type Row } from './targets.ts'

/** For the process that holds the simulated members. The hub gets no flag. */
const NODE_FLAGS = ['--max-old-space-size=8192', '--max-semi-space-size=128']

/** Whatever the part started ends with its process, so one that fails leaves the machine quiet for the next. */
async function measure(name: string): Promise<{ figures: object; failure?: string }> {
  const { limitMinutes } = PARTS[name]
  const child = spawnTethered(process.execPath, [...NODE_FLAGS, bundleOf('run-part'), name], { cwd: ROOT })
  const limit = setTimeout(() => child.kill('SIGKILL'), limitMinutes * MINUTE)
  const closed = once(child, 'close')
  const figures = {}
  child.stderr.pipe(process.stderr, { end: false })
  for await (const line of createInterface({ input: child.stdout })) Object.assign(figures, JSON.parse(line))
  const [code, signal] = await closed
  clearTimeout(limit)
  if (child.killed) return { figures, failure: `it was stopped after ${limitMinutes} minutes` }
  return { figures, failure: code === 0 ? undefined : `it ended with ${code ?? signal}` }
}

const names = process.argv.length > 2 ? process.argv.slice(2) : WHOLE_RUN
const unknown = names.find((name) => !Object.hasOwn(PARTS, name))
if (unknown) throw new Error(`there is no part "${unknown}"; choose from ${Object.keys(PARTS).join(', ')}`)

await makeBundles()
const machine = `${cpus().length} × ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.versions.node}`
const load = loadavg()[0]
const secondsSince = (start: number): number => Math.round((performance.now() - start) / SECOND)
const shortened = (_: string, value: unknown): unknown =>
  typeof value === 'number' ? Number(value.toPrecision(4)) : value

const rows: (Row & { part: string })[] = []
let hasFailed = false
for (const name of names) {
  const start = performance.now()
  const { figures, failure } = await measure(name)
  const outcome = `${secondsSince(start)} s${failure ? `; FAILED: ${failure}` : ''}`
  console.log(`${name} (${outcome}): ${JSON.stringify(figures, shortened)}\n`)
  rows.push(...PARTS[name].targets.map((target, at) => ({ ...judge(target, figures), part: at ? '' : `\`${name}\`` })))
  hasFailed ||= failure !== undefined
}
console.log(`Local timings from one run of ${secondsSince(0)} s, begun at a load of ${load}: ${machine}.\n`)
console.log('| Part | Measure | Target | Measured |\n|---|---|---|---|')
for (const { part, measure, target, measured } of rows)
  console.log(`| ${part} | ${measure} | ${target} | ${measured} |`)
process.exitCode = !hasFailed && rows.every(({ isMet }) => isMet) ? 0 : 1
