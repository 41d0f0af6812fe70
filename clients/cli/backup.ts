import { existsSync, mkdirSync } from 'node:fs'
import { Command, Option } from 'commander'
import { CA_FILE, readSettings, settingsPath, statePath, writeSettings } from '../../infra/local/data-dir.ts'
import type { Table } from '../../shared/backup/items.ts'
import { restore } from '../../shared/backup/restore.ts'
import { rotateKey } from '../../shared/backup/rotate-key.ts'
import { BACKUP_PATH, backupPage, takeBackup } from '../../shared/backup/take.ts'
import { readUpUntil } from '../../shared/members/downtime.ts'
import { SECOND } from '../../shared/runtime/clock.ts'
import { systemRandom as random } from '../../shared/runtime/random.ts'
import { KEY_BYTES } from '../../shared/state/cipher.ts'
import type { Store } from '../../shared/state/store.ts'
import { readBackup, writeBackup } from './backup-file.ts'
import { connectHub, type HubOptions, hubCommand, outputOption, print } from './hub-client.ts'

type StoreFlags = Pick<HubOptions, 'output'> & { data: string; table?: string }

const keyIn = (base64: string): Uint8Array => Buffer.from(base64, 'base64')

/** A table has no lock, and a hub that runs would go on writing under the old key or epoch. */
async function requireStopped(store: Store): Promise<void> {
  const seconds = Math.ceil(((await readUpUntil(store)) - Date.now()) / SECOND)
  if (seconds > 0) throw new Error(`a hub has just run on this table: stop all of it, and try again in ${seconds} s`)
}

async function withTable<T>({ data, table }: StoreFlags, use: (table: Table) => Promise<T>): Promise<T> {
  if (table) {
    const { dynamoClient, dynamoScan, dynamoStore } = await import('../../infra/aws/dynamo-store.ts')
    // With the usual few retries, so that a table that cannot be reached is reported at once.
    const prompt = dynamoClient()
    await requireStopped(dynamoStore({ client: prompt, table })).finally(() => prompt.destroy())
    // Items come by partition, and one partition takes 1,000 write units a second.
    const options = { client: dynamoClient({ maxAttempts: 20, retryMode: 'adaptive' }), table }
    return use({ store: dynamoStore(options), scan: dynamoScan(options) }).finally(() => options.client.destroy())
  }
  const { openSqliteStore } = await import('../../infra/local/sqlite-store.ts')
  mkdirSync(data, { recursive: true, mode: 0o700 })
  const store = openSqliteStore(statePath(data))
  return use({ store, scan: store.scan }).finally(store.close)
}

async function backUp(file: string, flags: HubOptions): Promise<void> {
  if (file === '-') throw new Error('a backup cannot go to standard output: name a file')
  if (existsSync(file)) throw new Error(`${file} exists: name a new file`)
  const hub = connectHub(flags)
  const items = await writeBackup(
    file,
    takeBackup((request) => hub.post(BACKUP_PATH, request, backupPage)),
  )
  print(flags, { file, items }, `Wrote ${items} items to ${file}. It is of no use without the hub's encryption key.`)
}

/** The present one first. A table's hub may be on AWS, so a directory that happens to be here says nothing of it. */
function knownKeys({ data, table }: StoreFlags): string[] {
  const { HUBLESS_ENCRYPTION_KEY: given } = process.env
  if (given) return [given]
  if (table || !existsSync(settingsPath(data))) return []
  const { encryptionKey, formerEncryptionKeys = [] } = readSettings(data, random)
  return [encryptionKey, ...formerEncryptionKeys]
}

async function restoreFrom(file: string, flags: StoreFlags & { replace?: boolean }): Promise<void> {
  if (!existsSync(file)) throw new Error(`cannot read the backup ${file}: there is no such file`)
  const keys = knownKeys(flags).map(keyIn)
  const items = await withTable(flags, (table) => restore(table, () => readBackup(file), { ...flags, random, keys }))
  const start =
    flags.table || existsSync(settingsPath(flags.data))
      ? 'Start the hub with the same encryption key.'
      : `Put the hub's hub.json and ${CA_FILE} in ${flags.data}, and start it.`
  print(flags, { items }, `Restored ${items} items. ${start} Members keep what they have until \`hubless accept\`.`)
}

async function rotate(flags: StoreFlags): Promise<void> {
  const { HUBLESS_ENCRYPTION_KEY: oldKey, HUBLESS_NEW_ENCRYPTION_KEY: newKey } = process.env
  const change = (table: Table, from: string, to: string): Promise<void> =>
    rotateKey(table, keyIn(from), keyIn(to), random)
  if (!flags.table && !existsSync(statePath(flags.data)))
    throw new Error(`${flags.data} holds no hub: name its directory with --data`)
  if (oldKey && newKey) {
    await withTable(flags, (table) => change(table, oldKey, newKey))
    return print(flags, {}, 'The store is under the new key. Give the hub that one from now on.')
  }
  if (oldKey || newKey || !existsSync(settingsPath(flags.data)))
    throw new Error("set HUBLESS_ENCRYPTION_KEY and HUBLESS_NEW_ENCRYPTION_KEY, or name a hub's directory with --data")
  await withTable(flags, async (table) => {
    // The new key is on disk before anything is sealed under it.
    const { nextEncryptionKey = random.bytes(KEY_BYTES).toString('base64'), ...kept } = readSettings(flags.data, random)
    writeSettings(flags.data, { ...kept, nextEncryptionKey })
    await change(table, kept.encryptionKey, nextEncryptionKey)
    const formerEncryptionKeys = [kept.encryptionKey, ...(kept.formerEncryptionKeys ?? [])]
    writeSettings(flags.data, { ...kept, encryptionKey: nextEncryptionKey, formerEncryptionKeys })
  })
  print(
    flags,
    {},
    `The store is under a new key, which is in ${settingsPath(flags.data)}. The old one stays there for earlier backups.`,
  )
}

const storeCommand = (name: string): Command =>
  new Command(name)
    .option('--data <dir>', 'the directory of `hubless up`', '.hubless')
    .addOption(new Option('--table <name>', 'this DynamoDB table, in place of SQLite').env('HUBLESS_TABLE'))
    .addOption(outputOption())

export const backupCommands = (): Command[] => [
  hubCommand('backup')
    .description('copy a running hub to a file, with its secrets still encrypted')
    .argument('<file>')
    .action(backUp),
  storeCommand('restore')
    .description('write a backup into the store of a hub that is stopped')
    .argument('<file>')
    .option('--replace', 'first delete all that the store holds')
    .action(restoreFrom),
  storeCommand('rotate-key').description('encrypt the store of a hub that is stopped under a new key').action(rotate),
]
