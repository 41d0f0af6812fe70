// Months in minutes: 1,000 members under edits, with every clock moved on between rounds so that retention comes due.
import { readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import type { AgentPorts } from '../../clients/agent/agent.ts'
import { everyPage } from '../../shared/backup/items.ts'
import { DAY, SECOND, systemClock } from '../../shared/runtime/clock.ts'
import { aConfigMap, aDeployment, aNamespace, aPlacement, PLACEMENTS } from '../support/objects.ts'
import { type BenchHub, startBenchHub } from './hub-under-test.ts'
import { simulatedMembers } from './simulated-members.ts'
import type { Note } from './targets.ts'

const MEMBERS = 1000
const ROUNDS = 15
const EDITS = 2
const HEARTBEAT_SECONDS = 10
/** The audit trail is kept longest, and is full within the first third. */
const LEAP_MS = 30 * DAY
const LEAPING_CLOCK = `let ahead=0;const{now}=Date;Date.now=()=>now()+ahead;process.on('SIGUSR2',()=>{ahead+=${LEAP_MS}})`

export const SOAK_MEASURES = { memoryMb: "the hub's memory", storeMb: 'its items', filesMb: 'its files' }
type Round = Record<keyof typeof SOAK_MEASURES, number>
export type SoakFigures = { rounds: Round[] }

export const peakOf = (rounds: Round[], measure: keyof Round, third: number): number =>
  Math.max(...rounds.slice((third * ROUNDS) / 3, ((third + 1) * ROUNDS) / 3).map((round) => round[measure]))

async function measure(hub: BenchHub): Promise<Round> {
  const memoryMb = hub.memory().now
  let characters = 0
  for await (const items of everyPage((after) => hub.must('POST', '/v1/backup', { after })))
    characters += JSON.stringify(items).length
  const bytes = readdirSync(hub.dir).reduce((sum, file) => sum + statSync(join(hub.dir, file)).size, 0)
  return { memoryMb, storeMb: characters / 1e6, filesMb: bytes / 1e6 }
}

export async function soak(note: Note<SoakFigures>): Promise<SoakFigures> {
  const hub = await startBenchHub([], { NODE_OPTIONS: `--import "data:text/javascript,${LEAPING_CLOCK}"` })
  let ahead = 0
  const clock = { ...systemClock, now: () => Date.now() + ahead }
  let outage: Promise<unknown> = Promise.resolve()
  const ports = ({ connectHub }: AgentPorts): Partial<AgentPorts> => ({
    clock,
    async connectHub(address, signal) {
      const transport = await connectHub(address, signal)
      return { ...transport, send: (request) => outage.then(() => transport.send(request)) }
    },
  })
  await simulatedMembers(hub, { heartbeatSeconds: HEARTBEAT_SECONDS, ports }).growTo(MEMBERS)
  const place = (name: string) =>
    hub.timeUntilApplied(name, MEMBERS, () => hub.apply(aNamespace(name), aDeployment(name, 'web'), aPlacement(name)))
  await place('shop')

  const rounds: Round[] = []
  for (let round = 0; round < ROUNDS; round++) {
    // Each leap also ends every credential, and makes every member Silent. The outage lasts until each has a heartbeat
    // waiting, so that all return together: how many plans a trickle stores varies threefold from round to round.
    outage = Promise.all([hub.untilMembersAre('silent', MEMBERS), delay((HEARTBEAT_SECONDS + 1) * SECOND)])
    process.kill(hub.process().pid, 'SIGUSR2')
    ahead += LEAP_MS
    await outage
    await hub.untilMembersAre('healthy', MEMBERS)
    for (let edit = 0; edit < EDITS; edit++) {
      const settings = aConfigMap('shop', 'settings', { at: `${round}.${edit}` })
      await hub.timeUntilApplied('shop', MEMBERS, () => hub.apply(settings))
    }
    await place(`passing-${round}`)
    await hub.must('DELETE', `${PLACEMENTS}/passing-${round}`)
    while ((await hub.must('GET', '/v1/placements')).items.length > 1) await delay(500)
    await hub.must('DELETE', `/api/v1/namespaces/passing-${round}`)
    await hub.quiet()
    rounds.push(await measure(hub))
    note({ rounds })
  }
  await hub.stop()
  return { rounds }
}
