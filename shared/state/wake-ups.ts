import { backoffMs } from '../runtime/backoff.ts'
import { type Clock, MINUTE, SECOND } from '../runtime/clock.ts'
import { type Logger, messageOf } from '../runtime/logger.ts'
import { mapParallel } from '../runtime/parallel.ts'
import type { Random } from '../runtime/random.ts'
import type { Message, Queue } from './queue.ts'
import { type Condition, exists, type Item, type Key, type Store } from './store.ts'
import { DIRTY, dueAt, encodeTask, messageFor, type Task } from './tasks.ts'

/** A busy task goes back to the queue after this long, so that it neither starves others nor outlives its function. */
const TURN_MS = 5 * SECOND
/** After so many failures the queue stops retrying a task, and a timer takes over. */
const QUEUE_RETRIES = 3
const PARKED_BACKOFF = { firstMs: 5 * SECOND, maxMs: 5 * MINUTE }
const SHORTEST_REST_MS = 10
/** A stream of wake-ups has ended once none has come for this long. */
const LULL_MS = 250
const MAX_ERROR_LENGTH = 300
const TASK_PREFIX = 'task#'

export type WakeDeps = { store: Store; reconcileQueue: Queue; random: Random }
type RunDeps = WakeDeps & { clock: Clock; logger: Logger }

export type Outcome = {
  /** Tasks that this pass has given something to do. */
  downstream?: Task[]
  /** One of those, to be run here and now in place of a trip through the queue. */
  inline?: Task
  /** The pass stopped at its deadline. */
  unfinished?: boolean
  /** When to run again even if nothing wakes it. */
  timer?: number
  /** A costly pass stays marked this long afterwards, so that a stream of wake-ups becomes few passes. */
  restMs?: number
  /** After that it stays marked while wake-ups keep coming, for this long at most. */
  gatherMs?: number
}

/** Reads the present state, and is safe to run twice, also at the same time. */
export type Pass = (task: Task, deadline: number) => Promise<Outcome>

/** A task has an item only while it is dirty or has a timer. Each mark gives the item a new `version`. */
const keyOfTask = (task: Task): Key => ({ pk: TASK_PREFIX + encodeTask(task), sk: 'due' })

async function mark({ store, random }: WakeDeps, task: Task): Promise<{ version: string; turnedDirty: boolean }> {
  const key = keyOfTask(task)
  const version = random.uuid()
  const before = await store.update(key, {
    set: { task: encodeTask(task), version, ...dueAt(key, DIRTY) },
    returns: 'before',
  })
  // Seeing our own version means that the SDK repeated the call.
  return { version, turnedDirty: before?.due !== DIRTY || before.version === version }
}

const enqueue = async ({ reconcileQueue }: WakeDeps, tasks: Task[]): Promise<void> =>
  tasks.length ? reconcileQueue.send(tasks.map((task) => messageFor(encodeTask(task)))) : undefined

/** Makes sure that a pass of each task starts after this call. Many wake-ups of one task become one pass. */
export async function wake(deps: WakeDeps, tasks: readonly Task[]): Promise<void> {
  const distinct = [...new Map(tasks.map((task) => [encodeTask(task), task])).values()]
  const marks = await mapParallel(distinct, (task) => mark(deps, task))
  await enqueue(
    deps,
    distinct.filter((_, at) => marks[at]?.turnedDirty),
  )
}

/** Starts a periodic task, unless it is dirty or has a timer already. */
export async function wakeIfIdle(deps: WakeDeps, task: Task): Promise<void> {
  if (!(await deps.store.get(keyOfTask(task)))) await wake(deps, [task])
}

/**
 * What `sweep` sends for a task that is dirty. Its own message may be lost, or only waiting in a backlog: then this one
 * comes after it, and finds nothing to do. So a hub that is behind does not run each pass again for every sweep.
 */
export function reminderFor(item: Item): Message {
  const message = messageFor(String(item.task))
  if (item.due !== DIRTY || !item.pk.startsWith(TASK_PREFIX)) return message
  return { ...message, body: JSON.stringify({ ...JSON.parse(message.body), reminder: true }) }
}

export const isReminder = (body: string): boolean => JSON.parse(body).reminder === true

/** The pass gets a message of its own, which is repeated if it dies, whatever has become of the mark by then. */
export async function remind(deps: WakeDeps, task: Task): Promise<void> {
  if ((await deps.store.get(keyOfTask(task)))?.due === DIRTY) await enqueue(deps, [task])
}

/** `error` is why a task's last pass failed, if it has not succeeded since. */
export async function readTaskStates(
  store: Store,
  tasks: readonly Task[],
): Promise<{ dirty: boolean; error?: string }[]> {
  const items = await store.getMany(tasks.map(keyOfTask))
  return items.map((item) => ({ dirty: item?.due === DIRTY, error: item?.error?.toString() }))
}

/** False only for a task that is not running, and will not unless it is woken. */
export const arePending = async (store: Store, tasks: readonly Task[]): Promise<boolean[]> =>
  (await store.getMany(tasks.map(keyOfTask))).map((item) => item !== undefined)

const versionOf = async ({ store }: WakeDeps, task: Task): Promise<string | undefined> =>
  (await store.get(keyOfTask(task)))?.version?.toString()

/** Runs passes until one has seen everything that woke the task. */
export async function runTask(deps: RunDeps, pass: Pass, task: Task, knownVersion?: string): Promise<void> {
  const deadline = deps.clock.now() + TURN_MS
  let version = knownVersion
  do {
    // A repeated message runs too, under a mark of its own: an earlier pass may have died after a stale write.
    version ??= (await versionOf(deps, task)) ?? (await mark(deps, task)).version
    const unchanged: Condition = ['version', '=', version]
    try {
      const outcome = await pass(task, deadline)
      const [child] = await Promise.all([
        outcome.inline && mark(deps, outcome.inline),
        wake(deps, outcome.downstream ?? []),
      ])
      const [settled] = await Promise.all([
        rested(deps, task, version, outcome).then(
          () => !outcome.unfinished && settle(deps, task, unchanged, outcome.timer),
        ),
        outcome.inline && child?.turnedDirty && runInline(deps, pass, outcome.inline, child.version),
      ])
      if (settled) return
    } catch (error) {
      return recordFailure(deps, task, unchanged, error)
    }
    version = undefined
  } while (deps.clock.now() < deadline)
  // Another pass may have cleared the mark, and without one a lost message would be the end of it.
  await mark(deps, task)
  await enqueue(deps, [task])
}

async function rested(
  deps: RunDeps,
  task: Task,
  version: string,
  { restMs = 0, gatherMs = 0 }: Outcome,
): Promise<void> {
  if (restMs >= SHORTEST_REST_MS) await deps.clock.sleep(restMs)
  let seen: string | undefined = version
  for (let left = gatherMs; left >= LULL_MS; left -= LULL_MS) {
    await deps.clock.sleep(LULL_MS)
    const before: string | undefined = seen
    seen = await versionOf(deps, task)
    if (seen === before) return
  }
}

const runInline = (deps: RunDeps, pass: Pass, task: Task, version: string): Promise<void> =>
  runTask(deps, pass, task, version).catch(() => enqueue(deps, [task]))

async function settle({ store }: RunDeps, task: Task, unchanged: Condition, timer?: number): Promise<boolean> {
  const key = keyOfTask(task)
  if (timer === undefined) return store.delete(key, unchanged)
  const set = { ...dueAt(key, timer), error: undefined, failures: undefined }
  return (await store.update(key, { set, when: unchanged })) !== undefined
}

/** Throws, to have the queue retry, unless the task keeps failing and could be parked. */
async function recordFailure(deps: RunDeps, task: Task, unchanged: Condition, error: unknown): Promise<void> {
  const { store, clock, random, logger } = deps
  logger.error({ task, error: messageOf(error) }, 'a reconcile pass failed')
  const key = keyOfTask(task)
  const set = { error: messageOf(error).slice(0, MAX_ERROR_LENGTH) }
  const failures = Number((await store.update(key, { set, add: { failures: 1 }, when: exists }))?.failures ?? 0)
  const retryAt = clock.now() + backoffMs(PARKED_BACKOFF, failures - QUEUE_RETRIES, random)
  const parked = failures > QUEUE_RETRIES && (await store.update(key, { set: dueAt(key, retryAt), when: unchanged }))
  if (!parked) throw error
}
