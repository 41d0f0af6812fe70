import * as z from 'zod'
import type { Random } from '../runtime/random.ts'
import type { Cipher } from './cipher.ts'
import { exists, isNew, type Key, type Store } from './store.ts'

/** `migrations[n]` takes a store from format n + 1 to n + 2. Each must be safe to run twice, also concurrently. */
export type Migration = (store: Store, cipher: Cipher) => Promise<void>
const MIGRATIONS: readonly Migration[] = []

const FORMAT_KEY: Key = { pk: 'hub', sk: 'format' }
const formatItem = z.object({ format: z.int().min(1), epoch: z.string(), keyCheck: z.string() })

/** Readies the store for this release, and returns its epoch: a name for this one history of the fleet. */
export async function openFormat(
  { store, cipher, random }: { store: Store; cipher: Cipher; random: Random },
  migrations = MIGRATIONS,
): Promise<string> {
  const current = migrations.length + 1
  const keyCheck = cipher.address('key check')
  let item = await store.get(FORMAT_KEY)
  if (!item) {
    await store.put({ ...FORMAT_KEY, format: current, epoch: random.uuid(), keyCheck }, isNew)
    item = await store.get(FORMAT_KEY)
  }

  const { format } = formatItem.pick({ format: true }).parse(item)
  if (format > current) {
    throw new Error(`the store has format ${format}, but this release reads up to format ${current}: upgrade hubless`)
  }
  const stored = formatItem.parse(item)
  if (stored.keyCheck !== keyCheck)
    throw new Error('the encryption key is not the one that this store was written with')

  for (let from = format; from < current; from++) {
    await migrations[from - 1]?.(store, cipher)
    await store.update(FORMAT_KEY, { set: { format: from + 1 }, when: { all: [exists, ['format', '=', from]] } })
  }
  return stored.epoch
}
