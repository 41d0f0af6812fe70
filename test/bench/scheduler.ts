import type { Cluster, DivisionRule, Policy } from '../../shared/scheduler/inputs.ts'
import { schedule } from '../../shared/scheduler/schedule.ts'

const SIZES = [1000, 10_000, 20_000]
const RUNS = 9

export type SchedulerFigure = { name: string; members: number; assigned: number; firstMs: number; medianMs: number }

function fleetOf(size: number): Cluster[] {
  return Array.from({ length: size }, (_, at) => {
    const scattered = (at * 7919) % size
    const name = `member-${scattered}`
    return {
      name,
      uid: `uid-${at}`,
      labels: { env: at % 10 ? 'prod' : 'test', zone: `zone-${at % 31}`, tier: at % 3 ? 'edge' : 'core', site: name },
      properties: new Map([['available-cpu', BigInt(1000 + ((scattered * 31) % 64_000))]]),
      free: { cpu: 1000 + ((scattered * 31) % 64_000), memory: 2 ** 36 },
      health: { healthy: true, since: 0 },
    }
  })
}

const pickN = (count: number, topologyKeys: string[]): Policy => ({
  count,
  sticky: true,
  tolerations: [],
  maxUnhealthyMs: 300_000,
  anyOf: [{ labelSelector: { matchLabels: { env: 'prod' } } }],
  preferences: [
    { weight: 20, labelSelector: { matchLabels: { tier: 'core' } } },
    { weight: 50, sorter: { name: 'available-cpu', order: 'Descending' } },
  ],
  spread: topologyKeys.map((topologyKey) => ({ topologyKey, maxSkew: 1, whenUnsatisfiable: 'ScheduleAnyway' })),
})

const dividing = (rule: DivisionRule): Policy => ({
  division: { rule, key: 'shop/web', workloads: [{ name: 'web', total: 1_000_003, requests: { cpu: 100 } }] },
})

const POLICIES: Record<string, (members: number) => Policy> = {
  'PickN 100, affinity and spread': () => pickN(100, ['zone']),
  'PickN half, spread by zone': (members) => pickN(members / 2, ['zone']),
  'PickN half, spread by tier and site': (members) => pickN(members / 2, ['tier', 'site']),
  'division by weight': () => dividing({ by: 'weight' }),
  'division by capacity': () => dividing({ by: 'capacity' }),
  'division by planner': () => dividing({ by: 'planner', rebalance: false }),
}

/** Times a first schedule, with no previous state, for each policy and fleet size. */
export function benchScheduler(): SchedulerFigure[] {
  const fleets = SIZES.map(fleetOf)
  return Object.entries(POLICIES).flatMap(([name, policyFor]) =>
    fleets.map((clusters) => {
      const members = clusters.length
      const policy = policyFor(members)
      let assigned = 0
      const times = Array.from({ length: RUNS }, () => {
        const start = performance.now()
        assigned = schedule({ policy, clusters, now: 0 }).assignments.length
        return Math.round((performance.now() - start) * 10) / 10
      })
      return { name, members, assigned, firstMs: times[0], medianMs: times.toSorted((a, b) => a - b)[RUNS >> 1] }
    }),
  )
}
