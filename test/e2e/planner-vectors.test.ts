import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { lookupIn, planReplicas } from '../../shared/scheduler/planner.ts'

if (!process.env.HUBLESS_CORPUS) throw new Error('set HUBLESS_CORPUS to the folder that holds vectors/')
const cases = JSON.parse(readFileSync(join(process.env.HUBLESS_CORPUS, 'vectors', 'planner.json'), 'utf8'))

test.each(cases)('$name', ({ input, expected }) => {
  const { totalReplicas: total, rebalance, preferences, clusters, current, capacity, key } = input
  const preferenceOf = lookupIn(preferences, { weight: 1 })
  const planned = planReplicas(
    clusters.map((name) => ({
      name,
      preference: preferenceOf(name),
      current: current[name],
      capacity: capacity[name],
    })),
    { total, rebalance, key },
  )
  expect(planned).toEqual(
    clusters.map((name) => ({ plan: expected.plan[name], overflow: expected.overflow[name] ?? 0 })),
  )
})
