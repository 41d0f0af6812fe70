import { appendFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import { afterAll, expect, onTestFinished, test } from 'vitest'
import { readManifestFiles } from '../../../clients/cli/manifest-files.ts'
import { decodeJoinToken, encodeJoinToken } from '../../../shared/wire/join.ts'
import { apiClient, type Json } from '../../support/api-client.ts'
import { eventually } from '../../support/fleet.ts'
import { startHub } from '../../support/hub-process.ts'
import { aConfigMap, aDeployment, aPlacement, FLEET, onLabels, PLACEMENTS } from '../../support/objects.ts'
import { tempDir } from '../../support/temp-dir.ts'
import { clientWith, joinToken, rawAgentOf } from './agents.ts'

const CONFIG_MAPS = '/api/v1/namespaces/default/configmaps'
const DEPLOYMENTS = '/apis/apps/v1/namespaces/default/deployments'
const YAML = 'application/yaml'

const hub = await startHub()
afterAll(hub.stop)
const shortLived = await joinToken(hub, { ttlSeconds: 1 })
const expiry = delay(2000)

/** Every write to any object moves it. */
const position = async () => (await hub.api.get('/api/v1/namespaces')).metadata.resourceVersion

async function expectRefused(send: () => Promise<Json>, code: number, cause: RegExp) {
  const before = await position()
  expect(await send()).toMatchObject({ status: code, body: { kind: 'Status', message: expect.stringMatching(cause) } })
  expect(await position()).toBe(before)
}

const HEAD = 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\n'
const nested = '['.repeat(100_000) + ']'.repeat(100_000)
const aliasBomb = Array.from({ length: 30 }, (_, at) => `a${at + 1}: &a${at + 1} [*a${at}, *a${at}, *a${at}]`)
const withCpu = (cpu: string): Json => {
  const deployment: Json = aDeployment('default', 'web')
  deployment.spec.template.spec.containers[0].resources = { limits: { cpu } }
  return deployment
}
const badOperator = { matchExpressions: [{ key: 'env', operator: 'Near', values: ['prod'] }] }
const widget = { apiVersion: 'example.com/v1', kind: 'Widget', metadata: { name: 'w' } }
const huge = aConfigMap('default', 'c', { text: 'x'.repeat(3 * 2 ** 20) })

test.for<[string, Parameters<typeof hub.api.request>, number, RegExp]>([
  ['malformed JSON', ['POST', CONFIG_MAPS, '{"metadata": {'], 400, /JSON/],
  ['malformed JSON to apply', ['POST', '/v1/apply', '{"objects": ['], 400, /JSON/],
  ['malformed YAML', ['POST', CONFIG_MAPS, `${HEAD}data: {a: [`, YAML], 400, /line \d/],
  ['a bad selector in a query', ['DELETE', `${CONFIG_MAPS}?labelSelector=a+in+(`], 400, /selector/i],
  ['a bad label in a selector', ['POST', PLACEMENTS, aPlacement('p', onLabels({ 'a b': 'c' }))], 422, /matchLabels/],
  [
    'a bad operator in a selector',
    [
      'POST',
      PLACEMENTS,
      aPlacement('p', {}, [{ group: '', version: 'v1', kind: 'Namespace', labelSelector: badOperator }]),
    ],
    422,
    /matchExpressions\[0\]\.operator/,
  ],
  ['a bad quantity', ['POST', DEPLOYMENTS, withCpu('lots')], 422, /limits.*cpu.*quantit/],
  ['an unknown kind', ['POST', '/apis/example.com/v1/widgets', widget], 404, /could not find the requested resource/],
  ['an unknown kind to apply', ['POST', '/v1/apply', { objects: [aConfigMap('default', 'c'), widget] }], 400, /Widget/],
  ['a body over 3 MiB', ['POST', CONFIG_MAPS, huge], 413, /3 MiB/],
  ['a body over 3 MiB to apply', ['POST', '/v1/apply', { objects: [huge] }], 413, /3 MiB/],
  ['an alias bomb', ['POST', CONFIG_MAPS, `${HEAD}a0: &a0 [x]\n${aliasBomb.join('\n')}`, YAML], 400, /alias/i],
  ['deep JSON', ['POST', CONFIG_MAPS, `{"data": ${nested}}`], 400, /nest.*100/],
  ['deep JSON to apply', ['POST', '/v1/apply', `{"objects": ${nested}}`], 400, /nest.*100/],
  ['deep YAML', ['POST', CONFIG_MAPS, `${HEAD}data: ${nested}`, YAML], 400, /nest.*100/],
])('%s is refused with its cause, and changes nothing', ([, request, code, cause]) =>
  expectRefused(() => hub.api.request(...request), code, cause),
)

test('a wrong token', async () => {
  const create = (token: string) => () =>
    clientWith(hub, token).request('POST', CONFIG_MAPS, aConfigMap('default', 'c'))
  const valid = await joinToken(hub)
  await expectRefused(create('wrong'), 401, /token/)
  await expectRefused(create(valid), 401, /token/)
  const agent = rawAgentOf(hub, 'edge')
  await expectRefused(() => agent.enrol('wrong'), 401, /not a join token/)
  await expectRefused(() => agent.enrol(encodeJoinToken({ ...decodeJoinToken(valid), secret: 'wrong' })), 401, /token/)
})

test('an expired token', async () => {
  await expiry
  await expectRefused(() => rawAgentOf(hub, 'edge').enrol(shortLived), 401, /expired/)
})

test("another member's token", async () => {
  const token = await joinToken(hub, { name: 'other' })
  await expectRefused(() => rawAgentOf(hub, 'edge').enrol(token), 403, /for the member "other"/)

  const [edge, other] = await Promise.all(['edge', 'other'].map((name) => rawAgentOf(hub, name).join()))
  const mailbox = `${FLEET}/namespaces/fleet-member-other/internalmemberclusters/other`
  await eventually(async () => {
    const { items } = await hub.api.get('/v1/members')
    expect(items).toMatchObject([{ state: 'Joined' }, { state: 'Joined' }])
    expect((await other.call('GET', mailbox)).status).toBe(200)
  })
  await expectRefused(() => edge.call('PATCH', `${mailbox}/status`, { status: {} }), 403, /cannot patch/)
  await expectRefused(() => edge.call('POST', '/v1/members/other/leave', { force: true }), 403, /admin/)
  const forged = clientWith(hub, edge.credential.replace(edge.id.uid, other.id.uid))
  await expectRefused(() => forged.request('POST', '/v1/works', {}), 401, /credential is wrong/)
})

test('one file has at most 64 MiB', async () => {
  const [file, object] = [join(tempDir(), 'large.json'), aConfigMap('default', 'c')]
  writeFileSync(file, JSON.stringify(object).padEnd(64 * 2 ** 20))
  expect(await readManifestFiles([file], false)).toEqual([object])
  appendFileSync(file, ' ')
  await expect(readManifestFiles([file], false)).rejects.toThrow(`${file} is over the limit of 64 MiB for one file`)
})

test("a request's headers have at most 16 KiB", async () => {
  async function statusWith(kibibytes: number) {
    const client = apiClient({ ...hub.api, token: 'x'.repeat(kibibytes * 1024) })
    onTestFinished(client.close)
    return (await client.open('GET', CONFIG_MAPS)).resume().statusCode
  }
  expect(await statusWith(15)).toBe(401)
  // Node closes the connection at once, so its 431 may not arrive.
  expect(await statusWith(16).catch(({ code }) => code)).toBeOneOf([431, 'ECONNRESET'])
})
