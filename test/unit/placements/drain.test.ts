import { expect, test } from 'vitest'
import { drainMember } from '../../../clients/cli/drain.ts'
import { aDeployment, MEMBER_CLUSTERS } from '../../support/objects.ts'
import { anApp, clientOf, startWorld } from './world.ts'

const EVENLY = { 'divide-replicas': 'weight' }

test('a cordoned member keeps what it has and takes nothing new, also after an edit through a dialect', async () => {
  const world = await startWorld(['a', 'b'])
  await world.apply(...anApp('web', 4, EVENLY))
  await world.act('cordon', 'a')
  await world.fleet.must('PATCH', `${MEMBER_CLUSTERS}/a`, { spec: { heartbeatPeriodSeconds: 59 } })
  await world.apply(aDeployment('web', 'web', { replicas: 8 }), ...anApp('new', 1))
  expect([world.replicas('web'), world.replicas('new')]).toEqual(['2/6', '-/1'])
  await world.act('uncordon', 'a')
  expect([world.replicas('web'), world.replicas('new')]).toEqual(['2/6', '1/1'])
})

test('drains stop at the disruption budget, and the command says what holds them up', async () => {
  const world = await startWorld(['a', 'b', 'c'])
  await world.apply(...anApp('web', 1, { 'max-unavailable': '1' }))
  const said: string[] = []
  const sleep = (ms: number) => world.settle().then(() => world.clock.skip(ms * 100))
  const drain = (name: string) =>
    drainMember(clientOf(world.fleet), name, {
      timeoutSeconds: 90,
      clock: { now: world.clock.now, sleep },
      say: (line) => said.push(line),
    })

  expect(await drain('a')).toMatchObject({ remaining: 0 })
  await world.pass(0)
  await expect(drain('b')).rejects.toThrow(/b is not drained after 90 s: .*web: being drained.*disruption budget/)
  expect([world.replicas('web'), said.at(-1)]).toEqual(['-/1/1', expect.stringContaining('disruption budget')])

  await world.act('uncordon', 'a')
  expect(world.replicas('web')).toBe('1/-/1')
})

test('a drain takes replicas away only once they are ready elsewhere', async () => {
  const world = await startWorld(['a', 'b'])
  await world.apply(...anApp('web', 6, EVENLY))
  world.members.b.readyUpTo = 5
  await world.act('drain', 'a')
  expect(world.replicas('web')).toBe('3/6')
  world.members.b.readyUpTo = 6
  await world.settle()
  expect(world.replicas('web')).toBe('-/6')
})

test('without failover a silent member neither blocks a drain nor gets its replicas, and the last copy stays', async () => {
  const world = await startWorld(['a', 'b', 'c'])
  await world.apply(...anApp('web', 6, EVENLY))
  await world.silence('c')
  await world.act('drain', 'a')
  expect(world.replicas('web')).toBe('-/4/2')
  await world.act('drain', 'b')
  expect([world.replicas('web'), (await world.scheduled('web')).message]).toEqual([
    '-/4/2',
    expect.stringContaining('no member can take 4 replicas'),
  ])
})
