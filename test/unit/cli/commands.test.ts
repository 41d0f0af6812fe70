import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, expect, test } from 'vitest'
import { stringify } from 'yaml'
import { runAgent } from '../../../clients/agent/agent.ts'
import { connectHttps } from '../../../clients/agent/hub-transport.ts'
import { memoryCluster } from '../../../clients/cli/demo/memory-cluster.ts'
import type { MemberApi } from '../../../shared/applier/member-api.ts'
import { systemClock } from '../../../shared/runtime/clock.ts'
import { silentLogger } from '../../../shared/runtime/logger.ts'
import { systemRandom } from '../../../shared/runtime/random.ts'
import { eventually } from '../../support/fleet.ts'
import { startHub } from '../../support/hub-process.ts'
import { aConfigMap, aDeployment, aNamespace, aPlacement, listOf, onLabels } from '../../support/objects.ts'
import { tempDir } from '../../support/temp-dir.ts'
import { joinToken, rawAgentOf } from './agents.ts'

/** Clears the screen, sets the title, returns the cursor, turns the text round, and starts a line of its own. */
const HOSTILE = 'no\u001b[2J\u001b]0;title\u0007\u009b2J\r\u007f\u202e\nforged line'
const STEERING = /[^\P{Cc}\n]|\p{Bidi_Control}|^forged/mu

const hub = await startHub()
const runtime = { clock: systemClock, random: systemRandom, logger: silentLogger }
const cluster = memoryCluster(runtime)
const api: MemberApi = async (request) =>
  request.method !== 'GET' && request.path.includes('/hostile/configmaps')
    ? { status: 422, body: { kind: 'Status', message: HOSTILE } }
    : cluster.api(request)
const stopping = new AbortController()
const agent = runAgent(
  { joinToken: await joinToken(hub), name: 'edge', labels: { env: 'prod' } },
  { ...runtime, api, connectHub: connectHttps },
  stopping.signal,
)
await eventually(async () => expect((await hub.api.get('/v1/members/edge')).health.status).toBe('True'))

afterAll(async () => {
  stopping.abort()
  await agent.finally(hub.stop)
})

const apply = (objects: object[], ...flags: string[]) =>
  hub.cli.try(['apply', '-f', '-', ...flags], { input: listOf(...objects) })
const json = async (...args: string[]) => JSON.parse(await hub.cli([...args, '-o', 'json']))
const failure = (stderr: RegExp) => ({ code: 1, stderr: expect.stringMatching(stderr) })
const onEdge = (name: string) => aPlacement(name, { clusterNames: ['edge'] })

test('apply reads files, directories and stdin, and stores all of them or none', async () => {
  const dir = tempDir()
  mkdirSync(join(dir, 'below'))
  writeFileSync(
    join(dir, 'a.yaml'),
    [aConfigMap('files', 'a'), aNamespace('files')].map((each) => stringify(each)).join('---\n'),
  )
  writeFileSync(join(dir, 'b.json'), JSON.stringify(aConfigMap('files', 'b')))
  writeFileSync(join(dir, 'notes.txt'), 'not a manifest')
  writeFileSync(join(dir, 'below/c.yml'), stringify(aConfigMap('files', 'c')))
  writeFileSync(join(dir, 'below/d.yml'), 'kind: ConfigMap\nmetadata: {name: [')

  expect(await hub.cli.try(['apply', '-R', '-f', dir])).toMatchObject(failure(/below\/d\.yml.*line \d/))
  expect(await hub.api.get('/api/v1/namespaces/files')).toBeUndefined()

  const input = stringify({ ...aConfigMap('', ''), metadata: { name: 'piped' } })
  const printed = await hub.cli(['apply', '-n', 'files', '-f', dir, '-f', join(dir, 'below/c.yml'), '-f', '-'], {
    input,
  })
  expect(printed.trim().split('\n').sort()).toEqual([
    ...['a', 'b', 'c', 'piped'].map((name) => `ConfigMap files/${name} created`),
    'Namespace files created',
  ])
  expect((await hub.api.get('/api/v1/namespaces/files/configmaps')).items).toHaveLength(4)
})

test('--wait follows the example in the docs until it is ready on the member', async () => {
  const printed = await hub.cli(['apply', '-f', 'docs/examples/shop', '--wait'])
  expect(printed).toMatch(/shop on edge: Ready\nshop: 1\/1 applied, 1\/1 ready\n$/)
  const kinds = cluster.objects().flatMap(({ kind, metadata }) => (metadata.namespace === 'shop' ? [kind] : []))
  expect(kinds).toEqual(expect.arrayContaining(['ConfigMap', 'Deployment', 'Service']))
})

test('--wait fails with the cause when a workload is not ready, or no member matches', async () => {
  const broken = [aNamespace('broken'), aDeployment('broken', 'web', { image: 'broken' }), onEdge('broken')]
  expect(await apply(broken, '--wait', '--for', 'applied')).toMatchObject({ code: 0 })
  const [late, nowhere] = await Promise.all([
    apply(broken, '--wait', '--timeout', '1s', '-o', 'json'),
    apply([aNamespace('typo'), aPlacement('typo', onLabels({ env: 'prdo' }))], '--wait'),
  ])
  expect(late).toMatchObject(failure(/error: not ready after 1 s: broken on edge.*Deployment broken\/web/))
  expect(JSON.parse(late.stdout).placements).toMatchObject([{ counts: { applied: 1, ready: 0 } }])
  expect(await hub.cli(['status'])).toContain('placement broken: not ready on 1 of 1; `hubless status broken` says why')
  expect(nowhere).toMatchObject(failure(/no member of the fleet matches/))
})

test('S22: a set over the limit is refused with the limit named, and none of it is stored', async () => {
  const text = 'x'.repeat(1_000_000)
  const many = Array.from({ length: 34 }, (_, at) => aConfigMap('large', `c${at}`, { text }))
  const one = aConfigMap('large', 'one', { text: text.repeat(4) })
  expect(await Promise.all([many, [one]].map((objects) => apply([aNamespace('large'), ...objects])))).toMatchObject([
    failure(/limit of 32 MiB for one apply/),
    failure(/large\/one is over the limit of 3 MiB/),
  ])
  expect(await hub.api.get('/api/v1/namespaces/large')).toBeUndefined()
})

test('with -o json, every command prints one JSON document', async () => {
  const held = await rawAgentOf(hub, 'held').join()
  await held.beat({ problem: { reason: 'Held', message: 'the hub is new' }, hold: 'state' })
  await eventually(async () => expect((await hub.api.get('/v1/members/held')).health.reason).toBe('Held'))
  await Promise.all(['revoked', 'replaced', 'gone'].map((name) => rawAgentOf(hub, name).join()))
  await hub.api.request('POST', '/v1/apply', { objects: [aNamespace('json'), onEdge('json')] })

  const expected = [
    ['token create', { token: expect.stringMatching(/^hubless-join\./) }],
    ['join new --print', { kind: 'List' }],
    ['apply -f docs/examples/shop --dry-run', { objects: { length: 5 } }],
    ['status', { members: expect.arrayContaining([expect.objectContaining({ name: 'edge' })]) }],
    ['status json', { name: 'json' }],
    ['accept held', { name: 'held' }],
    ['revoke revoked', { name: 'revoked', health: { reason: 'CredentialRevoked' } }],
    ['replace replaced', { name: 'replaced' }],
    ['leave gone --force', { done: true, leftBehind: [] }],
  ] as const
  await Promise.all(
    expected.map(async ([line, value]) => expect(await json(...line.split(' ')), line).toMatchObject(value)),
  )
})

test("a member's words cannot steer the terminal", async () => {
  const noisy = await rawAgentOf(hub, 'noisy').join()
  await noisy.beat({ problem: { reason: 'SyncFailed', message: HOSTILE } })
  const objects = [aNamespace('hostile'), aConfigMap('hostile', 'c'), onEdge('hostile')]
  await hub.api.request('POST', '/v1/apply', { objects })
  await eventually(async () => {
    expect((await hub.api.get('/v1/members/noisy')).health.reason).toBe('SyncFailed')
    expect(JSON.stringify(await hub.api.get('/v1/placements'))).toContain('1 failed')
  })

  const results = await Promise.all([
    hub.cli.try(['status', '-o', 'json']),
    hub.cli.try(['status']),
    hub.cli.try(['status', 'hostile']),
    apply(objects, '--wait', '--timeout', '1s'),
  ])
  for (const { stdout, stderr } of results) {
    expect(stdout).toContain('forged line')
    expect(stdout + stderr).not.toMatch(STEERING)
  }
  expect(JSON.parse(results[0].stdout).members).toContainEqual(
    expect.objectContaining({ health: expect.objectContaining({ message: HOSTILE }) }),
  )
})
