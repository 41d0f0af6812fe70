// A whole hub moves from SQLite to DynamoDB and back, under a real agent and a push member.
import { randomBytes } from 'node:crypto'
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { gunzipSync } from 'node:zlib'
import { expect, onTestFinished, test } from 'vitest'
import { startAwsDoubles } from '../support/aws-doubles.ts'
import { spawnHubless } from '../support/hub-process.ts'
import { aConfigMap, aNamespace, aPlacement } from '../support/objects.ts'
import {
  adminOf,
  agentWrites,
  eventually,
  hubForTest,
  joinByAgent,
  joinByPush,
  liveOn,
  remember,
  sharedClusters,
} from '../support/real-fleet.ts'
import { tempDir } from '../support/temp-dir.ts'

const clusters = await sharedClusters(['pull', 'push'], { auditLog: true })
const [pull] = clusters
const settings = (app: string, version: string) => aConfigMap(app, 'settings', { version })
const app = (name: string, version: string) => [aNamespace(name), settings(name, version), aPlacement(name)]
const versions = (name: string) =>
  Promise.all(clusters.map(async (cluster) => (await liveOn(cluster, settings(name, ''))).data.version))

test('S4: after an old backup is restored, nothing is deleted or rolled back until an admin accepts', async () => {
  const hub = await hubForTest()
  const admin = adminOf(hub)
  await joinByAgent(hub, pull)
  const [file, names] = [join(tempDir(), 'old'), ['a', 'b']]
  await admin.apply(...app('a', 'v1'))
  await admin.untilPlaced('a', [pull])
  await hub.cli(['backup', file])
  await admin.apply(...app('a', 'v2'), ...app('b', 'v1'))
  for (const name of names) await admin.untilPlaced(name, [pull])
  const [a, b] = await Promise.all(names.map((name) => remember(pull, [aNamespace(name), settings(name, '')])))
  const writes = (await agentWrites(pull)).length

  expect((await hub.cli.try(['restore', file, '--data', hub.dir, '--replace'])).stderr).toContain('in use by another')
  await hub.kill()
  expect((await hub.cli.try(['restore', file, '--data', hub.dir])).stderr).toContain('not empty')
  await hub.cli(['restore', file, '--data', hub.dir, '--replace'])
  await hub.restart()
  await admin.untilHealth('pull', 'Held')
  await eventually(async () => expect(await hub.cli(['unclaimed', 'pull'])).toMatch(/\/b\n.*ConfigMap b\/settings/s))
  expect(await hub.cli(['status'])).toContain('hubless unclaimed pull')
  expect((await admin.detail('a')).applied.status).toBe('Unknown')
  await a()
  expect(await agentWrites(pull)).toHaveLength(writes)

  await hub.cli(['accept', '--all'])
  await admin.untilPlaced('a', [pull])
  expect((await liveOn(pull, settings('a', ''))).data.version).toBe('v1')
  await b()
  await admin.apply(...app('a', 'v3'), ...app('b', 'v1'))
  for (const name of names) await admin.untilPlaced(name, [pull])
  expect((await liveOn(pull, settings('a', ''))).data.version).toBe('v3')
  await b()
  await eventually(async () => expect((await admin.member('pull')).warnings).toEqual([]))
})

test('a hub moves to DynamoDB and back, and to a new key, and no member joins again', async () => {
  const [hub, aws] = await Promise.all([hubForTest(), startAwsDoubles()])
  onTestFinished(aws.stop)
  const admin = adminOf(hub)
  await Promise.all([joinByAgent(hub, pull), joinByPush(hub, clusters[1])])
  const secret = { ...aConfigMap('shop', 'db', { key: btoa('hunter2') }), kind: 'Secret' }
  const large = aConfigMap('default', 'large', { noise: randomBytes(600_000).toString('base64') })
  await hub.cli(['apply', '-f', '-', '--wait'], {
    input: JSON.stringify({ apiVersion: 'v1', kind: 'List', items: [...app('shop', 'v1'), secret, large] }),
  })
  const enrolments = () => Promise.all(clusters.map(async ({ name }) => (await admin.member(name)).enrolledAt))
  const [enrolled, dir] = [await enrolments(), tempDir()]

  async function carriesOn(version: string, { isRestored = true } = {}): Promise<void> {
    for (const { name } of isRestored ? clusters : []) await admin.untilHealth(name, 'Held')
    await hub.cli(['accept', '--all'])
    await admin.apply(settings('shop', version))
    await admin.untilPlaced('shop', clusters)
    expect([await versions('shop'), await enrolments()]).toEqual([[version, version], enrolled])
    for (const object of [secret, large]) expect((await liveOn(hub.api, object)).data).toEqual(object.data)
  }

  await hub.cli(['backup', join(dir, 'first')])
  const text = gunzipSync(readFileSync(join(dir, 'first'))).toString()
  const opened = [...text.matchAll(/"base64":"([^"]+)"/g)].map(([, each]) => atob(each)).join()
  expect(text + opened).not.toMatch(new RegExp(`hunter2|${btoa('hunter2')}`))
  await hub.kill()
  await hub.cli(['restore', join(dir, 'first'), '--table', aws.table], { env: aws.env })
  const queues = ['--reconcile-queue', aws.reconcileQueueUrl, '--apply-queue', aws.applyQueueUrl]
  const onDynamo = spawnHubless(['up', '--data', hub.dir, '--sweep', '1s', '--table', aws.table, ...queues], aws.env)
  onTestFinished(async () => void (await onDynamo.kill()))
  await onDynamo.until(/is serving on/)
  await carriesOn('v2')

  await hub.cli(['backup', join(dir, 'second')])
  const overLive = await hub.cli.try(['restore', join(dir, 'first'), '--table', aws.table, '--replace'], {
    env: aws.env,
  })
  expect(overLive.stderr).toContain('a hub has just run on this table')
  await onDynamo.kill()
  await hub.cli(['restore', join(dir, 'second'), '--data', hub.dir, '--replace'])
  await hub.restart()
  await carriesOn('v3')

  const { encryptionKey } = JSON.parse(readFileSync(join(hub.dir, 'hub.json'), 'utf8'))
  await hub.kill()
  await hub.cli(['rotate-key', '--data', hub.dir])
  const withOldKey = await hub.cli.try(['up', '--data', hub.dir], { env: { HUBLESS_ENCRYPTION_KEY: encryptionKey } })
  expect(withOldKey.stderr).toContain('the encryption key is not the one')
  await hub.restart()
  await carriesOn('v4', { isRestored: false })
})

test('a restore never leaves a store that its hub cannot open', async () => {
  const [hub, other] = await Promise.all([hubForTest(), hubForTest()])
  const admin = adminOf(hub)
  const [own, foreign, fresh] = ['own', 'foreign', 'fresh'].map((name) => join(tempDir(), name))
  const version = async () => (await liveOn(hub.api, settings('default', ''))).data.version
  await admin.apply(settings('default', 'v1'))
  await Promise.all([hub.cli(['backup', own]), other.cli(['backup', foreign])])
  await admin.apply(settings('default', 'v2'))
  await hub.kill()
  for (let times = 0; times < 2; times++) await hub.cli(['rotate-key', '--data', hub.dir])

  const refused = await hub.cli.try(['restore', foreign, '--data', hub.dir, '--replace'])
  expect(refused.stderr).toContain("the hub's encryption key does not open this backup")
  await hub.restart()
  expect(await version()).toBe('v2')

  await hub.kill()
  await hub.cli(['restore', own, '--data', hub.dir, '--replace'])
  await hub.restart()
  expect(await version()).toBe('v1')
  expect(await hub.cli(['restore', own, '--data', fresh])).toContain(`hub.json and ca-with-key.pem in ${fresh}`)
})

test('a slip in a command on a store is named, and leaves nothing behind', async () => {
  const hub = await hubForTest()
  const typo = join(tempDir(), 'typo')
  const key = randomBytes(32).toString('base64')
  const env = { HUBLESS_ENCRYPTION_KEY: key, HUBLESS_NEW_ENCRYPTION_KEY: key }
  const refusal = async (...args: string[]) => (await hub.cli.try(args, { env })).stderr
  expect(await refusal('backup', '-')).toContain('name a file')
  expect(await refusal('restore', `${typo}.backup`, '--data', typo)).toContain('there is no such file')
  expect(await refusal('rotate-key', '--data', typo)).toContain('holds no hub')
  expect(existsSync(typo)).toBe(false)
  await hub.kill()
  expect(await refusal('rotate-key', '--data', hub.dir)).toContain('the same as the old one')

  const aws = await startAwsDoubles()
  await aws.stop()
  const unreachable = await hub.cli.try(['rotate-key', '--table', aws.table], { env: { ...env, ...aws.env } })
  expect(unreachable.stderr).toContain('ECONNREFUSED')
})
