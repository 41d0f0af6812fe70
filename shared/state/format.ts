import * as z from 'zod'
import type { Random } from '../runtime/random.ts'
import { type Cipher, createCipher } from './cipher.ts'
import { exists, type Item, isNew, type Key, type Store } from './store.ts'

/** `migrations[n]` takes a store from format n + 1 to n + 2. Each must be safe to run twice, also concurrently. */
export type Migration = (store: Store, cipher: Cipher) => Promise<void>
const MIGRATIONS: readonly Migration[] = []

export const FORMAT_KEY: Key = { pk: 'hub', sk: 'format' }
const formatItem = z.object({ format: z.int().min(1), epoch: z.string(), keyCheck: z.string() })

const WRONG_KEY = 'the encryption key is not the one that this store was written with'

/** It differs once the key has been changed, so that a release that knows nothing of that refuses the old key too. */
export const keyCheckOf = (cipher: Cipher, isRotated: boolean): string =>
  cipher.address(isRotated ? 'rotated key check' : 'key check')

export function requireKnownFormat(item: Item | undefined, current = MIGRATIONS.length + 1): number {
  const { format } = formatItem.pick({ format: true }).parse(item)
  if (format <= current) return format
  throw new Error(`the store has format ${format}, but this release reads up to format ${current}: upgrade hubless`)
}

/** The key that the store was made with. Throws unless `key` is its present one. */
export function firstKeyIn({ firstKey, keyCheck }: Item, key: Uint8Array, random: Random): Uint8Array {
  const cipher = createCipher(key, random)
  if (!firstKey && keyCheck === keyCheckOf(cipher, false)) return key
  try {
    return Buffer.from(cipher.open(firstKey as Uint8Array), 'base64')
  } catch {
    throw new Error(WRONG_KEY)
  }
}

export function isKeyOf(format: Item, key: Uint8Array, random: Random): boolean {
  try {
    return Boolean(firstKeyIn(format, key, random))
  } catch {
    return false
  }
}

export async function cipherFor(store: Store, key: Uint8Array, random: Random): Promise<Cipher> {
  const item = await store.get(FORMAT_KEY)
  return createCipher(key, random, item?.firstKey && !item.unfinished ? firstKeyIn(item, key, random) : key)
}

/** Readies the store for this release, and returns its epoch: a name for this one history of the fleet. */
export async function openFormat(
  { store, cipher, random }: { store: Store; cipher: Cipher; random: Random },
  migrations = MIGRATIONS,
): Promise<string> {
  const current = migrations.length + 1
  let item = await store.get(FORMAT_KEY)
  if (!item) {
    await store.put(
      { ...FORMAT_KEY, format: current, epoch: random.uuid(), keyCheck: keyCheckOf(cipher, false) },
      isNew,
    )
    item = await store.get(FORMAT_KEY)
  }

  const format = requireKnownFormat(item, current)
  if (item?.unfinished) throw new Error(`\`hubless ${item.unfinished}\` has not finished with this store: run it again`)
  const stored = formatItem.parse(item)
  if (stored.keyCheck !== keyCheckOf(cipher, item?.firstKey !== undefined)) throw new Error(WRONG_KEY)

  for (let from = format; from < current; from++) {
    await migrations[from - 1]?.(store, cipher)
    await store.update(FORMAT_KEY, { set: { format: from + 1 }, when: { all: [exists, ['format', '=', from]] } })
  }
  return stored.epoch
}
