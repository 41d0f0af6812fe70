import { randomBytes } from 'node:crypto'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { gunzipSync } from 'node:zlib'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { sqsDoorbell } from '../../../infra/aws/doorbell/doorbell.ts'
import { bufferedHandler, type UrlEvent } from '../../../infra/aws/lambda/http.ts'
import { queueHandler } from '../../../infra/aws/lambda/queue.ts'
import { keptAlive } from '../../../infra/aws/lambda/streaming.ts'
import { checkKey, hashToken, readSettings } from '../../../infra/aws/stack/settings.ts'
import { escapedGroup } from '../../../infra/queue-rules.ts'
import { MINUTE, SECOND } from '../../../shared/runtime/clock.ts'
import { silentLogger as logger } from '../../../shared/runtime/logger.ts'
import { systemRandom as random } from '../../../shared/runtime/random.ts'
import type { Consumer, Delivery } from '../../../shared/state/queue.ts'
import { MAX_BODY_BYTES } from '../../../shared/wire/admin.ts'
import { MAX_HEARTBEAT_SECONDS } from '../../../shared/wire/join.ts'
import type { Json } from '../../support/api-client.ts'
import { credentialsOf, refusalOfPresigned } from '../../support/aws-gate.ts'
import { steppedClock } from '../../support/stepped-clock.ts'

const context = { awsRequestId: 'id', getRemainingTimeInMillis: () => 2 * MINUTE }

describe('a function URL', () => {
  const PAYLOAD_LIMIT = 6 * 1024 * 1024
  const answer = (fetch: (request: Request) => Response, method: string, more: Partial<UrlEvent>) =>
    bufferedHandler(async () => ({ fetch }), logger)(
      {
        rawPath: '/',
        rawQueryString: '',
        headers: {},
        requestContext: { domainName: 'hub.invalid', http: { method } },
        isBase64Encoded: false,
        ...more,
      },
      context,
    )
  const bytesOf = ({ body }: { body: string }) => Buffer.from(body, 'base64')

  test.each([
    { name: 'a DELETE whose options were lost on the way', headers: { 'content-length': '17' } },
    { name: 'a header that cannot be read', headers: { authorization: 'Bearer top\nsecret' } },
  ])('refuses $name', async ({ headers }) => {
    const fetch = vi.fn()
    const reply = await answer(fetch, 'DELETE', { headers: headers as Json })
    expect(reply.statusCode).toBe(400)
    expect(bytesOf(reply).toString()).not.toContain('secret')
    expect(fetch).not.toHaveBeenCalled()
  })

  test.each([
    { name: 'quotes', manifest: JSON.stringify('"'.repeat(MAX_BODY_BYTES / 2)) },
    {
      name: 'noise',
      manifest: JSON.stringify(
        randomBytes(MAX_BODY_BYTES)
          .map((byte) => 32 + (byte % 95))
          .toString(),
      ),
    },
  ])('fits the largest manifest of $name in a reply', async ({ manifest }) => {
    const headers = { 'accept-encoding': 'br, gzip;q=0.5' }
    const reply = await answer(() => Response.json({ manifest }), 'POST', { headers })
    expect(JSON.stringify(reply).length).toBeLessThan(PAYLOAD_LIMIT)
    expect(JSON.parse(gunzipSync(bytesOf(reply)).toString()).manifest === manifest).toBe(true)
  })

  test.each(['identity', 'gzip;q=0'])(
    'says why a reply cannot be sent to a caller that accepts %s',
    async (accepts) => {
      const headers = { 'accept-encoding': accepts }
      const reply = await answer(() => new Response('x'.repeat(PAYLOAD_LIMIT * 0.75)), 'GET', { headers })
      expect(reply.statusCode).toBe(406)
      expect(JSON.parse(bytesOf(reply).toString()).message).toContain('accept gzip')
    },
  )
})

test('a watch speaks at once and in every silence, and is cancelled at its deadline', async () => {
  const clock = steppedClock()
  const cancel = vi.fn()
  const start = vi.fn()
  const events = new ReadableStream({ start, cancel })
  let sent = ''
  const ended = (async () => {
    for await (const chunk of keptAlive(events, clock, clock.now() + 70 * SECOND)) sent += chunk
  })()
  await nextTurn()
  expect(sent).toBe(' ')
  for (const _ of [1, 2]) await clock.advance(20 * SECOND)
  start.mock.calls[0]?.[0].enqueue('{}\n')
  await nextTurn()
  expect(sent).toBe('   {}\n')
  expect(cancel).not.toHaveBeenCalled()
  await clock.advance(30 * SECOND)
  await ended
  expect(cancel).toHaveBeenCalled()
})

describe('an SQS event', () => {
  function handle(bodies: string[], open: () => Promise<Consumer>, remaining = context.getRemainingTimeInMillis) {
    const clock = steppedClock()
    const settled = { acknowledged: [] as string[], retried: [] as string[] }
    const note = (list: string[]) => async (some: readonly Delivery[]) =>
      void list.push(...some.map(({ body }) => body))
    const inbox = { acknowledge: note(settled.acknowledged), retryAfter: note(settled.retried) }
    const Records = bodies.map((body) => ({
      messageId: body,
      receiptHandle: body,
      body,
      attributes: { MessageGroupId: '#hash', ApproximateReceiveCount: '1' },
      messageAttributes: { group: { stringValue: escapedGroup(`group ${body[0]}`) } },
    }))
    const failed = queueHandler(open, inbox, { clock, random, logger })(
      { Records },
      { ...context, getRemainingTimeInMillis: remaining },
    ).then(({ batchItemFailures }) => batchItemFailures.map(({ itemIdentifier }) => itemIdentifier))
    return { clock, settled, failed }
  }

  test('reports a failure with the rest of its group, and no other', async () => {
    const consume = async (body: string) => (body === 'a2' ? Promise.reject(new Error('no')) : undefined)
    const { failed, settled } = handle(['a1', 'b1', 'a2', 'a3', 'b2'], async () => consume)
    expect(await failed).toEqual(['a2', 'a3'])
    expect(settled).toEqual({ acknowledged: [], retried: ['a2', 'a3'] })
  })

  test('gives back everything if the hub cannot be opened', async () => {
    expect(await handle(['a1', 'b1'], () => Promise.reject(new Error('no'))).failed).toEqual(['a1', 'b1'])
  })

  test('begins no message that the timeout might cut short', async () => {
    let remaining = 2 * MINUTE
    const consume = async () => {
      remaining -= 40 * SECOND
    }
    expect(
      await handle(
        ['a1', 'a2', 'a3'],
        async () => consume,
        () => remaining,
      ).failed,
    ).toEqual(['a3'])
  })

  test('frees the groups that are done while another is slow', async () => {
    const { clock, settled, failed } = handle(
      ['a1', 'b1'],
      async () => (body) => clock.sleep(body === 'a1' ? MINUTE : 0),
    )
    await nextTurn()
    await clock.advance(SECOND)
    expect(settled.acknowledged).toEqual(['b1'])
    await clock.advance(MINUTE)
    expect(await failed).toEqual([])
  })
})

describe('the doorbell', () => {
  const clock = steppedClock()
  const member = { workspace: 'root', uid: random.uuid() }
  const errors: unknown[] = []
  const doorbell = sqsDoorbell({
    urlPrefix: 'https://sqs.invalid/123456789012/bell-',
    signer: { region: 'us-east-1', ...credentialsOf('heartbeat') },
    sqs: () => Promise.reject(new Error('SQS is down')),
    store: undefined as Json,
    clock,
    logger: { ...logger, error: (fields) => void errors.push(fields) },
  })

  test("signs, with no call, an address that the SDK's signer agrees with and that outlasts any period", async () => {
    const url = new URL((await doorbell.addressFor(member))?.url as string)
    expect(url.pathname).toBe(`/123456789012/bell-${member.uid}`)
    expect(url.href).not.toContain(credentialsOf('heartbeat').secretAccessKey)
    expect(await refusalOfPresigned(url, clock.now() + MAX_HEARTBEAT_SECONDS * SECOND + MINUTE)).toBeUndefined()
    url.searchParams.set('Action', 'DeleteQueue')
    expect(await refusalOfPresigned(url, clock.now())).toBe('SignatureDoesNotMatch')
  })

  test('logs a failure, which stops no join, removal or other message', async () => {
    await Promise.all([doorbell.install(member), doorbell.ring(member, { sequence: 1 }), doorbell.remove(member)])
    expect(errors).toMatchObject(['install', 'ring', 'remove'].map((verb) => ({ verb, error: 'SQS is down' })))
  })
})

describe('a deploy stops at', () => {
  test.each(['', 'c2hvcnQ=', 'ab'.repeat(32)])('the key %j', (key) =>
    expect(() => checkKey(key)).toThrow('must be 32 bytes in base64'),
  )
  test.each(['short', `${'x'.repeat(32)}\n`])('the token %j', (token) =>
    expect(() => hashToken(token)).toThrow('AdminToken must be'),
  )
  test.each([
    ['HUBLESS_AGENTS_USE_DOMAIN', 'true', 'HUBLESS_DOMAIN'],
    ['HUBLESS_DOMAIN', 'https://hub.example.com', 'HUBLESS_DOMAIN'],
    ['HUBLESS_DOORBELL', 'maybe', 'HUBLESS_DOORBELL'],
  ])('%s=%s', (name, value, blamed) => {
    vi.stubEnv(name, value)
    onTestFinished(() => void vi.unstubAllEnvs())
    expect(readSettings).toThrow(`at ${blamed}`)
  })
})
