import { expect, test } from 'vitest'
import { HOUR, MINUTE } from '../../../shared/runtime/clock.ts'
import { aPlacement } from '../../support/objects.ts'
import { aKubeFleetPlacement, anApp, startWorld } from './world.ts'

const HALVES = { 'divide-replicas': 'weight', 'failover-after': '10m' }

test('S17: short silences move nothing, a long one moves once, and work with nowhere to go says so', async () => {
  const world = await startWorld(['a', 'b'])
  const settings = { 'failover-after': '10m' }
  await world.act('cordon', 'b')
  await world.apply(
    ...anApp('web', 1, settings, aKubeFleetPlacement('web', { placementType: 'PickN', numberOfClusters: 1 })),
    ...anApp('pinned', 1, settings, aPlacement('pinned', { clusterNames: ['a'] })),
  )
  await world.act('uncordon', 'b')
  for (let gap = 0; gap < 5; gap++) {
    await world.silence('a')
    await world.pass(4 * MINUTE)
    await world.revive('a')
  }
  expect(world.members.b.history).toEqual({})

  await world.silence('a')
  await world.pass(11 * MINUTE)
  expect(world.replicas('web')).toBe('1/1')
  expect((await world.scheduled('pinned')).message).toContain('nowhere to fail over to from 1 member: a')

  await world.revive('a')
  expect([world.members.a.history, world.members.b.history]).toEqual([{ web: [1, null], pinned: [1] }, { web: [1] }])
})

async function failedOver(settings = {}) {
  const world = await startWorld(['a', 'b'])
  await world.apply(...anApp('web', 6, { ...HALVES, ...settings }))
  await world.silence('a')
  await world.pass(11 * MINUTE)
  expect(world.members.b.history.web).toEqual([3, 6])
  return world
}

test('S18: failback waits for unbroken health, and for a fresh report of ready replicas', async () => {
  const world = await failedOver({ 'failback-after': '20m' })
  await world.revive('a')
  await world.pass(15 * MINUTE)
  await world.silence('a')
  world.members.a.readyUpTo = 2
  await world.revive('a')
  await world.pass(15 * MINUTE)
  expect(world.replicas('web')).toBe('3/6')
  await world.pass(6 * MINUTE)
  expect(world.replicas('web')).toBe('3/6')

  world.members.a.readyUpTo = 3
  await world.settle()
  expect([world.members.a.history.web, world.members.b.history.web]).toEqual([[3], [3, 6, 3]])
})

test('a report from before an outage fails nothing back', async () => {
  const world = await failedOver({ 'failback-after': '0s' })
  await world.members.a.beat()
  await world.settle()
  expect(world.replicas('web')).toBe('3/6')
  await world.revive('a')
  expect(world.replicas('web')).toBe('3/3')
})

test('S18: without failback the old copy goes, but only once its replacement is ready', async () => {
  const world = await failedOver()
  world.members.b.readyUpTo = 4
  await world.settle()
  await world.revive('a')
  expect(world.replicas('web')).toBe('3/6')
  world.members.b.readyUpTo = 6
  await world.settle()
  expect(world.replicas('web')).toBe('0/6')
})

test('when many fall silent together failover is held, and says so', async () => {
  const world = await startWorld(['a', 'b', 'c', 'd'])
  await world.apply(...anApp('web', 8, HALVES))
  await world.silence('a', 'b', 'c')
  await world.pass(30 * MINUTE)
  expect(await world.scheduled('web')).toMatchObject({
    reason: 'FailoverHeld',
    message: expect.stringContaining('3 of 4 members fell silent together'),
  })
  await world.revive('b', 'c')
  expect(world.replicas('web')).toBe('2/2/2/2')

  await world.pass(6 * MINUTE)
  const [, ...others] = world.replicas('web').split('/').map(Number)
  expect(others.sort()).toEqual([2, 3, 3])
})

test('after the hub was down, members get time to reconnect', async () => {
  const world = await startWorld(['a', 'b'])
  await world.apply(...anApp('web', 6, HALVES))
  await world.silence('a')
  // Sweeps are an hour apart here.
  await world.pass(4 * HOUR)
  expect([world.replicas('web'), (await world.scheduled('web')).message]).toEqual([
    '3/3',
    expect.stringContaining('the hub was down'),
  ])
  await world.pass(6 * MINUTE)
  expect(world.replicas('web')).toBe('3/6')
})

test('a member that is leaving keeps its replicas, and the others make up the total', async () => {
  const world = await startWorld(['a', 'b'])
  await world.apply(...anApp('web', 6, HALVES))
  await world.act('leave', 'a')
  expect([world.members.a.history.web, world.members.b.history.web]).toEqual([[3], [3, 6]])
})
