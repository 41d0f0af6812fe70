import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { openSqliteQueues } from '../../../infra/local/sqlite-queue.ts'
import { HOUR, SECOND } from '../../../shared/runtime/clock.ts'
import { steppedClock } from '../../support/stepped-clock.ts'
import { tempDir } from '../../support/temp-dir.ts'

const message = { group: 'g', body: 'body' }

function open(path = ':memory:') {
  const clock = steppedClock()
  const queues = openSqliteQueues(path, { clock, visibilitySeconds: 10, maxReceives: 2 })
  onTestFinished(queues.close)
  return { clock, queues, queue: queues.queue('work') }
}

test('opening again shows the messages that were in flight, and keeps attempts, dead letters and queues apart', async () => {
  const path = join(tempDir(), 'queues.db')
  const first = open(path)
  await first.queue.send([{ group: 'done', body: 'done' }])
  await first.queue.acknowledge(await first.queue.receive(0))
  await first.queues.queue('other').send([{ group: 'g', body: 'other' }])
  await first.queue.send([message])
  await first.queue.receive(0)
  await first.queues.close()

  const second = open(path)
  expect(await second.queue.receive(0)).toMatchObject([{ ...message, attempt: 2 }])
  await second.clock.advance(10 * SECOND)
  expect(await second.queue.receive(0)).toEqual([])
  await second.queues.close()

  const third = open(path)
  expect(await third.queue.deadLetters.list(10)).toMatchObject([message])
  expect(await third.queues.queue('other').receive(0)).toMatchObject([{ body: 'other' }])
})

test('a waiting receiver is woken by an acknowledgement, a shortened delay, a timeout and closing', async () => {
  const { queue, queues, clock } = open()
  await queue.send([message])
  const held = await queue.receive(0)
  await queue.send([{ group: 'g', body: 'second' }])
  const [second] = await Promise.all([queue.receive(20), queue.acknowledge(held)])
  const [again] = await Promise.all([queue.receive(20), queue.retryAfter(second, 0)])
  expect(again).toMatchObject([{ body: 'second', attempt: 2 }])

  await queue.send([{ group: 'g', body: 'third' }])
  const [third] = await Promise.all([queue.receive(20), clock.advance(10 * SECOND)])
  expect(third).toMatchObject([{ body: 'third' }])
  expect((await Promise.all([queue.receive(20), queues.close()]))[0]).toEqual([])
})

test('a receipt is void once the message was received again', async () => {
  const { queue, clock } = open()
  await queue.send([message])
  const stale = await queue.receive(0)
  await clock.advance(10 * SECOND)
  await queue.receive(0)
  await queue.send([message])
  await queue.retryAfter(stale, 0)
  await queue.acknowledge(stale)
  expect(await queue.receive(0)).toEqual([])
})

test('a clock that is set back holds up no message', async () => {
  const { queue, clock } = open()
  await queue.send([message])
  await clock.advance(-HOUR)
  const first = await queue.receive(0)
  expect(first).toMatchObject([message])
  await queue.retryAfter(first, 1)
  await clock.advance(SECOND)
  expect(await queue.receive(0)).toMatchObject([message])
})

test('a deep group takes turns with the others', async () => {
  const { queue } = open()
  await queue.send([...Array(30).fill(message), { group: 'quiet', body: 'body' }])
  await queue.acknowledge(await queue.receive(0))
  expect((await queue.receive(0))[0]?.group).toBe('quiet')
})
