import { expect, test } from 'vitest'
import { describeExplanation, readExplanation } from '../../../clients/cli/explain.ts'
import { readCursor } from '../../../shared/state/log/projections.ts'
import { eventually } from '../../support/fleet.ts'
import { aPlacement, onLabels } from '../../support/objects.ts'
import { aKubeFleetPlacement, anApp, clientOf, FLEET_ID, KUBEFLEET_ID, startWorld, withFree } from './world.ts'

const MEMBERS = '/apis/hubless.dev/v1alpha1/members'
const pickN = (numberOfClusters: number, clusterAffinity?: object) => ({
  placementType: 'PickN',
  numberOfClusters,
  affinity: clusterAffinity && { clusterAffinity },
})
const requiring = (term: object) => ({
  requiredDuringSchedulingIgnoredDuringExecution: { clusterSelectorTerms: [term] },
})

test('explain gives a reason, a score and the origin of its replicas for each member', async () => {
  const world = await startWorld(['a', 'b', 'c'])
  await world.fleet.must('PATCH', `${MEMBERS}/b`, { metadata: { labels: { disk: 'ssd' } } })
  await world.fleet.must('PATCH', `${MEMBERS}/c`, { spec: { taints: [{ key: 'gpu', effect: 'NoSchedule' }] } })
  const preference = { weight: 20, preference: { labelSelector: { matchLabels: { disk: 'ssd' } } } }
  const policy = pickN(1, { preferredDuringSchedulingIgnoredDuringExecution: [preference] })
  await world.apply(...anApp('web', 5, { 'divide-replicas': 'weight' }, aKubeFleetPlacement('web', policy)))

  const hub = clientOf(world.fleet)
  const text = describeExplanation(await readExplanation(hub, `${KUBEFLEET_ID}/web`))
  expect(text).toContain('2/3 members fit: 1 tainted')
  expect(text).toMatch(/^a +no +spread 0, affinity 0 .* ranked higher/m)
  expect(text).toMatch(/^b +yes +spread 0, affinity 20 \(preference 1: 20\) +picked because it ranked best/m)
  expect(text).toMatch(/^c +no +- +tainted$/m)
  expect(text).toMatch(/^b +Deployment web\/web +5 +5 of 5 \(weight 1\)/m)

  expect((await readExplanation(hub, `${KUBEFLEET_ID}/web`, 'c')).items).toMatchObject([{ name: 'c' }])
  await expect(readExplanation(hub, `${KUBEFLEET_ID}/web`, 'z')).rejects.toThrow('404')
  await expect(readExplanation(hub, `${KUBEFLEET_ID}/other`)).rejects.toThrow('404')
})

test('an unschedulable placement sums up why, and explain pages through every member', async () => {
  const world = await startWorld(['a', 'b'])
  const unjoined = Array.from({ length: 210 }, (_, at) => ({
    apiVersion: 'hubless.dev/v1alpha1',
    kind: 'Member',
    metadata: { name: `m${at}` },
  }))
  await world.apply(...unjoined, ...anApp('web', 1, {}, aPlacement('web', onLabels({ env: 'prod' }))))
  expect(await world.scheduled('web')).toMatchObject({
    status: 'False',
    message: expect.stringContaining('0/2 members fit: 2 label mismatch'),
  })
  const { items } = await readExplanation(clientOf(world.fleet), `${FLEET_ID}/web`)
  expect([new Set(items.map(({ name }) => name)).size, items.at(-1)?.reason]).toEqual([212, 'not in the fleet'])
})

test("a member's change wakes only the placements that it can affect", async () => {
  const world = await startWorld(['a', 'b'])
  const { a } = world.members
  a.facts = { resources: withFree('2') }
  await world.pass(0)
  const available = { name: 'resources.kubernetes-fleet.io/available-cpu', operator: 'Ge', values: ['8'] }
  const roomy = requiring({ propertySelector: { matchExpressions: [available] } })
  await world.act('cordon', 'a')
  await world.apply(...anApp('picked-b', 1, {}, aKubeFleetPlacement('picked-b', pickN(1))))
  await world.act('uncordon', 'a')
  await world.apply(
    ...anApp('all', 1),
    ...anApp('only-b', 1, {}, aPlacement('only-b', { clusterNames: ['b'] })),
    ...anApp('by-capacity', 4, { 'divide-replicas': 'capacity' }),
    ...anApp('roomy', 1, {}, aKubeFleetPlacement('roomy', pickN(1, roomy))),
  )

  async function wokenBy(change: () => Promise<unknown>): Promise<string[]> {
    world.operations.length = 0
    await change()
    await world.settle()
    const { resourceVersion } = (await world.fleet.must('GET', `${MEMBERS}/a`)).metadata
    await eventually(async () => expect(await readCursor(world.ws)).toBeGreaterThanOrEqual(Number(resourceVersion)))
    const marks = world.operations.filter(({ operation, pk }) => operation === 'update' && pk.includes('"decide"'))
    return [...new Set(marks.map(({ pk }) => /\/([\w-]+)"/.exec(pk)?.[1] ?? pk))].sort()
  }
  const frees = (cpu: string) => () => {
    a.facts = { resources: withFree(cpu) }
    return a.beat()
  }

  expect(await wokenBy(frees('4'))).toEqual([])
  expect(world.operations.filter(({ pk }) => pk.startsWith('decisions#'))).toEqual([])
  expect(await wokenBy(() => world.fleet.must('PATCH', `${MEMBERS}/a`, { metadata: { labels: { x: 'y' } } }))).toEqual(
    [],
  )
  expect(await wokenBy(frees('9'))).toEqual(['roomy'])
  expect(await wokenBy(frees('1'))).toEqual([])
  expect(world.replicas('roomy')).toBe('1/-')
  expect(await wokenBy(() => world.silence('a'))).toEqual(['all', 'by-capacity', 'roomy'])
})
