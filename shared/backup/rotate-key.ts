// Seals everything again under a new key, in a store that no hub is using. If it breaks off, run it again.
import { mapParallel } from '../runtime/parallel.ts'
import type { Random } from '../runtime/random.ts'
import { chunkedAs, chunkKeysOf } from '../state/blobs.ts'
import { createCipher } from '../state/cipher.ts'
import { FORMAT_KEY, firstKeyIn, isKeyOf, keyCheckOf, requireKnownFormat } from '../state/format.ts'
import { type Item, keyOf, type Store } from '../state/store.ts'
import { everyPage, partsOf, type Table } from './items.ts'

/** Nothing for what is under the new key already. */
type Reseal = (sealed: Uint8Array) => Uint8Array | undefined

function attempt<T>(step: () => T): T | undefined {
  try {
    return step()
  } catch {
    return undefined
  }
}

/** The header names the new chunks only once they are whole. */
async function resealChunks(store: Store, header: Item, reseal: Reseal, random: Random): Promise<void> {
  const keys = chunkKeysOf(header)
  const sealed = reseal(Buffer.concat((await store.getMany(keys)).map((chunk) => chunk?.data as Uint8Array)))
  if (!sealed) return
  const next = chunkedAs(keyOf(header), sealed, Number(header.touchedAt), random)
  await mapParallel(next.chunks, (chunk) => store.put(chunk))
  await store.put(next.header)
}

async function resealItem(store: Store, item: Item, reseal: Reseal, random: Random): Promise<unknown> {
  const { family } = partsOf(item)
  // A session is under a key that only its browser can make.
  if (family === 'session' || family === 'link') return store.delete(keyOf(item))
  if (family === 'hub' || (family === 'blobs' && item.sk.includes('#'))) return undefined
  if (family === 'blobs' && item.chunks) return resealChunks(store, item, reseal, random)
  const changed = Object.entries(item).flatMap(([name, value]) => {
    const sealed = value instanceof Uint8Array && reseal(value)
    return sealed ? [[name, sealed]] : []
  })
  return changed.length && store.put({ ...item, ...Object.fromEntries(changed) })
}

async function deleteSpareChunks({ store, scan }: Table): Promise<void> {
  for await (const items of everyPage(scan)) {
    const chunks = items.filter((item) => partsOf(item).family === 'blobs' && item.sk.includes('#'))
    await mapParallel(chunks, async (chunk) => {
      const [sk = '', upload] = chunk.sk.split('#')
      if ((await store.get({ pk: chunk.pk, sk }))?.upload !== upload) await store.delete(keyOf(chunk))
    })
  }
}

/** Its last write is `format` under the new key, which also takes away the mark of an unfinished store. */
export async function resealTable(
  table: Table,
  format: Item,
  oldKey: Uint8Array,
  newKey: Uint8Array,
  random: Random,
): Promise<void> {
  const { store, scan } = table
  const [before, after] = [createCipher(oldKey, random), createCipher(newKey, random)]
  const firstKey = firstKeyIn(format, oldKey, random)
  const reseal: Reseal = (sealed) =>
    attempt(() => after.open(sealed)) === undefined ? after.seal(before.open(sealed)) : undefined
  for await (const items of everyPage(scan)) await mapParallel(items, (item) => resealItem(store, item, reseal, random))
  await deleteSpareChunks(table)
  await store.put({
    ...{ ...FORMAT_KEY, format: format.format, epoch: format.epoch },
    firstKey: after.seal(Buffer.from(firstKey).toString('base64')),
    keyCheck: keyCheckOf(createCipher(newKey, random, firstKey), true),
  })
}

export async function rotateKey(table: Table, oldKey: Uint8Array, newKey: Uint8Array, random: Random): Promise<void> {
  if (Buffer.compare(oldKey, newKey) === 0) throw new Error('the new encryption key is the same as the old one')
  const format = await table.store.get(FORMAT_KEY)
  if (!format || format.unfinished === 'restore') throw new Error('the store holds no hub')
  requireKnownFormat(format)
  if (!format.unfinished && isKeyOf(format, newKey, random)) return
  // A wrong key is refused before the store is marked.
  firstKeyIn(format, oldKey, random)
  const nextKeyCheck = createCipher(newKey, random).address('key check')
  if ((format.nextKeyCheck ?? nextKeyCheck) !== nextKeyCheck)
    throw new Error('a change to another key has begun: finish it with that key')

  await table.store.put({ ...format, unfinished: 'rotate-key', nextKeyCheck })
  await resealTable(table, format, oldKey, newKey, random)
}
