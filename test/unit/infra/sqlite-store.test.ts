import { execFileSync } from 'node:child_process'
import { once } from 'node:events'
import { fdatasync, fstatSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { expect, onTestFinished, test, vi } from 'vitest'
import { openSqliteStore } from '../../../infra/local/sqlite-store.ts'
import { MAX_ITEM_BYTES, queryAll } from '../../../shared/state/store.ts'
import { spawnTethered } from '../../support/processes.ts'
import { tempDir } from '../../support/temp-dir.ts'

vi.mock('node:fs', async (original) => {
  const fs = await original<typeof import('node:fs')>()
  return { ...fs, fdatasync: vi.fn(fs.fdatasync) }
})

const WRITER = ['--import', 'tsx', join(import.meta.dirname, '../../support/store-writer.ts')]
const key = { pk: 'p', sk: 's' }
const newPath = () => join(tempDir(), 'store.db')

function open(path: string) {
  const store = openSqliteStore(path)
  onTestFinished(store.close)
  return store
}

/** Each sync then waits until the test ends it. */
function holdSyncs() {
  const syncs: { descriptor: number; end(error: Error | null): void }[] = []
  vi.mocked(fdatasync).mockImplementation((descriptor, end) => void syncs.push({ descriptor, end }))
  onTestFinished(() => void vi.mocked(fdatasync).mockReset())
  return syncs
}

test('a second process is refused; after kill -9 the file opens, with every acknowledged write', async () => {
  const path = newPath()
  const writer = spawnTethered(process.execPath, [...WRITER, path, 'forever'])
  onTestFinished(() => void writer.kill('SIGKILL'))
  let acknowledged = 0
  createInterface({ input: writer.stdout }).on('line', (line) => {
    acknowledged = Number(line)
  })
  // Far enough for the WAL to have been checkpointed and reused.
  await vi.waitUntil(() => acknowledged > 1500, { timeout: 50_000 })
  expect(() => openSqliteStore(path)).toThrow('in use by another hubless process')
  writer.kill('SIGKILL')
  await once(writer, 'close')

  const store = open(path)
  const head = await store.get({ pk: 'head', sk: 'head' })
  expect(head?.n).toBeGreaterThanOrEqual(acknowledged)
  expect(await queryAll(store, { pk: 'log' })).toHaveLength(Number(head?.n))
})

test('a commit that the disk cannot hold rejects all its writes, and the store goes on', async () => {
  const path = newPath()
  const limited = ['-c', 'ulimit -f 2048 && exec "$@"', 'sh', process.execPath, ...WRITER, path, 'overflow']
  const outcomes = JSON.parse(execFileSync('sh', limited, { encoding: 'utf8' }))
  expect(outcomes).toEqual(Array(21).fill(expect.stringContaining(`cannot write to ${path}`)))
  expect(await queryAll(open(path), { pk: 'p' })).toEqual([{ pk: 'p', sk: 'after' }])
})

test('closing commits waiting writes and frees the file, which only its owner can read', async () => {
  const path = newPath()
  const store = open(path)
  for (const file of [path, `${path}-wal`]) expect(statSync(file).mode & 0o777).toBe(0o600)
  const waiting = store.put(key)
  await store.close()
  expect(await waiting).toBe(true)
  await expect(store.get(key)).rejects.toThrow('is closed')
  await expect(store.put(key)).rejects.toThrow('is closed')
  expect(await open(path).get(key)).toEqual(key)
})

test('names a file that is not a database', () => {
  const path = newPath()
  writeFileSync(path, 'something else'.repeat(100))
  expect(() => openSqliteStore(path)).toThrow(`cannot open ${path}: file is not a database`)
})

test('a read sees a write only once it is committed', async () => {
  const store = open(':memory:')
  const writing = store.put(key)
  expect(await store.get(key)).toBeUndefined()
  await writing
  expect(await store.get(key)).toEqual(key)
})

test('is as strict as DynamoDB about the last byte, and about a page that ends at its limit', async () => {
  const store = open(':memory:')
  const room = MAX_ITEM_BYTES - 'pkpskstext'.length
  await expect(store.put({ ...key, text: 'x'.repeat(room + 1) })).rejects.toThrow('over the limit')
  await store.put({ ...key, text: 'x'.repeat(room) })
  expect((await store.query({ pk: 'p', limit: 1 })).next).toBe('s')
})

test('callers share a sync of the WAL, but never one that began before their write', async () => {
  const path = newPath()
  const store = open(path)
  const syncs = holdSyncs()
  const done: string[] = []
  const sync = (name: string) => store.synced().then(() => done.push(name))
  await store.put(key)
  void sync('first')
  await store.put(key)
  const later = Promise.all([sync('second'), sync('third')])

  syncs[0]?.end(null)
  await nextTurn()
  expect(done).toEqual(['first'])
  syncs[1]?.end(null)
  await later

  await store.put(key, ['pk', 'absent'])
  await store.synced()
  const wal = statSync(`${path}-wal`).ino
  expect(syncs.map(({ descriptor }) => fstatSync(descriptor).ino)).toEqual([wal, wal])
})

test('a fleeting update asks for no sync, but its reply still waits for the writes before it', async () => {
  const store = open(newPath())
  await store.synced()
  const syncs = holdSyncs()
  await store.update(key, { set: { seenAt: 1 }, isFleeting: true })
  await store.synced()
  expect(syncs).toHaveLength(0)

  await store.update(key, { add: { sequence: 1 } })
  expect(await store.update(key, { set: { seenAt: 2 }, isFleeting: true })).toMatchObject({ sequence: 1, seenAt: 2 })
  const synced = store.synced()
  expect(syncs).toHaveLength(1)
  syncs[0]?.end(null)
  await synced
})

test('changing what a fleeting update or a later read returned changes nothing in the store', async () => {
  const store = open(newPath())
  const beat = (seenAt: number, returns?: 'before') => store.update(key, { set: { seenAt }, isFleeting: true, returns })
  for (const item of [await beat(1), await beat(2, 'before'), await store.get(key), await beat(3)]) {
    Object.assign(item as object, { seenAt: 0, stray: 1 })
    Object.assign((await store.get(key)) as object, { seenAt: 0, stray: 1 })
  }
  expect(await store.get(key)).toStrictEqual({ ...key, seenAt: 3 })
})

test('after a failed sync it never again claims to be synced', async () => {
  const store = openSqliteStore(newPath())
  vi.mocked(fdatasync).mockImplementationOnce((_, end) => end(new Error('EIO')))
  await expect(store.synced()).rejects.toThrow('EIO')
  await expect(store.synced()).rejects.toThrow('EIO')
  await expect(store.close()).rejects.toThrow('EIO')
})
