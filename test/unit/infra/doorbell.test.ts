import { expect, test } from 'vitest'
import { CROWD, localDoorbell, POLLS_PER_MEMBER, RUNG_AT_ONCE } from '../../../infra/local/doorbell.ts'
import { stepTimers } from '../../../infra/local/step-timers.ts'
import { SECOND } from '../../../shared/runtime/clock.ts'
import { steppedClock } from '../../support/stepped-clock.ts'

function setUp() {
  const clock = steppedClock()
  const queues = { behindMs: 0 }
  const doorbell = localDoorbell(stepTimers(clock, new AbortController().signal), () => queues.behindMs)
  const ring = (uid: string, sequence: number) => doorbell.ring({ workspace: 'root', uid }, { sequence, work: 'web' })
  function poll(uid: string, after = 0, latest = after) {
    const held: { heard?: number[]; crowded?: boolean; waitSeconds?: number } = {}
    void doorbell
      .wait?.({ workspace: 'root', uid }, { after, latest, waitMs: 20 * SECOND })
      .then(({ rings, ...advice }) => {
        Object.assign(held, advice)
        held.heard = rings.map(({ sequence }) => sequence)
      })
    return held
  }
  return { pass: clock.advance, queues, ring, poll }
}

test('a poll gets its own rings, also one that came before it, and otherwise nothing at its end', async () => {
  const { pass, ring, poll } = setUp()
  await ring('early', 1)
  const polls = [poll('early'), poll('late'), poll('never')]
  await ring('late', 1)
  await pass(0)
  expect(polls).toEqual([{ heard: [1] }, { heard: [1] }, {}])
  await pass(20 * SECOND)
  expect(polls[2]).toEqual({ heard: [] })
})

test('only so many members are rung at once, and each makes room by polling again, or by taking too long', async () => {
  const { pass, ring, poll } = setUp()
  const uids = Array.from({ length: RUNG_AT_ONCE + 10 }, (_, at) => `member-${at}`)
  const polls = uids.map((uid) => poll(uid))
  const rung = () => polls.filter(({ heard }) => heard).length
  for (const uid of uids) await ring(uid, 1)
  await pass(0)
  expect(rung()).toBe(RUNG_AT_ONCE)
  poll(uids[0], 1)
  await pass(0)
  expect(rung()).toBe(RUNG_AT_ONCE + 1)
  await pass(2 * SECOND)
  expect(rung()).toBe(uids.length)
})

test('among many polls, a ring says that the hub is crowded, and offers longer polls', async () => {
  const { pass, ring, poll } = setUp()
  const polls = Array.from({ length: CROWD }, (_, at) => poll(`member-${at}`))
  await ring('member-0', 1)
  await pass(0)
  expect(polls[0]).toEqual({ heard: [1], crowded: true, waitSeconds: 60 })
})

test('so does a poll that ends with none', async () => {
  const { pass, poll } = setUp()
  const polls = Array.from({ length: CROWD + 1 }, (_, at) => poll(`member-${at}`))
  await pass(21 * SECOND)
  expect(polls[0]).toEqual({ heard: [], crowded: true, waitSeconds: 60 })
})

test('a ring from before a restart is made up from the lease', async () => {
  const { pass, poll } = setUp()
  const held = poll('a', 3, 5)
  await pass(SECOND)
  expect(held).toEqual({ heard: [5] })
})

test('while the queues are behind, a member that has just had news gathers more, up to a gap', async () => {
  const { pass, queues, ring, poll } = setUp()
  await ring('a', 1)
  poll('a')
  queues.behindMs = 3 * SECOND
  const held = poll('a', 1)
  for (const sequence of [2, 3, 5]) await ring('a', sequence)
  await pass(2 * SECOND)
  expect(held).toEqual({})
  await pass(SECOND)
  expect(held).toEqual({ heard: [2, 3] })
})

test('a member cannot pile up polls', async () => {
  const { pass, poll } = setUp()
  const polls = Array.from({ length: POLLS_PER_MEMBER + 1 }, () => poll('a'))
  await pass(0)
  expect(polls).toEqual([{ heard: [] }, ...Array(POLLS_PER_MEMBER).fill({})])
})
