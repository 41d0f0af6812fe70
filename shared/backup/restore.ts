import { LEASE_SHARDS } from '../members/lease.ts'
import { mapParallel } from '../runtime/parallel.ts'
import type { Random } from '../runtime/random.ts'
import { FORMAT_KEY, isKeyOf, requireKnownFormat } from '../state/format.ts'
import { type Item, keyOf } from '../state/store.ts'
import { DIRTY, dueAt, encodeTask, type Task } from '../state/tasks.ts'
import { wake } from '../state/wake-ups.ts'
import { everyPage, partsOf, type Table } from './items.ts'
import { resealTable } from './rotate-key.ts'

type Options = {
  random: Random
  replace?: boolean
  /** The key that the hub will start with, if that is known, and then its former ones. */
  keys?: Uint8Array[]
}

const ITEMS_AT_ONCE = 200
/** The first sweep queues what is marked. */
const NO_QUEUE = { send: async (): Promise<void> => undefined }

const isFormat = ({ pk, sk }: Item): boolean => pk === FORMAT_KEY.pk && sk === FORMAT_KEY.sk

async function isEmpty({ scan }: Table): Promise<boolean> {
  for await (const items of everyPage(scan)) if (items.length) return false
  return true
}

function tasksFor(item: Item): Task[] {
  const { family, workspace } = partsOf(item)
  if (family === 'decisions') return [{ kind: 'decide', workspace, placement: item.sk }]
  if (family !== 'cursor' || item.sk !== 'projected') return []
  return Array.from({ length: LEASE_SHARDS }, (_, shard) => ({ kind: 'members', workspace, shard }))
}

/**
 * `read` gives the backup's items from the start, and throws if they are not all there. It is read once before anything
 * is written. The store gets a new epoch, so every member holds what it has until an admin accepts.
 */
export async function restore(
  table: Table,
  read: () => AsyncIterable<Item>,
  { random, replace, keys = [] }: Options,
): Promise<number> {
  const { store, scan } = table
  let format: Item | undefined
  const newest = new Map<string, Item>()
  for await (const item of read()) {
    if (isFormat(item)) format = item
    if (partsOf(item).family === 'log') newest.set(item.pk, keyOf(item))
  }
  if (!format) throw new Error('the backup does not say which format its hub had')
  requireKnownFormat(format)
  const [hubKey] = keys
  const backupKey = keys.find((key) => isKeyOf(format, key, random))
  if (hubKey && !backupKey)
    throw new Error(
      "the hub's encryption key does not open this backup: put the backup's `hub.json` in its directory, or its key in HUBLESS_ENCRYPTION_KEY",
    )
  if (!replace && !(await isEmpty(table)))
    throw new Error('the store is not empty; --replace deletes all that it holds')

  await store.put({ ...format, unfinished: 'restore' })
  for await (const items of everyPage(scan))
    await mapParallel(items, async (item) => isFormat(item) || store.delete(keyOf(item)))

  const tasks: Task[] = []
  const batch: Item[] = []
  const write = (): Promise<unknown> => mapParallel(batch.splice(0), (item) => store.put(item))
  let count = 0
  for await (const item of read()) {
    count++
    tasks.push(...tasksFor(item))
    if (!isFormat(item) && batch.push(item) === ITEMS_AT_ONCE) await write()
  }
  await write()
  for (const key of newest.values()) {
    const task = encodeTask({ kind: 'follow', workspace: partsOf(key).workspace })
    await store.update(keyOf(key), { set: { task, ...dueAt(key, DIRTY) } })
  }
  await wake({ store, random, reconcileQueue: NO_QUEUE }, tasks)
  const restored = { ...format, epoch: random.uuid() }
  if (hubKey && backupKey && backupKey !== hubKey) await resealTable(table, restored, backupKey, hubKey, random)
  else await store.put(restored)
  return count
}
