import { expect, test, vi } from 'vitest'
import { patiently } from '../../../clients/cli/hub-client.ts'
import { SECOND } from '../../../shared/runtime/clock.ts'
import { parseRateLimits } from '../../../shared/runtime/rate-limits.ts'
import { aNamespace, aPlacement } from '../../support/objects.ts'
import { rawAgent } from '../../support/raw-agent.ts'
import { observedHub } from './fixture.ts'

const STRANGER = { authorization: 'Bearer not-a-token' }
const fail = (message: string) => () => Promise.reject(new Error(message))

async function statuses(count: number, send: () => Promise<{ status: number }>) {
  const seen: Record<number, number> = {}
  for (let sent = 0; sent < count; sent++) {
    const { status } = await send()
    seen[status] = (seen[status] ?? 0) + 1
  }
  return seen
}

test("every reply has a request id, and a caller's is taken only if it is well formed", async () => {
  const hub = await observedHub()
  const idOf = async (path: string, headers = {}) => (await hub.request(path, { headers })).headers.get('x-request-id')
  const ids = [
    await idOf('/healthz'),
    await idOf('/nowhere'),
    await idOf('/v1/members', STRANGER),
    await idOf('/v1/members', { 'content-length': '99999999' }),
    await idOf('/v1/members', { 'x-request-id': await hub.token() }),
  ]
  for (const id of ids) expect(id).toMatch(/^[0-9a-f-]{36}$/)
  expect(new Set(ids).size).toBe(ids.length)
  expect(await idOf('/v1/members', { ...STRANGER, 'x-request-id': 'abcdef-123' })).toBe('abcdef-123')
  expect(hub.lines.at(-1)).toMatchObject({ requestId: 'abcdef-123', status: 401, reason: 'Unauthorized' })
})

test("people's changes and refusals are logged without secrets, and a member's routine is not", async () => {
  const hub = await observedHub()
  const agent = await rawAgent(hub, 'a').join()
  expect(hub.lines.map(({ route }) => route)).toEqual(['/v1/tokens', '/v1/join'])
  hub.lines.length = 0
  await Promise.all([agent.beat(), agent.works(), hub.call('GET', '/api/v1/namespaces/none')])
  await hub.settle()
  expect(hub.lines).toEqual([])

  const path = '/api/v1/namespaces/default/secrets'
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 's' }, stringData: { a: 'hunter2' } }
  await hub.call('POST', `${path}?fieldManager=hunter2`, secret)
  await hub.call('POST', path, { ...secret, metadata: { name: 'hunter2!' } })
  await hub.call('GET', '/hunter2?token=hunter2', undefined, 'hunter2')
  expect(hub.lines).toMatchObject([
    { level: 'info', user: 'admin', method: 'POST', path, status: 201 },
    { level: 'warn', user: 'admin', status: 422, reason: 'Invalid' },
    { level: 'warn', status: 401 },
  ])
  expect(JSON.stringify(hub.lines)).not.toContain('hunter2')
})

test("a flood of refusals is summed up, and hides none of the admin's", async () => {
  const hub = await observedHub()
  const knock = () => hub.request('/v1/members', { headers: STRANGER })
  await statuses(80, knock)
  expect(hub.lines).toHaveLength(50)
  await hub.call('POST', '/v1/tokens', { uses: 0 })
  expect(hub.lines.at(-1)).toMatchObject({ user: 'admin', status: 422, unlogged: 30 })
})

test("a failure's cause goes to the log and to the admin, and to nobody else", async () => {
  const hub = await observedHub()
  const agent = await rawAgent(hub, 'a').join()
  await hub.settle()
  hub.probe.fault = fail('table of account 42')
  expect((await agent.beat()).body.message).toBe('the hub failed: its log says why')
  expect(hub.lines.at(-1)).toMatchObject({ level: 'error', error: 'table of account 42', route: '/v1/heartbeat' })
  expect((await hub.call('GET', '/v1/members')).body.message).toContain('account 42')
})

test('the lines of a failed message share its id, and its pass is counted', async () => {
  const hub = await observedHub()
  hub.probe.fault = ({ pk }) => pk?.startsWith('decisions') && fail('no decisions')()
  await hub.apply(aNamespace('shop'), aPlacement('shop'))
  await hub.settle()
  const [pass, message] = hub.lines.filter(({ error }) => error === 'no decisions')
  expect(pass).toMatchObject({ msg: 'a reconcile pass failed', requestId: expect.any(String) })
  expect(message).toMatchObject({ msg: 'a message failed', requestId: pass.requestId })
  expect(await hub.metric('hubless_pass_duration_seconds_count{kind="decide",outcome="failed"}')).toBe(1)
})

test('/readyz shares one read among callers, and tells a stranger only that the store is at fault', async () => {
  const hub = await observedHub()
  async function ask(path = '/readyz') {
    const reply = await hub.request(path, { headers: STRANGER })
    return `${reply.status} ${await reply.text()}`
  }
  const calls = hub.probe.calls
  expect(new Set([...(await Promise.all([ask(), ask(), ask()])), await ask()])).toEqual(new Set(['200 ok']))
  expect(hub.probe.calls - calls).toBe(1)

  hub.probe.fault = fail('table of account 42')
  await hub.clock.advance(2 * SECOND)
  expect([await ask(), await ask('/livez')]).toEqual(['503 not ready: the store cannot be read', '200 ok'])

  hub.probe.fault = () => hub.clock.sleep(4 * SECOND)
  await hub.clock.advance(2 * SECOND)
  const waiting = ask()
  await hub.settle()
  await hub.clock.advance(3 * SECOND)
  expect(await waiting).toBe('503 not ready: the store does not answer')

  hub.probe.fault = undefined
  await hub.clock.advance(2 * SECOND)
  expect(await ask()).toBe('200 ok')
})

test('each credential has its own allowance, which refills, and a refusal costs no store operation', async () => {
  const hub = await observedHub({ rateLimits: parseRateLimits('member=1,admin=0') })
  const [a, b] = [await rawAgent(hub, 'a').join(), await rawAgent(hub, 'b').join()]
  expect(await statuses(12, a.beat)).toEqual({ 200: 9, 429: 3 })
  await hub.settle()
  const calls = hub.probe.calls
  const refused = await hub.request('/v1/works', {
    method: 'POST',
    headers: { authorization: `bearer  ${a.credential}` },
  })
  expect([refused.status, refused.headers.get('retry-after'), hub.probe.calls]).toEqual([429, '1', calls])

  const forged = () => hub.call('POST', '/v1/works', {}, `${b.credential}x`)
  expect(await statuses(20, forged)).toEqual({ 401: 20 })
  expect(await statuses(9, b.beat)).toEqual({ 200: 9 })
  await hub.clock.advance(2 * SECOND)
  expect(await statuses(3, a.beat)).toEqual({ 200: 2, 429: 1 })
})

test("the admin's token and join tokens are limited too", async () => {
  const hub = await observedHub({ rateLimits: parseRateLimits('admin=1,join=1') })
  const token = await hub.token()
  expect(await statuses(11, () => hub.call('GET', '/v1/members'))).toEqual({ 200: 9, 429: 2 })
  const agent = rawAgent(hub, 'a')
  expect(await statuses(11, () => agent.enrol(token))).toEqual({ 200: 10, 429: 1 })
})

test.each(['admin', 'admin=', 'admin=-1', 'admin=1.5', 'admins=1', 'admin=1=2', '__proto__=1'])(
  '%s is no rate limit',
  (text) => {
    expect(() => parseRateLimits(text)).toThrow('as in admin=2000')
  },
)

test('the CLI waits as long as a 429 asks, for a minute in all', async () => {
  const sleep = vi.fn(async () => undefined)
  const throttled = { status: 429, body: {}, retryAfterSeconds: 25 }
  const send = vi.fn().mockResolvedValueOnce(throttled).mockResolvedValue({ status: 200 })
  expect(await patiently(send, { sleep })).toEqual({ status: 200 })
  expect(await patiently(async () => throttled, { sleep })).toBe(throttled)
  expect(sleep.mock.calls).toEqual([[25_000], [25_000], [25_000]])
})
