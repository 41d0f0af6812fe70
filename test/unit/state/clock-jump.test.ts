import { expect, onTestFinished, test } from 'vitest'
import { openSqliteQueues } from '../../../infra/local/sqlite-queue.ts'

test('a message wakes a receiver whose wait the clock has jumped past', async () => {
  let now = 0
  // Its timers never fire, so only the message can end the wait.
  const sleep = (_: number, signal?: AbortSignal) =>
    new Promise<void>((resolve) => signal?.addEventListener('abort', () => resolve()))
  const queues = openSqliteQueues(':memory:', {
    clock: { now: () => now, sleep },
    visibilitySeconds: 30,
    maxReceives: 3,
  })
  onTestFinished(() => queues.close())
  const received = queues.queue('q').receive(20)
  now += 60_000
  await queues.queue('q').send([{ group: 'g', body: 'hello' }])
  expect(await received).toMatchObject([{ body: 'hello' }])
})
