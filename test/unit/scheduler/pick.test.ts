import { describe, expect, test } from 'vitest'
import { schedule } from '../../../shared/scheduler/schedule.ts'
import { aCluster, MINUTE, namesOf, Timeline } from './builders.ts'

const run = (policy, clusters, now = 0) => schedule({ policy, clusters, now })
const prod = { labelSelector: { matchLabels: { env: 'prod' } } }
const withNodes = (name, nodes, fields = {}) =>
  aCluster(name, { properties: new Map([['nodes', BigInt(nodes)]]), ...fields })
const inZone = (name, zone) => aCluster(name, { labels: { zone } })
const spread = (whenUnsatisfiable, maxSkew = 1) => [{ topologyKey: 'zone', maxSkew, whenUnsatisfiable }]

describe('rules', () => {
  const taints = [{ key: 'gpu', value: 'yes' }]
  const down = { health: { healthy: false, since: 0 } }
  test.each([
    ['no terms', {}, { anyOf: [] }, 'label mismatch'],
    ['a second term', { labels: { env: 'prod' } }, { anyOf: [{ labelSelector: { matchLabels: { a: 'b' } } }, prod] }],
    [
      'a missing property',
      {},
      { anyOf: [{ properties: [{ name: 'x', operator: 'Ne', millis: 1n }] }] },
      'property mismatch',
    ],
    ['taints that are ignored', { taints }, {}],
    ['a taint', { taints }, { tolerations: [] }, 'tainted'],
    ['another value', { taints }, { tolerations: [{ key: 'gpu', value: 'no' }] }, 'tainted'],
    ['an equal toleration', { taints }, { tolerations: [{ key: 'gpu', value: 'yes' }] }],
    ['a toleration of all', { taints }, { tolerations: [{ operator: 'Exists' }] }],
    [
      'a second taint',
      { taints: [...taints, { key: 'b' }] },
      { tolerations: [{ key: 'gpu', operator: 'Exists' }] },
      'tainted',
    ],
    ['unknown kinds', {}, { requiredKinds: ['CloneSet'] }, 'not known to serve the kind CloneSet'],
    ['a missing kind', { kinds: [] }, { requiredKinds: ['CloneSet'] }, 'without the kind CloneSet'],
    ['a missing namespace', { namespaces: new Set() }, { requiredNamespace: 'shop' }, 'without the namespace shop'],
    ['unreported namespaces', {}, { requiredNamespace: 'shop' }],
    ['a cordon', { cordoned: true }, {}, 'cordoned'],
    ['silence where health is no filter', down, {}],
    ['five minutes of silence', down, { maxUnhealthyMs: 5 * MINUTE }],
    ['longer silence', down, { maxUnhealthyMs: 5 * MINUTE - 1 }, 'unhealthy'],
    ['no heartbeat yet', { health: undefined }, { maxUnhealthyMs: MINUTE }, 'not joined yet'],
  ])('%s', (_, cluster, policy, reason?) => {
    const { picked, reason: given } = run(policy, [aCluster('a', cluster)], 5 * MINUTE).explain('a')
    expect(picked ? undefined : given).toBe(reason)
  })

  test.each(Object.entries({ Gt: 'c', Ge: 'b c', Lt: 'a', Le: 'a b', Eq: 'b', Ne: 'a c' }))('%s', (operator, names) => {
    const policy = { anyOf: [{ properties: [{ name: 'nodes', operator, millis: 2n }] }] }
    expect(namesOf(run(policy, [withNodes('a', 1), withNodes('b', 2), withNodes('c', 3)]))).toBe(names)
  })

  test('the summary counts reasons, the commonest first', () => {
    const tainted = { labels: { env: 'prod' }, taints }
    const clusters = Array.from({ length: 40 }, (_, at) => aCluster(`m${at}`, at < 2 ? tainted : {}))
    expect(run({ count: 3, anyOf: [prod], tolerations: [] }, clusters)).toMatchObject({
      summary: '0/40 members fit: 38 label mismatch, 2 tainted',
      unfilledPicks: 3,
    })
    expect(run({ names: ['m1', 'absent'] }, clusters)).toMatchObject({
      summary: '1/2 members fit: 1 not in the fleet',
      unfilledPicks: 1,
    })
  })
})

describe('scores', () => {
  test('sorters span members that do not fit, and round halves away from zero', () => {
    const preferences = [
      { weight: 10, sorter: { name: 'nodes', order: 'Descending' } },
      { weight: -10, sorter: { name: 'nodes', order: 'Ascending' } },
      { weight: 7, ...prod },
    ]
    const clusters = [withNodes('a', 0), withNodes('b', 1), withNodes('c', 4, { cordoned: true }), aCluster('d')]
    const result = run({ count: 1, preferences }, clusters)
    expect(namesOf(result)).toBe('d')
    expect(result.explain('b').scoreParts.map(({ score }) => score)).toEqual([3, -8, 0])
    expect(result.explain('a').score).toEqual({ spread: 0, affinity: -10 })
    expect(result.explain('nobody')).toBeUndefined()
  })

  test('spread outranks affinity, and the greater name breaks ties', () => {
    const clusters = [inZone('a1', 'a'), inZone('a2', 'a'), inZone('a3', 'a'), inZone('b1', 'b')]
    const preferences = [{ weight: 100, labelSelector: { matchLabels: { zone: 'a' } } }]
    expect(namesOf(run({ count: 2, preferences, spread: spread('ScheduleAnyway', 3) }, clusters))).toBe('a3 b1')
  })

  test('a domain of members that do not fit still limits the skew', () => {
    const clusters = [inZone('a1', 'a'), inZone('a2', 'a'), { ...inZone('b1', 'b'), cordoned: true }]
    expect(run({ count: 2, spread: spread('DoNotSchedule') }, clusters)).toMatchObject({
      unfilledPicks: 1,
      summary: '1/3 members fit: 1 against the topology spread, 1 cordoned',
    })
    expect(run({ count: 2, spread: spread('ScheduleAnyway') }, clusters).explain('a1').score.spread).toBe(-1000)
  })
})

describe('over time', () => {
  const inProd = (name) => aCluster(name, { labels: { env: 'prod' } })

  test('a pick that is not sticky follows the labels', () => {
    const line = new Timeline({ anyOf: [prod] }, [inProd('a'), inProd('b')]).change('a', { labels: {} })
    expect(line.result.drops).toEqual([{ uid: 'uid-a', name: 'a', cause: 'unfit' }])
  })

  test('a sticky pick outlives labels, taints, silence and a better member, but not an edit', () => {
    const line = new Timeline({ count: 1, sticky: true, anyOf: [prod], tolerations: [] }, [inProd('a')])
    line
      .change('a', { labels: {}, taints: [{ key: 'x' }] })
      .silence('a')
      .join(inProd('z'))
    expect(line.names).toBe('a')
    expect(line.result.explain('a').reason).toContain('stays though now label mismatch')
    expect(line.edit({ tolerations: [{ key: 'y' }] }).names).toBe('z')
  })

  test('after an edit the earlier pick wins a tie, and loses to a better score', () => {
    const line = new Timeline({ count: 1, sticky: true }, ['a']).join(inProd('z'))
    expect(line.edit({ tolerations: [] }).names).toBe('a')
    expect(line.edit({ preferences: [{ weight: 1, ...prod }] }).result.drops[0].cause).toBe('policy-edited')
  })

  test('an edit replaces an ineligible pick, which keeps its copy while it is silent', () => {
    const line = new Timeline({ count: 1, sticky: true, maxUnhealthyMs: MINUTE }, ['a', 'b']).silence('b')
    line
      .wait(2 * MINUTE)
      .edit({ tolerations: [] })
      .report('a')
    expect(line.result.assignments).toMatchObject([{ picked: true }, { picked: false }])
    expect(line.revive('b').names).toBe('a')
  })

  test('a lower count drops the unstarted, then the lowest recorded score, then the smallest name', () => {
    const preferences = [{ weight: 1, ...prod }]
    const line = new Timeline({ count: 4, sticky: true, preferences }, [inProd('a'), inProd('b'), inProd('c'), 'd'])
    line.report('a b d').change('d', { labels: { env: 'prod' } })
    expect([3, 2, 1].map((count) => line.edit({ count }).names)).toEqual(['a b d', 'a b', 'b'])
  })

  test('a member that leaves or is evacuated is replaced at once', () => {
    const line = new Timeline({ count: 1, sticky: true }, ['a', 'b', 'c'])
    expect(line.change('c', { leaving: true }).names).toBe('b')
    expect(line.change('b', { evacuating: true }).names).toBe('a')
  })
})
