import { describe, expect, test } from 'vitest'
import { planReplicas, tieBreaker } from '../../../shared/scheduler/planner.ts'
import { aCluster, divided, Timeline } from './builders.ts'

const INT32 = 2 ** 31 - 1
const byWeight = (total, weights) => ({ division: divided(total, { by: 'weight', weights }) })

describe('by weight', () => {
  test('S19: shares follow the total up and down', () => {
    const line = new Timeline(byWeight(0, { a: 5, b: 3, c: 1 }), [...'abc'])
    const rising = Array.from({ length: 19 }, (_, total) => Object.values(line.scale(total).replicas))
    rising.forEach((shares, total) => {
      expect(shares[0] + shares[1] + shares[2]).toBe(total)
      expect(shares.every((share, at) => share >= (rising[total - 1]?.[at] ?? 0))).toBe(true)
    })
    expect([rising[9], rising[18]]).toEqual([
      [5, 3, 1],
      [10, 6, 2],
    ])
    for (let total = 18; total >= 0; total--) {
      expect(Object.values(line.scale(total).replicas)).toEqual(rising[total])
      expect(Object.values(line.pass().replicas)).toEqual(rising[total])
    }
  })

  test('the largest numbers divide exactly', () => {
    const line = new Timeline(byWeight(INT32, { a: 2 ** 63, b: 2 ** 63, c: 1, d: 2 ** 62 }), [...'abcd'])
    expect(line.replicas).toEqual({ a: 858993459, b: 858993459, c: 0, d: 429496729 })
  })

  test('without any weight nothing is placed', () => {
    expect(new Timeline(byWeight(3, { z: 1 }), ['a']).result.unplacedReplicas).toEqual({ web: 3 })
  })

  test('names that objects inherit are ordinary names', () => {
    const division = {
      rule: { by: 'weight', weights: { '*': 1 } },
      key: '',
      workloads: [{ name: '__proto__', total: 2 }],
    }
    const { assignments } = new Timeline({ division }, ['constructor', 'b']).pass().result
    expect(assignments.map(({ replicas }) => JSON.stringify(replicas))).toEqual(['{"__proto__":1}', '{"__proto__":1}'])
  })

  test('new weights take ready replicas away only as their replacements become ready', () => {
    const line = new Timeline(byWeight(8, { a: 3, b: 1 }), [...'ab']).settle()
    expect(line.edit(byWeight(8, { a: 1, b: 3 })).replicas).toEqual({ a: 6, b: 6 })
    expect(line.report('b', { ready: 3 }).replicas).toEqual({ a: 5, b: 6 })
    expect(line.report('b').replicas).toEqual({ a: 2, b: 6 })
  })

  test('replicas that are known not to be ready move at once', () => {
    const line = new Timeline(byWeight(8, { a: 3, b: 1 }), [...'ab']).report('a b', { ready: 0 })
    expect(line.edit(byWeight(8, { a: 1, b: 3 })).replicas).toEqual({ a: 2, b: 6 })
  })

  test('a member that is no longer selected hands its replicas over first', () => {
    const line = new Timeline(byWeight(4, {}), [...'ab']).settle().edit({ names: ['b'] })
    expect(line.replicas).toEqual({ a: 2, b: 4 })
    expect(line.report('b').replicas).toEqual({ b: 4 })
  })
})

describe('by capacity', () => {
  const free = (cores) => ({ free: { cpu: cores * 1000, memory: 2 ** 40 } })
  const start = (total) =>
    new Timeline({ division: divided(total, { by: 'capacity' }, { cpu: 1000 }) }, [
      aCluster('a', free(30)),
      aCluster('b', free(10)),
    ])

  test('our own pods move nothing, and do not skew the next rise', () => {
    const line = start(20).change('a', free(15)).change('b', free(5))
    expect(line.settle().replicas).toEqual({ a: 15, b: 5 })
    expect(line.scale(40).replicas).toEqual({ a: 30, b: 10 })
  })

  test("other people's pods steer only new replicas", () => {
    const line = start(20).settle().change('a', free(0)).change('b', free(50))
    expect(line.replicas).toEqual({ a: 15, b: 5 })
    expect(line.scale(24).replicas).toEqual({ a: 15, b: 9 })
  })

  test('stuck replicas move, unless they are stuck everywhere', () => {
    expect(start(20).report('b').report('a', { ready: 11, stuck: 4 }).report('b').replicas).toEqual({ a: 11, b: 9 })
    expect(start(20).report('a', { ready: 0, stuck: 15 }).replicas).toEqual({ a: 15, b: 5 })
  })

  test('workloads of one placement share the room', () => {
    const workloads = ['web', 'api'].map((name) => ({ name, total: 1, requests: { cpu: 1000 } }))
    const division = { rule: { by: 'capacity' }, key: '', workloads }
    const { assignments } = new Timeline({ division }, [aCluster('a', free(1)), aCluster('b', free(1))]).result
    expect(assignments.map(({ replicas }) => replicas.web + replicas.api)).toEqual([1, 1])
  })
})

describe("by Kruise's planner", () => {
  const weights = { a: { weight: 1 }, '*': { weight: 2 } }
  const kruise = (rebalance, preferences = weights, total = 10) => ({
    failover: { afterMs: 0 },
    division: divided(total, { by: 'planner', rebalance, preferences }),
  })

  test('hashes with FNV-1', () => {
    expect([tieBreaker('A', ''), tieBreaker('paris', 'shop/web')]).toEqual([84696414, 3414146965])
  })

  test('a billion rounds of credit take no time', () => {
    const clusters = ['A', 'B'].map((name) => ({ name, preference: { weight: 2 ** 63 }, current: 1e9 }))
    const planned = planReplicas(clusters, { total: 2e9 + 1, rebalance: false, key: '' })
    expect(planned.map(({ plan }) => plan)).toEqual([1e9, 1e9 + 1])
  })

  test.each([
    [true, { a: 2, b: 4, c: 4 }],
    [false, { a: 0, b: 5, c: 5 }],
  ])("a silent member's share moves at once, and its copy stays (rebalance %s)", (rebalance, end) => {
    const line = new Timeline(kruise(rebalance), [...'abc']).settle()
    expect(line.replicas).toEqual({ a: 2, b: 4, c: 4 })
    expect(line.silence('a').report('b c').replicas).toEqual({ a: 2, b: 5, c: 5 })
    expect(line.report('a', { ready: 0 }).revive('a').replicas).toEqual({ ...end, b: 5, c: 5 })
    expect(line.settle().replicas).toEqual(end)
  })

  test('without rebalance, new weights and members move no running replica', () => {
    const line = new Timeline(kruise(false), [...'abc']).settle().join(aCluster('d'))
    expect(line.edit(kruise(false, { '*': { weight: 1 } })).replicas).toEqual({ a: 2, b: 4, c: 4, d: 0 })
  })

  test('with no member left nothing changes', () => {
    const line = new Timeline(kruise(false), [...'abc']).settle().edit({ anyOf: [] })
    expect(line.replicas).toEqual({ a: 2, b: 4, c: 4 })
    expect(line.edit({ anyOf: undefined }).replicas).toEqual({ a: 2, b: 4, c: 4 })
  })

  test('stuck replicas overflow to the others and come back', () => {
    const line = new Timeline(kruise(true, {}), [...'ab']).settle().report('a', { ready: 2, stuck: 3 })
    expect(line.report('b').replicas).toEqual({ a: 5, b: 8 })
    expect(line.result.explain('a').replicas[0].reason).toContain('3 more to find out when it has room')
    expect(line.report('a').replicas).toEqual({ a: 5, b: 5 })
  })

  test('without rebalance they stay where they went', () => {
    const line = new Timeline(kruise(false, {}), [...'ab']).settle().report('a', { ready: 2, stuck: 3 })
    expect(line.report('b').settle().replicas).toEqual({ a: 2, b: 8 })
  })
})
