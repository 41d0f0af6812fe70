import type { Scan } from '../../shared/backup/items.ts'
import {
  type Condition,
  type Item,
  type Key,
  keyOf,
  MAX_PAGE_BYTES,
  type Page,
  type Query,
  type Store,
} from '../../shared/state/store.ts'
import { checkCondition, checkItem, checkKey, checkQuery, checkUpdate } from '../store-rules.ts'
import { attachBytes, decodeItem, type EncodedItem, encodeItem, holds, updated } from './items.ts'
import { rowCache } from './row-cache.ts'
import { openSqlite, type Sqlite } from './sqlite.ts'
import { openWalSync } from './wal-sync.ts'

export type SqliteStore = Store & {
  scan: Scan
  /** A write that has resolved survives the process. Once this resolves, it also survives a power cut. */
  synced(): Promise<void>
  close(): Promise<void>
}

// `size` comes before the content, so that reading it does not walk a large item's pages.
const SCHEMA = `
  CREATE TABLE IF NOT EXISTS items (
    pk TEXT NOT NULL, sk TEXT NOT NULL, due_shard REAL, due REAL, size INTEGER NOT NULL, json TEXT NOT NULL, bytes BLOB,
    PRIMARY KEY (pk, sk)
  );
  CREATE INDEX IF NOT EXISTS items_due ON items (due_shard, due, pk, sk) WHERE due_shard IS NOT NULL AND due IS NOT NULL`

export function openSqliteStore(path: string): SqliteStore {
  const db = openSqlite(path, SCHEMA, () => rows.clear())
  const wal = path === ':memory:' ? undefined : openWalSync(path)
  const select = db.prepare<EncodedItem>('SELECT json, bytes FROM items WHERE pk = ? AND sk = ?')
  const remove = db.prepare('DELETE FROM items WHERE pk = ? AND sk = ?')
  const upsert = db.prepare(`
    INSERT INTO items VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
    ON CONFLICT DO UPDATE SET due_shard = ?3, due = ?4, size = ?5, json = ?6, bytes = ?7`)
  const rows = rowCache(({ pk, sk }) => select.get(pk, sk))
  let closing: Promise<void> | undefined

  function save(item: Item, size: number, isFleeting = false): void {
    const row = encodeItem(item)
    upsert.run(item.pk, item.sk, item.dueShard ?? null, item.due ?? null, size, ...row)
    rows.wrote(item, row, isFleeting ? item : undefined)
    if (!isFleeting) wal?.touch()
  }

  async function get(key: Key): Promise<Item | undefined> {
    checkKey(key)
    return rows.read(key)
  }

  function writeIf(key: Key, when: Condition | undefined, change: () => void): Promise<boolean> {
    checkCondition(when)
    return db.write(() => {
      if (when && !holds(when, rows.read(key))) return false
      change()
      return true
    })
  }

  return {
    get,
    getMany: (keys) => Promise.all(keys.map(get)),
    async put(item, when) {
      const size = checkItem(item)
      return writeIf(item, when, () => save(item, size))
    },
    async delete(key, when) {
      checkKey(key)
      return writeIf(key, when, () => {
        remove.run(key.pk, key.sk)
        rows.wrote(key, undefined)
        wal?.touch()
      })
    },
    async update(key, update) {
      checkUpdate(key, update)
      return db.write(() => {
        const stored = rows.read(key)
        if (update.when && !holds(update.when, stored)) return undefined
        const before = stored ?? keyOf(key)
        const after = updated(before, update)
        save(after, checkItem(after), update.isFleeting)
        return update.returns === 'before' ? before : after
      })
    },
    query: prepareQuery(db),
    due: prepareDue(db),
    scan: prepareScan(db),
    synced: async () => wal?.synced(),
    close() {
      closing ??= (async () => {
        try {
          db.close()
        } finally {
          rows.clear()
          await wal?.close()
        }
      })()
      return closing
    },
  }
}

const ROWS_PER_READ = 400
/** A larger item is fetched only once it is known to fit, so that a page never reads much more than it returns. */
const INLINE_BYTES = 2048
/** No UTF-8 text holds this byte, so a prefix with it sorts after all that begins with the prefix. */
const PAST_ALL_TEXT = Buffer.of(0xff)

/** A small item comes whole, with its binary values in hex, and any other as its rowid. */
type QueryRow = [size: number, itemOrRowid: Item | number, hex?: string]

function prepareQuery(db: Sqlite): Store['query'] {
  // As one JSON text, since handing over a row costs several times its parsing.
  const inOrder = (direction: string) =>
    db.prepare<[rows: string | null]>(`
      SELECT group_concat('[' || size || ',' || content || ']', ',' ORDER BY sk ${direction}) FROM (
        SELECT sk, size, iif(size <= ${INLINE_BYTES}, json || iif(bytes IS NULL, '', ',"' || hex(bytes) || '"'), rowid)
        AS content FROM items
        WHERE pk = ? AND sk >= ? AND sk < CAST(? AS TEXT) ORDER BY sk ${direction} LIMIT ?
      )`)
  const [upwards, downwards] = [inOrder('ASC'), inOrder('DESC')]
  const byRowid = db.prepare<EncodedItem>('SELECT json, bytes FROM items WHERE rowid = ?')

  function rowsAfter({ pk, prefix = '', descending }: Query, after: string | undefined, count: number): QueryRow[] {
    const end = Buffer.concat([Buffer.from(prefix), PAST_ALL_TEXT])
    const rows = descending
      ? downwards.get(pk, prefix, after ?? end, count)
      : upwards.get(pk, after === undefined ? prefix : `${after}\0`, end, count)
    return JSON.parse(`[${rows?.[0] ?? ''}]`)
  }

  return async (query) => {
    checkQuery(query)
    const { limit = Number.POSITIVE_INFINITY } = query
    const items: Item[] = []
    let last = query.after
    let pageBytes = 0
    while (items.length < limit) {
      const count = Math.min(ROWS_PER_READ, limit - items.length)
      const rows = rowsAfter(query, last, count)
      for (const [size, content, hex] of rows) {
        pageBytes += size
        if (pageBytes > MAX_PAGE_BYTES) return { items, next: last }
        const item = typeof content === 'number' ? decodeItem(byRowid.get(content) as EncodedItem) : content
        if (hex !== undefined) attachBytes(item, Buffer.from(hex, 'hex'))
        items.push(item)
        last = item.sk
      }
      if (rows.length < count) return { items }
    }
    return { items, next: last }
  }
}

function prepareScan(db: Sqlite): Scan {
  const sizes = db.prepare<[rowid: number, size: number]>(
    `SELECT rowid, size FROM items WHERE (pk, sk) > (?, ?) ORDER BY pk, sk LIMIT ${ROWS_PER_READ}`,
  )
  const byRowid = db.prepare<EncodedItem>('SELECT json, bytes FROM items WHERE rowid = ?')

  return async (after) => {
    const items: Item[] = []
    let pageBytes = 0
    for (const [rowid, size] of sizes.all(...(after ? JSON.parse(after) : ['', '']))) {
      pageBytes += size
      if (pageBytes > MAX_PAGE_BYTES) break
      items.push(decodeItem(byRowid.get(rowid) as EncodedItem))
    }
    const last = items.at(-1)
    return { items, next: last && JSON.stringify([last.pk, last.sk]) }
  }
}

/** With keys of the greatest length, a page of this many is still about 1 MB. */
const DUE_PAGE_KEYS = 300

function prepareDue(db: Sqlite): Store['due'] {
  const select = db.prepare<[due: number, key: string]>(`
    SELECT due, json_object('pk', pk, 'sk', sk) FROM items
    WHERE due_shard = ? AND due <= ? AND (due, pk, sk) > (?, ?, ?) ORDER BY due, pk, sk LIMIT ${DUE_PAGE_KEYS}`)

  return async (shard, until, next): Promise<Page<Key>> => {
    const after: [number, string, string] = next === undefined ? [-Number.MAX_VALUE, '', ''] : JSON.parse(next)
    const rows = select.all(shard, until, ...after).map(([due, key]) => ({ due, key: JSON.parse(key) as Key }))
    const items = rows.map(({ key }) => key)
    const last = rows[DUE_PAGE_KEYS - 1]
    return last ? { items, next: JSON.stringify([last.due, last.key.pk, last.key.sk]) } : { items }
  }
}
