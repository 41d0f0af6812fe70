import fc from 'fast-check'
import { expect, test } from 'vitest'
import { apportion } from '../../../shared/scheduler/apportion.ts'
import { mayAffect } from '../../../shared/scheduler/may-affect.ts'
import { heaviestFirst, planReplicas, tieBreaker } from '../../../shared/scheduler/planner.ts'
import { schedule } from '../../../shared/scheduler/schedule.ts'
import { aCluster, divided, MINUTE, namesOf, stored, Timeline } from './builders.ts'

const RUNS = Number(process.env.HUBLESS_PROPERTY_RUNS ?? 100)
const check = (...args) => fc.assert(fc.property(...args), { seed: 4, numRuns: RUNS })
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0)
const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 })
const rarely = fc.nat(5).map((number) => number === 5)

const NAMES = [...'abcdef']
const name = fc.constantFrom(...NAMES)
const labels = fc.record({ env: fc.constantFrom('prod', 'prod', 'test'), zone: fc.constantFrom('x', 'y', 'z') })
const traits = fc.record({
  labels,
  cordoned: rarely,
  draining: rarely,
  taints: rarely.map((is) => (is ? [{ key: 'gpu' }] : [])),
  free: fc.record({ cpu: fc.nat(4000), memory: fc.nat(2 ** 30) }),
  properties: fc.bigInt(0n, 9n).map((cpu) => new Map([['cpu', cpu]])),
})
const fleet = fc.tuple(...NAMES.map((each) => traits.map((fields) => aCluster(each, fields))))
const constraint = (topologyKey) =>
  fc.record({
    topologyKey,
    maxSkew: fc.integer({ min: 1, max: 3 }),
    whenUnsatisfiable: fc.constantFrom('DoNotSchedule', 'ScheduleAnyway'),
  })
const perMember = (value) => fc.dictionary(fc.constantFrom('*', '*', ...NAMES), value)
const preference = fc
  .tuple(fc.nat(5), fc.nat(2), maybe(fc.nat(8)))
  .map(([weight, min, more]) => ({ weight, minReplicas: min, maxReplicas: more === undefined ? more : min + more }))
const ownRule = fc.oneof(
  fc.record({ by: fc.constant('weight'), weights: perMember(fc.nat(9)) }),
  fc.constant({ by: 'capacity' }),
)
const rule = fc.oneof(
  ownRule,
  fc.record({ by: fc.constant('planner'), rebalance: fc.boolean(), preferences: perMember(preference) }),
)
const anyOf = maybe(
  fc.constantFrom(
    [{ labelSelector: { matchLabels: { env: 'prod' } } }],
    [{ properties: [{ name: 'cpu', operator: 'Gt', millis: 2n }] }],
  ),
)
const policy = fc.record({
  count: maybe(fc.nat(4)),
  anyOf,
  sticky: fc.boolean(),
  tolerations: maybe(fc.constant([])),
  preferences: maybe(fc.constant([{ weight: 9, sorter: { name: 'cpu', order: 'Descending' } }])),
  spread: fc.array(constraint(fc.constant('zone')), { maxLength: 1 }),
  maxUnhealthyMs: maybe(fc.constant(MINUTE)),
  failover: maybe(
    fc.record({ afterMs: fc.constantFrom(0, MINUTE), failbackAfterMs: maybe(fc.constantFrom(0, MINUTE)) }),
  ),
  budget: maybe(fc.constantFrom({ minAvailable: 2 }, { maxUnavailable: '30%' })),
  division: maybe(fc.tuple(fc.nat(30), rule).map(([total, each]) => divided(total, each))),
})
const step = (method, ...args) => fc.tuple(fc.constant(method), ...args)
const fault = fc.oneof(
  step('silence', name),
  step('revive', name),
  step('wait', fc.nat(3 * MINUTE)),
  step('report', name),
  step('settle'),
  step('change', name, fc.record({ draining: fc.boolean() })),
)
const anyStep = fc.oneof(
  { arbitrary: fault, weight: 6 },
  step('change', name, traits),
  step('report', name, fc.record({ ready: fc.nat(3), stuck: fc.nat(2) })),
  step('edit', fc.oneof(policy, fc.record({ anyOf }))),
  step('scale', fc.nat(30)),
)
const history = fc.array(anyStep, { maxLength: 30, size: 'max' })

function replay(line, steps, after = () => {}) {
  for (const [method, ...args] of steps) {
    if (method === 'scale' && !line.policy.division) continue
    const before = line.result
    after(line[method](...args), before)
  }
  return line
}

const outcomeOf = ({ state, assignments, unfilledPicks, unplacedReplicas, held }) =>
  JSON.stringify({ state, assignments, unfilledPicks, unplacedReplicas, held })

test('totals and bounds are kept', () => {
  check(policy, fleet, history, (first, clusters, steps) => {
    replay(new Timeline(first, clusters), steps, ({ policy: { count, division }, result }) => {
      const picks = result.assignments.filter(({ picked }) => picked).length
      if (count !== undefined) expect(picks + result.unfilledPicks).toBe(count)
      if (!division) return
      const [{ total }] = division.workloads
      const { members } = result.state
      expect(sum(members.map(({ shares }) => shares.web.share)) + (result.unplacedReplicas.web ?? 0)).toBe(total)
      for (const { name, shares } of members) {
        const { maxReplicas = total } = division.rule.preferences?.[name] ?? division.rule.preferences?.['*'] ?? {}
        expect(shares.web.share >= 0 && shares.web.share <= maxReplicas).toBe(true)
      }
      expect(result.assignments.every(({ replicas }) => replicas.web <= total)).toBe(true)
    })
  })
})

test('scheduling a result again changes nothing, until the time that it names', () => {
  check(policy, fleet, history, (first, clusters, steps) => {
    replay(new Timeline(first, clusters), steps, ({ input, result, now }) => {
      expect(outcomeOf(schedule(input))).toBe(outcomeOf(result))
      const later = (result.nextCheckAt ?? now + 1000 * MINUTE) - 1
      expect(outcomeOf(schedule({ ...input, now: later }))).toBe(outcomeOf(result))
    })
  })
})

test('the order of the input does not matter', () => {
  const order = fc.shuffledSubarray([...NAMES.keys()], { minLength: NAMES.length })
  check(policy, fleet, history, policy, order, (first, clusters, steps, next, places) => {
    const input = { ...replay(new Timeline(first, clusters), steps).input, policy: next }
    const previous = { ...input.previous, members: input.previous.members.toReversed() }
    const results = [
      schedule(input),
      schedule({ ...input, previous, clusters: places.map((at) => input.clusters[at]) }),
    ]
    const [straight, shuffled] = results.map((each) => stored({ ...each, explained: NAMES.map(each.explain) }))
    expect(shuffled).toEqual(straight)
  })
})

test('a member that does not fit moves nothing by joining', () => {
  check(policy, fleet, history, traits, (first, clusters, steps, fields) => {
    const line = replay(new Timeline(first, clusters), steps)
    // A larger fleet may end a hold, and a new domain changes the skew.
    fc.pre(!line.result.held)
    const { assignments } = line.result
    const stranger = aCluster('stranger', { ...fields, labels: {}, draining: false, cordoned: true })
    expect(line.join(stranger).result.assignments).toEqual(assignments)
  })
})

test('a change that mayAffect lets pass changes nothing', () => {
  const health = fc.record({ healthy: fc.boolean(), since: fc.constant(0) })
  const fields = fc.oneof(
    traits.chain((all) => fc.constantFrom(...Object.entries(all).map((entry) => Object.fromEntries([entry])))),
    fc.record({ health }),
    fc.constantFrom({ leaving: true }, { evacuating: true }, undefined),
  )
  check(
    policy,
    fleet,
    history,
    fc.array(fc.tuple(name, fields), { minLength: 8 }),
    (first, clusters, steps, changes) => {
      const { input, result } = replay(new Timeline(first, clusters), steps)
      for (const [changed, change] of changes) {
        const before = input.clusters.find((each) => each.name === changed)
        const after = change && { ...before, ...change }
        const isAssigned = result.assignments.some((each) => each.name === changed)
        if (mayAffect(input.policy, before, after, { ...result.interest, isAssigned, now: input.now })) continue
        const next = schedule({
          ...input,
          clusters: input.clusters.flatMap((each) => (each === before ? (after ?? []) : each)),
        })
        expect(outcomeOf(next)).toBe(outcomeOf(result))
      }
    },
  )
})

test('mayAffect wakes only those that can care', () => {
  const rich = { properties: [{ name: 'cpu', operator: 'Gt', millis: 5n }] }
  const [before, after] = [1n, 9n].map((cpu) => aCluster('a', { properties: new Map([['cpu', cpu]]) }))
  const wakes = (each, context?) =>
    mayAffect(each, before, after, { isShort: false, hasSilentPicks: false, isAssigned: false, now: 0, ...context })
  const pickN = { count: 2, sticky: true, anyOf: [rich] }
  expect([wakes(pickN), wakes(pickN, { isAssigned: true }), wakes({}, { isAssigned: true })]).toEqual([
    false,
    false,
    false,
  ])
  expect(wakes({ count: 2, names: ['b'] }, { isShort: true })).toBe(false)
  expect([wakes(pickN, { isShort: true }), wakes({ anyOf: [rich] })]).toEqual([true, true])
})

test('faults and drains never take a ready replica that the total needs, nor anything from a silent member', () => {
  const failover = fc.record({ afterMs: fc.constantFrom(0, MINUTE), failbackAfterMs: maybe(fc.constant(MINUTE)) })
  const anyRule = fc.oneof(
    fc.constantFrom({ by: 'weight' }, { by: 'capacity' }),
    fc.record({ by: fc.constant('planner'), rebalance: fc.boolean() }),
  )
  const faults = fc.array(fault, { maxLength: 40, size: 'max' })
  check(
    maybe(fc.integer({ min: 1, max: 4 })),
    failover,
    fc.nat(20),
    anyRule,
    faults,
    (count, settings, total, each, steps) => {
      const line = new Timeline({ count, failover: settings, division: divided(total, each) }, NAMES).settle()
      let reports = new Map()
      const pass = line.pass.bind(line)
      line.pass = () => {
        reports = new Map(line.observed)
        const before = line.replicas
        const after = pass().replicas
        const healthy = line.clusters.filter(({ health }) => health.healthy)
        const readyUnder = (replicas) =>
          sum(healthy.map(({ name, uid }) => Math.min(replicas[name] ?? 0, reports.get(uid)?.workloads.web.ready ?? 0)))
        expect(readyUnder(after)).toBeGreaterThanOrEqual(Math.min(total, readyUnder(before)))
        for (const { name } of line.clusters.filter(
          (cluster) => !healthy.includes(cluster) && cluster.name in before,
        )) {
          expect(after[name]).toBeGreaterThanOrEqual(before[name])
        }
        return line
      }
      replay(line, steps)
    },
  )
})

test('own division lowers no share when the total rises, and raises none when it falls', () => {
  check(ownRule, fleet, fc.array(fault), fc.array(fc.nat(60), { minLength: 5 }), (each, clusters, steps, totals) => {
    const line = replay(new Timeline({ failover: { afterMs: 0 }, division: divided(10, each) }, clusters), steps)
    const shares = () => new Map(line.result.state.members.map(({ name, shares }) => [name, shares.web.share]))
    for (const total of totals) {
      const [before, direction] = [shares(), Math.sign(total - line.policy.division.workloads[0].total)]
      line.scale(total)
      for (const [member, share] of shares()) expect([0, direction]).toContain(Math.sign(share - before.get(member)))
    }
  })
})

test('apportioning equals handing out one replica at a time', () => {
  const claim = fc.tuple(fc.oneof(fc.nat(9), fc.maxSafeNat()), fc.nat(3), fc.nat(40))
  check(fc.array(claim, { maxLength: 8 }), fc.nat(150), (rows, extra) => {
    const claims = rows.map(([weight, min, more], at) => ({ name: `m${at}`, weight, hash: at, min, max: min + more }))
    const counts = claims.map(({ min }) => min)
    const total = sum(counts) + extra
    const need = (a, b) => BigInt(a.weight) * BigInt(2 * counts[b.hash] + 1)
    for (let left = extra; left > 0; left--) {
      const open = claims.filter(({ weight, max, hash }) => weight && counts[hash] < max)
      const [next] = open.sort((a, b) => Number(need(b, a) - need(a, b)) || b.weight - a.weight)
      if (next) counts[next.hash]++
    }
    expect(apportion(claims, total)).toEqual(counts)
  })
})

test('spreading equals scoring every member anew for each pick', () => {
  const value = (count) => fc.nat(count).map(String)
  const members = fc.array(fc.record({ zone: value(2), rack: value(9), good: value(1) }, { requiredKeys: [] }), {
    maxLength: 30,
    size: 'max',
  })
  const constraints = fc.array(constraint(fc.constantFrom('zone', 'rack', 'good')), { maxLength: 3 })
  check(members, constraints, fc.nat(30), (all, spread, count) => {
    const clusters = all.map((each, at) => aCluster(`m${10 + at}`, { labels: each }))
    const picked = []
    const scoreIn = ({ topologyKey: key, maxSkew, whenUnsatisfiable }, cluster) => {
      if (!cluster.labels[key]) return 0
      const countOf = (domain) => picked.filter((each) => each.labels[key] === domain).length
      const counts = [...new Set(all.flatMap((each) => each[key] ?? []))].map(countOf)
      const [own, most] = [countOf(cluster.labels[key]), Math.max(...counts)]
      const change = own === most ? 1 : counts.filter((each) => each <= own).length === 1 ? -1 : 0
      if (most - Math.min(...counts) + change <= maxSkew) return -change
      return whenUnsatisfiable === 'ScheduleAnyway' ? -1000 : -Infinity
    }
    while (picked.length < count) {
      const [best] = clusters
        .filter((cluster) => !picked.includes(cluster))
        .map((cluster) => ({
          cluster,
          score: 10 * sum(spread.map((each) => scoreIn(each, cluster))) + Number(cluster.labels.good === '1'),
        }))
        .filter(({ score }) => score > -Infinity)
        .reverse()
        .sort((a, b) => b.score - a.score)
      if (!best) break
      picked.push(best.cluster)
    }
    const preferences = [{ weight: 1, labelSelector: { matchLabels: { good: '1' } } }]
    const result = schedule({ policy: { count, spread, preferences }, clusters, now: 0 })
    expect(namesOf(result)).toBe(
      picked
        .map((each) => each.name)
        .sort()
        .join(' '),
    )
  })
})

test('skipping idle rounds equals running every round of the planner', () => {
  const row = fc.record({
    weight: fc.nat(6),
    min: fc.nat(3),
    max: maybe(fc.nat(90)),
    current: fc.nat(60),
    capacity: maybe(fc.nat(90)),
  })
  check(fc.array(row, { maxLength: 5 }), fc.nat(30), (given, extra) => {
    const rows = given.map(({ max = Infinity, capacity = Infinity, ...rest }, at) => ({
      ...rest,
      max,
      capacity,
      name: `m${at}`,
      hash: tieBreaker(`m${at}`, ''),
      plan: 0,
      overflow: 0,
    }))
    const total = sum(rows.map(({ current }) => current)) + extra
    let left = total
    const grow = (each, count) => {
      each.plan += count
      left -= count
      return count
    }
    let open = rows.toSorted(heaviestFirst)
    for (const each of open) grow(each, Math.min(each.min, left, each.capacity))
    for (const each of open) {
      each.credit = grow(each, Math.max(0, Math.min(Math.min(each.current, each.max, each.capacity) - each.plan, left)))
    }
    for (let goOn = true; goOn && left > 0 && open.some(({ weight }) => weight); ) {
      const [pot, weights] = [left, sum(open.map(({ weight }) => weight))]
      goOn = false
      open = open.filter((each) => {
        const share = Math.min(Math.ceil((pot * each.weight) / weights), left)
        const paid = Math.min(share, each.credit)
        const asked = each.plan + share - paid
        each.credit -= paid
        each.overflow = Math.max(0, Math.min(asked, each.max) - each.capacity)
        if (grow(each, Math.min(asked, each.max, each.capacity) - each.plan) > 0 || paid) goOn = true
        return each.plan === asked
      })
    }
    const clusters = rows.map((each) => ({
      ...each,
      preference: { weight: each.weight, minReplicas: each.min, maxReplicas: each.max },
    }))
    expect(planReplicas(clusters, { total, rebalance: false, key: '' })).toEqual(
      rows.map(({ plan, overflow }) => ({ plan, overflow: Math.min(overflow, left) })),
    )
  })
})
