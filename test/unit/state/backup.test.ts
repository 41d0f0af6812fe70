import { randomBytes } from 'node:crypto'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Readable } from 'node:stream'
import { setTimeout as delay } from 'node:timers/promises'
import { gunzipSync, gzipSync } from 'node:zlib'
import { expect, test, vi } from 'vitest'
import { readBackup, writeBackup } from '../../../clients/cli/backup-file.ts'
import { everyPage } from '../../../shared/backup/items.ts'
import { restore } from '../../../shared/backup/restore.ts'
import { rotateKey } from '../../../shared/backup/rotate-key.ts'
import { type ReadPage, takeBackup } from '../../../shared/backup/take.ts'
import { messageOf } from '../../../shared/runtime/logger.ts'
import { systemRandom as random } from '../../../shared/runtime/random.ts'
import { createCipher } from '../../../shared/state/cipher.ts'
import { readCursor } from '../../../shared/state/log/projections.ts'
import { eventually } from '../../support/fleet.ts'
import { startTestHub, type TestHub } from '../../support/hub.ts'
import { aConfigMap } from '../../support/objects.ts'
import { intercepted, testStore } from '../../support/state.ts'
import { tempDir } from '../../support/temp-dir.ts'
import { aHub } from '../access/world.ts'

const aTable = (store = testStore()) => ({ store, scan: store.scan })
const valuesIn = async (hub: Pick<TestHub, 'must'>) =>
  (await hub.must('GET', '/api/v1/namespaces/default/configmaps')).items.map(({ data }) => data.a)

function cutAfter(table: ReturnType<typeof aTable>, allowed: number) {
  let writes = 0
  const cut = (operation: string) => operation === 'put' && ++writes > allowed && Promise.reject(new Error('cut'))
  return { ...table, store: intercepted(table.store, cut) }
}

async function backedUp(read: ReadPage): Promise<string> {
  const file = join(tempDir(), 'backup')
  await writeBackup(file, takeBackup(read))
  return file
}

const isFollowed = (hub: TestHub) =>
  eventually(async () => {
    const ws = hub.hub.open('root')
    expect(await readCursor(ws)).toBe((await ws.log.read()).position)
  })

test('writes during a backup leave it whole, in every workspace', async () => {
  const hub = await aHub()
  const team = await hub.createWorkspace('root:team')
  await team.apply(aConfigMap('default', 'theirs', { a: 'team' }))
  const write = (a: string) => hub.apply(aConfigMap('default', 'one', { a }), aConfigMap('default', 'two', { a }))
  await write('before')
  await isFollowed(hub)

  // The objects are read, then both change, and only then is the cursor read.
  const { items, now } = await hub.must('POST', '/v1/backup', {})
  await write('after')
  await isFollowed(hub)
  const isCursor = ({ pk }) => pk.startsWith('cursor#')
  const cursors = (await hub.must('POST', '/v1/backup', {})).items.filter(isCursor)
  const scanned = { items: [...items.filter((item) => !isCursor(item)), ...cursors], now }
  const file = await backedUp(async (request) =>
    request.partition ? hub.must('POST', '/v1/backup', request) : scanned,
  )

  const table = aTable()
  await restore(table, () => readBackup(file), { random })
  const restored = await aHub({ ...table, encryptionKey: hub.encryptionKey })
  expect([await valuesIn(restored), await valuesIn(restored.within('root:team'))]).toEqual([
    ['after', 'after'],
    ['team'],
  ])
  expect(restored.hub.open('root').epoch).not.toBe(hub.hub.open('root').epoch)
})

test('no item breaks a line of the file', async () => {
  const [file, item] = [join(tempDir(), 'backup'), { pk: 'a\u2028b', sk: 'c\u2029\r\n' }]
  await writeBackup(file, Readable.from([item]))
  expect(gunzipSync(readFileSync(file)).toString().match(/^.+$/gm)).toHaveLength(3)
  expect(await Readable.from(readBackup(file)).toArray()).toEqual([item])
})

test.each([
  ['foreign', 'line 1'],
  ['{}', 'line 1'],
  ['{"hublessBackup":1}\n{}', 'line 2'],
  ['{"hublessBackup":1}\n{"pk":"a","sk":"b"}\nforeign', 'line 3'],
])('a backup that is refused at %j is read no further, so later damage throws at nobody', async (start, line) => {
  const file = join(tempDir(), 'backup')
  writeFileSync(file, gzipSync(`${start}\n${randomBytes(200_000).toString('hex')}`).subarray(0, -9))
  const uncaught = vi.fn()
  process.on('uncaughtExceptionMonitor', uncaught)
  await expect(Readable.from(readBackup(file)).toArray()).rejects.toThrow(`${line} is not of one`)
  await delay(200)
  process.off('uncaughtExceptionMonitor', uncaught)
  expect(uncaught).not.toHaveBeenCalled()
})

test('a damaged backup is refused before anything is deleted, and half a restore serves nobody', async () => {
  const hub = await aHub()
  const file = await backedUp((request) => hub.must('POST', '/v1/backup', request))
  const [packed, table] = [readFileSync(file), aTable()]
  const lines = gunzipSync(packed).toString().trim().split('\n')
  await table.store.put({ pk: 'precious', sk: 'item' })
  for (const [content, cause] of [
    [packed.subarray(0, -9), 'unexpected end of file'],
    [gzipSync(lines.slice(0, -1).join('\n')), 'cut short'],
    [gzipSync(lines.toSpliced(2, 1).join('\n')), 'cut short'],
    [gzipSync('kind: ConfigMap'), 'line 1 is not of one'],
    [gzipSync('{"hublessBackup":2}'), 'a later release'],
    [gzipSync(lines.join('\n').replace('"format":1', '"format":9')), 'upgrade hubless'],
    ['plain text', 'incorrect header check'],
  ]) {
    writeFileSync(`${file}.bad`, content)
    await expect(restore(table, () => readBackup(`${file}.bad`), { random, replace: true })).rejects.toThrow(
      String(cause),
    )
  }
  expect((await table.scan()).items).toEqual([{ pk: 'precious', sk: 'item' }])

  const failing = intercepted(table.store, (_, { pk }) => pk?.startsWith('log#') && Promise.reject(new Error('full')))
  await expect(
    restore({ ...table, store: failing }, () => readBackup(file), { random, replace: true }),
  ).rejects.toThrow('full')
  await expect(startTestHub({ ...table, encryptionKey: hub.encryptionKey })).rejects.toThrow(
    '`hubless restore` has not finished',
  )
})

test('a restore under a former key that breaks off at any write says so, and can be run again', async () => {
  const hub = await aHub()
  await hub.apply(aConfigMap('default', 'one', { a: 'kept' }))
  await isFollowed(hub)
  const file = await backedUp((request) => hub.must('POST', '/v1/backup', request))
  const [table, encryptionKey] = [aTable(), randomBytes(32)]
  const options = { random, replace: true, keys: [encryptionKey, hub.encryptionKey] }

  for (let allowed = 1; ; allowed++) {
    const failure = await restore(cutAfter(table, allowed), () => readBackup(file), options).then(() => '', messageOf)
    if (!failure) break
    expect(failure).toBe('cut')
    await expect(startTestHub({ ...table, encryptionKey })).rejects.toThrow('`hubless restore` has not finished')
  }
  const restored = await aHub({ ...table, encryptionKey })
  expect(await valuesIn(restored)).toEqual(['kept'])
  expect(restored.hub.open('root').epoch).not.toBe(hub.hub.open('root').epoch)
})

test('a change of key that breaks off at any write can be finished, and leaves nothing under the old key', async () => {
  const table = aTable()
  const hub = await aHub(table)
  const values = [randomBytes(500_000).toString('base64'), 'small']
  await hub.apply(...values.map((a, at) => aConfigMap('default', `map-${at}`, { a })))
  await isFollowed(hub)
  const [address, secret] = [hub.hub.open('root').cipher.address('x'), hub.hub.open('root').cipher.derive('x')]
  await hub.stop()

  let key = hub.encryptionKey
  for (const next of [randomBytes(32), randomBytes(32)]) {
    await expect(rotateKey(table, randomBytes(32), next, random)).rejects.toThrow('not the one')
    for (let allowed = 1, isDone = false; !isDone; allowed++) {
      isDone = await rotateKey(cutAfter(table, allowed), key, next, random).then(
        () => true,
        (error) => error.message !== 'cut' && Promise.reject(error),
      )
      if (allowed > 1) continue
      await expect(startTestHub({ ...table, encryptionKey: key })).rejects.toThrow('has not finished')
      await expect(rotateKey(table, key, randomBytes(32), random)).rejects.toThrow('finish it with that key')
    }
    const old = createCipher(key, random)
    let chunks = 0
    for await (const items of everyPage(table.scan)) {
      chunks += items.reduce(
        (sum, item) => sum + Number(item.chunks ?? 0) - Number(item.pk.startsWith('blobs') && item.sk.includes('#')),
        0,
      )
      for (const { data } of items) if (data) expect(() => old.open(data as Uint8Array)).toThrow()
    }
    expect(chunks).toBe(0)
    key = next
  }
  const reopened = await aHub({ ...table, encryptionKey: key })
  const { cipher } = reopened.hub.open('root')
  expect([await valuesIn(reopened), cipher.address('x'), cipher.derive('x')]).toEqual([values, address, secret])
})
