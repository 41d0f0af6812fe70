import { LRUCache } from 'lru-cache'
import { type Clock, DAY, HOUR } from '../runtime/clock.ts'
import { bucketOf } from '../runtime/digest.ts'
import { mapParallel } from '../runtime/parallel.ts'
import type { Random } from '../runtime/random.ts'
import type { Cipher } from './cipher.ts'
import { exists, type Item, type Key, keyOf, queryPages, type Store } from './store.ts'

const PARTITIONS = 16
const INLINE_BYTES = 64 * 1024
const CHUNK_BYTES = 350 * 1024
const CACHE_CHARACTERS = 24 * 1024 * 1024
const WEIGHT_WHEN_PARSED = 3
const KEEP_UNREACHABLE_MS = DAY
/** Far enough inside the day that a blob touched this recently cannot be collected under a new reference. */
const TOUCH_LASTS_MS = HOUR

export class MissingBlob extends Error {}

/** For `catch`. Any other error goes on. */
export const ifMissing =
  <T>(instead: (error: MissingBlob) => T) =>
  (error: unknown): T => {
    if (error instanceof MissingBlob) return instead(error)
    throw error
  }

/** Immutable JSON texts of any size, by their content address. */
export type Blobs = {
  address(text: string): string
  /** Stores the text, or touches it if it is there. Call it before anything newly refers to the address. */
  put(text: string): Promise<string>
  get(address: string): Promise<string>
  /** The parsed text, shared between callers. */
  read<T>(address: string): Promise<T>
  /**
   * Deletes what is outside `reachable` and had been untouched for a day at `asOf`. Past the deadline it stops
   * after the partition in hand and returns false; the next call goes on from there.
   */
  collect(reachable: ReadonlySet<string>, deadline?: number, asOf?: number): Promise<boolean>
}

type Deps = { store: Store; cipher: Cipher; clock: Clock; random: Random }
type Cached = { text: string; touchedAt?: number; parsed?: unknown }

export const blobPartitions = (workspace: string): string[] =>
  Array.from({ length: PARTITIONS }, (_, index) => `blobs#${workspace}#${index}`)

export const chunkKeysOf = ({ pk, sk, upload, chunks }: Item): Key[] =>
  Array.from({ length: Number(chunks) }, (_, index) => ({ pk, sk: `${sk}#${upload}#${index}` }))

export function chunkedAs(
  key: Key,
  data: Uint8Array,
  touchedAt: number,
  random: Random,
): { header: Item; chunks: Item[] } {
  const header = {
    ...key,
    touchedAt,
    upload: random.bytes(8).toString('hex'),
    chunks: Math.ceil(data.length / CHUNK_BYTES),
  }
  const part = (at: number): Uint8Array => data.subarray(at * CHUNK_BYTES, (at + 1) * CHUNK_BYTES)
  return { header, chunks: chunkKeysOf(header).map((chunkKey, at) => ({ ...chunkKey, touchedAt, data: part(at) })) }
}

/**
 * A blob is a header item that holds the sealed bytes, or names the chunks that do. Each upload has chunks
 * of its own, written before the header, so neither a second writer nor the collector can leave half a blob.
 */
export function openBlobs({ store, cipher, clock, random }: Deps, workspace: string): Blobs {
  const partitions = blobPartitions(workspace)
  const partition = (index: number): string => partitions[index] as string
  const headerKey = (address: string): Key => ({ pk: partition(bucketOf(address, PARTITIONS)), sk: address })

  const cache = new LRUCache<string, Cached>({
    maxSize: CACHE_CHARACTERS,
    sizeCalculation: ({ text, parsed }) => text.length * (parsed === undefined ? 1 : WEIGHT_WHEN_PARSED) + 200,
  })
  const downloads = new Map<string, Promise<Cached>>()

  async function download(address: string): Promise<Cached> {
    const header = await store.get(headerKey(address))
    const parts = header?.chunks ? await store.getMany(chunkKeysOf(header)) : [header]
    if (parts.includes(undefined)) throw new MissingBlob(`blob ${address} is not in the store`)
    const blob = { text: cipher.open(Buffer.concat(parts.map((part) => part?.data as Uint8Array))) }
    cache.set(address, blob)
    return blob
  }

  function load(address: string): Cached | Promise<Cached> {
    const known = cache.get(address) ?? downloads.get(address)
    if (known) return known
    const started = download(address).finally(() => downloads.delete(address))
    downloads.set(address, started)
    return started
  }

  async function upload(key: Key, text: string, touchedAt: number): Promise<void> {
    if (text.length > INLINE_BYTES && (await store.update(key, { set: { touchedAt }, when: exists }))) return
    const data = cipher.seal(text)
    if (data.length <= INLINE_BYTES) return void (await store.put({ ...key, touchedAt, data }))

    const { header, chunks } = chunkedAs(key, data, touchedAt, random)
    await mapParallel(chunks, (chunk) => store.put(chunk))
    await store.put(header)
  }

  async function collectPartition(pk: string, reachable: ReadonlySet<string>, cutoff: number): Promise<void> {
    const remove = (item: Item): Promise<boolean> => store.delete(keyOf(item), ['touchedAt', '<', cutoff])
    // A header sorts just before its chunks.
    let keptChunks: string | undefined
    for await (const page of queryPages(store, { pk })) {
      for (const item of page) {
        const isOld = Number(item.touchedAt) < cutoff
        if (item.sk.includes('#')) {
          if (isOld && !(keptChunks && item.sk.startsWith(keptChunks))) await remove(item)
        } else {
          const removed = isOld && !reachable.has(item.sk) && (await remove(item))
          keptChunks = removed ? undefined : `${item.sk}#${item.upload}#`
        }
      }
    }
  }

  return {
    address: cipher.address,
    async put(text) {
      const address = cipher.address(text)
      const now = clock.now()
      if (now - (cache.get(address)?.touchedAt ?? -Infinity) < TOUCH_LASTS_MS) return address
      await upload(headerKey(address), text, now)
      cache.set(address, { text, touchedAt: now })
      return address
    },
    get: async (address) => (await load(address)).text,
    async read<T>(address: string) {
      const loaded = await load(address)
      // Another reader may have parsed it meanwhile.
      const blob = cache.peek(address) ?? loaded
      if (blob.parsed !== undefined) return blob.parsed as T
      const parsed: T = JSON.parse(blob.text)
      cache.set(address, { ...blob, parsed })
      return parsed
    },
    async collect(reachable, deadline = Infinity, asOf = clock.now()) {
      const cursorKey = { pk: `cursor#${workspace}`, sk: 'collected' }
      let next = Number((await store.get(cursorKey))?.next ?? 0)
      do await collectPartition(partition(next++), reachable, asOf - KEEP_UNREACHABLE_MS)
      while (next < PARTITIONS && clock.now() < deadline)
      await store.put({ ...cursorKey, next: next % PARTITIONS })
      return next === PARTITIONS
    },
  }
}
