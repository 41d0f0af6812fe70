// Every route with every kind of credential.
import { Validator } from '@seriousme/openapi-schema-validator'
import { describe, expect, test } from 'vitest'
import { apiFunction } from '../../../functions/api/app.ts'
import { OPERATIONS } from '../../../functions/api/openapi/operations.ts'
import { heartbeatFunction } from '../../../functions/heartbeat.ts'
import { joinFunction } from '../../../functions/join.ts'
import { webhookFunction } from '../../../functions/webhook.ts'
import { ROUTES } from '../../../infra/routes.ts'
import { SECOND } from '../../../shared/runtime/clock.ts'
import type { TestHub } from '../../support/hub.ts'
import { anIssuer } from '../../support/issuer.ts'
import { anRp } from '../../support/kubefleet.ts'
import { aConfigMap, aNamespace, aPlacement } from '../../support/objects.ts'
import { rawAgent } from '../../support/raw-agent.ts'
import { skippingClock } from '../../support/state.ts'
import { type Credential, ROWS } from './route-table.ts'
import { aHub, aSecret, own, tokenFor } from './world.ts'

const MIDDLEWARE = ['ALL /*', 'ALL /v1/*', 'ALL /v1/dead-letters/*', 'ALL /v1/backup']

const operations = new Map(Object.values(OPERATIONS).flatMap(Object.entries))
const asDocumented = (route: string) => route.replace(/:(\w+)({.*?})?/g, '{$1}')

async function credentialsIn(hub: TestHub, workspace: string, clock: ReturnType<typeof skippingClock>) {
  const here = await hub.createWorkspace(workspace)
  const [below, beside] = [`${workspace}:below`, 'root:beside']
  await Promise.all([below, beside].map(hub.createWorkspace))
  const issuer = await anIssuer(clock.now)
  await here.apply(
    aNamespace('shop'),
    aConfigMap('shop', 'settings'),
    aSecret('shop', 'login', 'hunter2'),
    aPlacement('shop'),
    anRp('shop', 'web', { resourceSelectors: [{ group: 'apps', version: 'v1', kind: 'Deployment' }] }),
    issuer.provider('corp'),
    own('AccessGrant', 'devs', { provider: 'corp', groups: ['devs'], role: 'editor', namespaces: ['shop'] }),
    own('AccessGrant', 'ops', { provider: 'corp', groups: ['ops'], role: 'admin' }),
  )
  const memberOf = async (path: string, name: string) =>
    (await rawAgent({ ...hub, token: hub.within(path).token }, name).join()).credential
  const token = (wanted: Parameters<typeof tokenFor>[1], path = workspace) => tokenFor(hub, wanted, path)

  const credentials: Record<Credential, string | undefined> = {
    none: '',
    nonsense: 'nonsense',
    joinToken: await here.token(),
    member: await memberOf(workspace, 'paris'),
    memberBeside: await memberOf(beside, 'paris'),
    expired: await token({ role: 'admin', ttlSeconds: 1 }),
    revoked: await token({ role: 'admin', name: 'revoked' }),
    adminBelow: await token({ role: 'admin' }, below),
    adminBeside: await token({ role: 'admin' }, beside),
    oidcWithoutRole: await issuer.sign({}),
    oidcForged: await issuer.sign({ groups: ['ops'] }, await issuer.newKey('first')),
    otherNamespaceAdmin: await token({ role: 'admin', namespaces: ['other'] }),
    namespaceViewer: await token({ role: 'viewer', namespaces: ['shop'] }),
    namespaceEditor: await token({ role: 'editor', namespaces: ['shop'] }),
    oidcNamespaceEditor: await issuer.sign({ groups: ['devs'] }),
    namespaceAdmin: await token({ role: 'admin', namespaces: ['shop'] }),
    viewer: await token({ role: 'viewer' }),
    rootViewer: await token({ role: 'viewer' }, 'root'),
    editor: await token({ role: 'editor' }),
    admin: await token({ role: 'admin' }),
    oidcAdmin: await issuer.sign({ groups: ['ops'] }),
    hubAdmin: undefined,
  }
  await here.must('DELETE', '/v1/access-tokens/revoked')
  await token({ role: 'viewer', name: 'taken' })
  clock.skip(2 * SECOND)
  return Object.entries(credentials) as [Credential, string | undefined][]
}

test('every route has a row, and every row a route', async () => {
  const { hub } = await aHub()
  const served = [apiFunction(hub), joinFunction(hub), heartbeatFunction(hub)]
    .flatMap(({ routes }) => routes.map(({ method, path }) => `${method} ${path.replace(/\/$/, '')}`))
    .filter((route) => !MIDDLEWARE.includes(route))
  expect([...new Set(served)].sort()).toEqual([...new Set(ROWS.map(({ route }) => route))].sort())
})

test('the OpenAPI document is valid, and has every route under /v1', async () => {
  const { hub, must } = await aHub()
  const document = await must('GET', '/v1/openapi.json')
  expect(await new Validator().validate(document)).toEqual({ valid: true })
  const served = [apiFunction(hub), joinFunction(hub), heartbeatFunction(hub), webhookFunction(hub)]
    .flatMap(({ routes }) => routes.map(({ method, path }) => asDocumented(`${method} ${path}`)))
    .filter((route) => /^(?!ALL)\w+ \/v1\//.test(route))
  const documented = Object.entries<object>(document.paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`),
  )
  expect(documented.sort()).toEqual([...new Set(served)].sort())
  const { schema } = document.paths['/v1/members/{name}/leave'].post.requestBody.content['application/json']
  expect(schema.properties.force).toEqual({ type: 'boolean', default: false })
})

test('each operation of the OpenAPI document has an id of its own, which can name a function', async () => {
  const { paths } = await (await aHub()).must('GET', '/v1/openapi.json')
  const ids = Object.values<object>(paths).flatMap((methods) => Object.values(methods).map((each) => each.operationId))
  expect(new Set(ids).size).toBe(operations.size)
  for (const id of ids) expect(id).toMatch(/^[a-z][a-zA-Z0-9]+$/)
  expect(paths['/v1/members/{name}/drain'].get.operationId).toBe('getMembersByNameDrain')
  expect(paths['/v1/dead-letters/redrive'].post.operationId).toBe('postDeadLettersRedrive')
})

describe.each([
  { workspace: 'root:org', rows: ROWS },
  { workspace: 'root', rows: ROWS.filter(({ rootOnly }) => rootOnly) },
])('in $workspace', ({ workspace, rows }) => {
  test('each route answers those whom its row names, and refuses all others', async () => {
    const clock = skippingClock()
    const hub = await aHub({ clock })
    const credentials = await credentialsIn(hub, workspace, clock)
    const wrong: string[] = []

    for (const row of rows) {
      const [method = '', path = ''] = (row.as ?? row.route).split(' ')
      const prefix = workspace === 'root' || ROUTES.has(path.split('?')[0] as string) ? '' : `/clusters/${workspace}`
      for (const [name, bearer] of credentials) {
        const headers = {
          'content-type': method === 'PATCH' ? 'application/merge-patch+json' : 'application/json',
          ...(bearer !== undefined && { authorization: bearer && `Bearer ${bearer}` }),
        }
        const body = method === 'GET' ? undefined : JSON.stringify(row.body ?? {})
        const response = await hub.request(prefix + path, { method, headers, body })
        const documented = response.ok && operations.get(asDocumented(row.route))
        if (documented) {
          expect(response.status, row.route).toBe(documented.status ?? 200)
          expect(documented.reply?.safeParse(await response.json()).error, row.route).toBeUndefined()
        } else await response.body?.cancel()
        const isAllowed = row.for.includes(name) && (workspace === 'root' || !row.rootOnly)
        if (!(isAllowed ? [row.answers ?? 200] : [401, 403]).includes(response.status))
          wrong.push(`${method} ${path} answered ${name} with ${response.status}`)
      }
    }
    expect(wrong).toEqual([])
  })
})
