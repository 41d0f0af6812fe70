import { expect, test, vi } from 'vitest'
import { reconcileFunction } from '../../../functions/reconcile.ts'
import type { Hub } from '../../../shared/hub.ts'
import { MINUTE } from '../../../shared/runtime/clock.ts'
import { handleOverdue } from '../../../shared/state/overdue.ts'
import { dueAt, type Task } from '../../../shared/state/tasks.ts'
import { readTaskStates, runTask, wake } from '../../../shared/state/wake-ups.ts'
import { testState } from '../../support/state.ts'

const task: Task = { kind: 'decide', workspace: 'root', placement: 'web' }
const child: Task = { kind: 'status', workspace: 'root', placement: 'web' }

function setUp() {
  const { instance, sent, clock } = testState()
  const deps = instance()
  const queued = () => sent.splice(0).map(({ body }) => JSON.parse(body))
  // A reminder opens no workspace.
  const consume = (body: object) => reconcileFunction(deps as unknown as Hub)(JSON.stringify(body), deps.logger)
  const swept = async () => {
    queued()
    await handleOverdue(deps)
    const all = queued()
    for (const { reminder, ...each } of all) if (reminder) await consume({ ...each, reminder })
    return [...all.filter(({ reminder }) => !reminder), ...queued()]
  }
  return { deps, clock, queued, consume, swept }
}

test('many wake-ups queue one message, and one pass clears them', async () => {
  const { deps, queued, swept } = setUp()
  await Promise.all(Array.from({ length: 50 }, () => wake(deps, [task])))
  expect(queued()).toEqual([task])
  const pass = vi.fn(async () => ({}))
  await runTask(deps, pass, task)
  expect(pass).toHaveBeenCalledTimes(1)
  expect(await swept()).toEqual([])
})

test('a wake-up during a pass gives another pass', async () => {
  const { deps } = setUp()
  const pass = vi.fn(async () => ({})).mockImplementationOnce(() => wake(deps, [task]).then(() => ({})))
  await runTask(deps, pass, task)
  expect(pass).toHaveBeenCalledTimes(2)
})

test.each([
  ['none', 0, [250]],
  ['a few', 2, [250, 250, 250]],
  ['no end of them', Infinity, [250, 250, 250, 250]],
])('a pass that gathers wake-ups waits for a lull, or its limit: %s', async (_, wakes, expected) => {
  const { deps } = setUp()
  const slept: number[] = []
  async function sleep(ms: number) {
    if (slept.push(ms) <= wakes) await wake(deps, [task])
  }
  const pass = vi.fn(async () => ({})).mockResolvedValueOnce({ gatherMs: 1000 })
  await runTask({ ...deps, clock: { now: deps.clock.now, sleep } }, pass, task)
  expect(slept).toEqual(expected)
  expect(pass).toHaveBeenCalledTimes(wakes ? 2 : 1)
})

test('a slow pass goes again even if a concurrent one has already cleared the task', async () => {
  const { deps } = setUp()
  const slow = vi
    .fn(async () => ({}))
    .mockImplementationOnce(() => runTask(deps, async () => ({}), task).then(() => ({})))
  await runTask(deps, slow, task)
  expect(slow).toHaveBeenCalledTimes(2)
})

test('the sweep queues a task whose message was lost, however often it is woken since', async () => {
  const { deps, swept } = setUp()
  await wake(deps, [task])
  await wake(deps, [task])
  expect(await swept()).toEqual([task])
})

test('the sweeps that meet a task in a backlog add no pass to it', async () => {
  const { deps, queued, consume } = setUp()
  await wake(deps, [task])
  for (let sweep = 0; sweep < 3; sweep++) await handleOverdue(deps)
  const [own, ...reminders] = queued()
  expect(reminders).toHaveLength(3)
  await runTask(deps, async () => ({}), own)
  for (const reminder of reminders) await consume(reminder)
  expect(queued()).toEqual([])
})

test('a timer is queued when it is due, and an earlier wake-up does not wait for it', async () => {
  const { deps, clock, queued, swept } = setUp()
  await runTask(deps, async () => ({ timer: clock.now() + MINUTE }), task)
  expect(await swept()).toEqual([])
  clock.skip(MINUTE)
  expect(await swept()).toEqual([task])
  await runTask(deps, async () => ({ timer: clock.now() + MINUTE }), task)
  await wake(deps, [task])
  expect(queued()).toEqual([task])
})

test('a task that never finishes gives up its turn', async () => {
  const { deps, clock, queued } = setUp()
  await runTask(deps, async () => ({ unfinished: clock.skip(2000) === undefined }), task)
  expect(queued()).toEqual([task])
})

test('an inline task that fails is left to the queue, and does not fail its parent', async () => {
  const { deps, queued, swept } = setUp()
  await runTask(deps, async (each) => (each === task ? { inline: child } : Promise.reject(new Error('no'))), task)
  expect(queued()).toEqual([child])
  expect(await swept()).toEqual([child])
})

test('a failing task is retried by the queue, then by timer, and shows its error until it succeeds', async () => {
  const { deps, clock, swept } = setUp()
  const failing = () => Promise.reject(new Error('throttled'))
  for (let attempt = 0; attempt < 3; attempt++) await expect(runTask(deps, failing, task)).rejects.toThrow('throttled')
  await runTask(deps, failing, task)
  expect(await readTaskStates(deps.store, [task, child])).toEqual([
    { dirty: false, error: 'throttled' },
    { dirty: false },
  ])
  expect(await swept()).toEqual([])
  clock.skip(MINUTE)
  expect(await swept()).toEqual([task])
  await runTask(deps, async () => ({}), task)
  expect(await readTaskStates(deps.store, [task])).toEqual([{ dirty: false }])
})

test('an expired tombstone is deleted, but not an item that a stale index still lists', async () => {
  const { deps, clock } = setUp()
  const [old, reused] = ['old', 'reused'].map((sk) => ({ pk: 'p', sk }))
  await deps.store.put({ ...old, ...dueAt(old, clock.now() - 1) })
  await deps.store.put(reused)
  await handleOverdue({ ...deps, store: { ...deps.store, due: async () => ({ items: [old, reused] }) } })
  expect(await deps.store.getMany([old, reused])).toEqual([undefined, reused])
})
