import { LRUCache } from 'lru-cache'
import type { Item, Key } from '../../shared/state/store.ts'
import { decodeItem, type EncodedItem } from './items.ts'

/** Room for the leases of 10,000 members, and for the works of a rollout to them. */
const CACHE_BYTES = 16 * 1024 * 1024
const ENTRY_BYTES = 200
const LONGEST_ROW = 2048
const ABSENT = ''

export type RowCache = {
  /** The item is the caller's own. */
  read(key: Key): Item | undefined
  /** Given the item that the row holds, it keeps that instead: a little larger, and there is nothing to parse. */
  wrote(key: Key, row: EncodedItem | undefined, item?: Item): void
  clear(): void
}

/**
 * The small rows used lately, since a call into SQLite costs several times their parsing. No other process can open
 * the file, so the cache is true for as long as it hears of every write.
 */
export function rowCache(select: (key: Key) => EncodedItem | undefined): RowCache {
  const rows = new LRUCache<string, string | Item>({ maxSize: CACHE_BYTES })
  const idOf = ({ pk, sk }: Key): string => [pk.length, pk, sk].join(' ')

  function keep(id: string, row: EncodedItem | undefined, item?: Item): void {
    const [json, bytes] = row ?? [ABSENT, null]
    if (bytes !== null || json.length > LONGEST_ROW) rows.delete(id)
    else rows.set(id, item ? { ...item } : json, { size: json.length + id.length + ENTRY_BYTES })
  }

  return {
    read(key) {
      const id = idOf(key)
      const kept = rows.get(id)
      if (typeof kept === 'object') return { ...kept }
      if (kept !== undefined) return kept === ABSENT ? undefined : decodeItem([kept, null])
      const row = select(key)
      keep(id, row)
      return row && decodeItem(row)
    },
    wrote: (key, row, item) => keep(idOf(key), row, item),
    clear: () => rows.clear(),
  }
}
