import { expect, test } from 'vitest'
import { readDecision } from '../../../shared/placements/decision.ts'
import { MINUTE } from '../../../shared/runtime/clock.ts'
import { blobPartitions } from '../../../shared/state/blobs.ts'
import { conditionIn, PLACEMENTS } from '../../support/objects.ts'
import { configMap, placed } from '../agent/world.ts'
import { startKruiseWorld } from '../kruise/world.ts'

async function losePlan(world, name: string) {
  const { hub, store } = world.hub()
  const lost = (await readDecision(hub.open('root'), (await world.placement(name)).id))?.shards[0].plan as string
  for (const pk of blobPartitions('root')) await store.delete({ pk, sk: lost })
  // A restart empties the cache of blobs.
  await world.backUp()
  return lost
}

async function withLostPlan() {
  const { world, edge } = await placed(['shop', 'bank'])
  const lost = await losePlan(world, 'shop')
  await world.apply([configMap('shop', 'settings', 'v2'), configMap('bank', 'settings', 'v2')])
  await world.pass(MINUTE)
  return { world, edge, lost }
}

test('a placement whose stored plan is lost says so, keeps what members have, and hides no other from a list', async () => {
  const { world, edge, lost } = await withLostPlan()
  expect(await world.placement('shop')).toMatchObject({
    scheduled: { status: 'Unknown', reason: 'HubError', message: expect.stringContaining(lost) },
    applied: { status: 'Unknown' },
    rollout: { status: 'Unknown', reason: 'HubError' },
    counts: { targets: 1, applied: 0, ready: 0, unknown: 1 },
  })
  expect((await world.placement('bank')).applied.status).toBe('True')
  const { items } = await world.admin('GET', PLACEMENTS)
  const applied = items.map((item) => [item.metadata.name, conditionIn(item, 'Applied').status])
  expect(Object.fromEntries(applied)).toEqual({ shop: 'Unknown', bank: 'True' })
  expect([edge.valueOf('shop'), edge.valueOf('bank')]).toEqual(['v1', 'v2'])
})

test('it says so of a later generation too', async () => {
  const { world, lost } = await withLostPlan()
  const { apiVersion, kind, spec } = await world.admin('GET', `${PLACEMENTS}/shop`)
  await world.apply([
    { apiVersion, kind, metadata: { name: 'shop' }, spec: { ...spec, policy: { clusterNames: ['far'] } } },
  ])
  expect(conditionIn(await world.admin('GET', `${PLACEMENTS}/shop`), 'Scheduled')).toMatchObject({
    message: expect.stringContaining(lost),
    observedGeneration: 2,
  })
})

test("it fails neither the matrix nor a drain's progress", async () => {
  const { world, lost } = await withLostPlan()
  const [shop, bank] = [(await world.placement('shop')).id, (await world.placement('bank')).id]
  expect((await world.admin('POST', '/v1/matrix', { members: ['edge', 'far'] })).cells).toMatchObject([
    { placement: bank, member: 'edge', progress: 'Ready' },
    { placement: shop, member: 'edge', progress: 'Unknown', message: expect.stringContaining(lost) },
  ])
  expect((await world.admin('GET', '/v1/members/edge/drain')).first).toMatchObject([
    { placement: bank },
    { placement: shop, reason: expect.stringContaining(lost) },
  ])
})

test('its replicas are not called available', async () => {
  const world = await startKruiseWorld()
  await world.join('a')
  await world.place()
  await world.untilShares({ a: 10 })
  await world.pass(MINUTE)
  const available = async () => conditionIn({ status: await world.status() }, 'Available').status
  expect(await available()).toBe('True')
  await losePlan(world, 'web')
  await world.edit({ spec: { totalReplicas: 50 } })
  expect(await available()).toBe('Unknown')
})
