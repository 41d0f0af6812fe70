import { expect, onTestFinished, test } from 'vitest'
import { emfMetrics } from '../../../infra/aws/lambda/emf.ts'
import { meteredQueue } from '../../../infra/local/metered-queue.ts'
import { meteredStore } from '../../../infra/local/metered-store.ts'
import { openSqliteQueues } from '../../../infra/local/sqlite-queue.ts'
import { openSqliteStore } from '../../../infra/local/sqlite-store.ts'
import { emptyCensus } from '../../../shared/members/census.ts'
import { HOUR, MINUTE } from '../../../shared/runtime/clock.ts'
import { isNew } from '../../../shared/state/store.ts'
import type { Json } from '../../support/api-client.ts'
import { rawAgent } from '../../support/raw-agent.ts'
import { steppedClock } from '../../support/stepped-clock.ts'
import { observedHub } from './fixture.ts'

test('store units follow item sizes, failed conditions and the index', async () => {
  const table = openSqliteStore(':memory:')
  onTestFinished(table.close)
  let billed = ''
  const store = meteredStore(table, (_, kind, units) => {
    billed = `${units} ${kind}`
  })
  const [a, b, c] = ['a', 'b', 'c'].map((sk) => ({ pk: 'p', sk }))
  // The key takes 6 bytes, and the name 1.
  const sized = (key: typeof a, bytes: number) => ({ ...key, v: 'x'.repeat(bytes - 7) })
  const steps: [string, () => Promise<unknown>, string][] = [
    ['exactly 1 KB', () => store.put(sized(a, 1024)), '1 write'],
    ['a byte more', () => store.put(sized(a, 1025)), '2 write'],
    ['a large item', () => store.put(sized(b, 4097)), '5 write'],
    ['reading it', () => store.get(b), '2 read'],
    ['reading nothing', () => store.get(c), '1 read'],
    ['a batch rounds each distinct item', () => store.getMany([a, b, b, c]), '4 read'],
    ['a query rounds the sum', () => store.query({ pk: 'p' }), '2 read'],
    ['a failed condition', () => store.put(b, isNew), '5 write'],
    ['shrinking', () => store.update(b, { set: { v: undefined } }), '5 write'],
    ['entering the index', () => store.update(b, { set: { due: 1, dueShard: 0 }, returns: 'before' }), '2 write'],
    ['staying in place', () => store.update(b, { add: { n: 1 } }), '1 write'],
    ['moving in the index', () => store.update(b, { set: { due: 2 } }), '3 write'],
    ['reading the index', () => store.due(0, 9), '0.5 read'],
    ['leaving the index', () => store.delete(b), '2 write'],
    ['deleting a large item', () => store.delete(a), '2 write'],
  ]
  for (const [name, step, expected] of steps) {
    await step()
    expect(billed, name).toBe(expected)
  }
})

test('queue requests follow batches and sizes, and an empty poll is one', async () => {
  const queues = openSqliteQueues(':memory:', { clock: steppedClock(), visibilitySeconds: 30, maxReceives: 5 })
  onTestFinished(queues.close)
  const used: object[] = []
  const queue = meteredQueue(queues.queue('q'), (each) => used.push(each))
  await queue.receive(0)
  await queue.send([{ group: 'g', body: 'x'.repeat(64 * 1024 + 1) }])
  await queue.acknowledge(await queue.receive(0))
  await queue.send(Array.from({ length: 21 }, (_, at) => ({ group: `g${at}`, body: 'x' })))
  expect(used).toEqual([
    { requests: 1 },
    { sent: 1, requests: 2 },
    { requests: 2 },
    { requests: 1 },
    { sent: 21, requests: 3 },
  ])
})

test('/metrics is for the admin, counts a heartbeat and members, and has no label of a caller', async () => {
  const hub = await observedHub()
  const [agent] = [await rawAgent(hub, 'unusual').join(), await rawAgent(hub, 'b').join({ heartbeatSeconds: 1 })]
  await hub.clock.advance(MINUTE)
  await hub.sweep()
  await hub.settle()
  const read = () =>
    Promise.all([
      hub.metric('hubless_store_units_total{kind="write"}'),
      hub.metric('hubless_store_units_total{kind="read"}'),
      hub.metric('hubless_queue_messages_total{queue="reconcile"}'),
      hub.metric('hubless_request_duration_seconds_count{method="POST",route="/v1/heartbeat",status="200"}'),
    ])
  const before = await read()
  await agent.beat()
  expect((await read()).map((value, at) => value - before[at])).toEqual([1, 0, 0, 1])

  expect((await agent.call('GET', '/metrics')).status).toBe(403)
  expect((await hub.call('GET', '/metrics', undefined, 'wrong')).status).toBe(401)
  for (const path of ['/v1/members/unusual', '/unusual', '/api/v1/namespaces/unusual']) await hub.request(path)
  await hub.request('/v1/members', { method: 'UNUSUAL' })
  const text = await (await hub.request('/metrics')).text()
  expect(text).not.toMatch(/unusual/i)
  expect(text).toContain('route="/v1/members/:name",status="200"')
  expect(text).toContain('hubless_members{health="healthy"} 1\n')
  expect(text).toContain('hubless_members{health="silent"} 1\n')
  expect(text).toContain('hubless_dead_letters{queue="apply"} 0\n')
})

test('EMF declares a metric only for trouble, and sums up the rest', async () => {
  const clock = steppedClock()
  const lines: Json[] = []
  const metrics = emfMetrics('prod', clock, (line) => lines.push(JSON.parse(line)))
  function serve(status: number) {
    metrics.request({ method: 'POST', route: '/r', status }, 4)
    metrics.flush()
  }
  metrics.members(emptyCensus())
  await clock.advance(HOUR)
  metrics.flush()
  expect(lines).toEqual([])

  for (let minute = 0; minute <= 15; minute++) await Promise.resolve(serve(200)).then(() => clock.advance(MINUTE))
  expect(lines.splice(0).map(({ _aws, requests }) => [_aws, requests])).toEqual([
    [undefined, [{ of: 'POST /r 200', count: 1, ms: 4, maxMs: 4 }]],
    [undefined, [{ of: 'POST /r 200', count: 15, ms: 60, maxMs: 4 }]],
  ])

  for (let sent = 0; sent < 100; sent++) serve(429)
  expect(lines.splice(0)).toMatchObject([{ ThrottledRequests: 1 }])
  metrics.members({ ...emptyCensus(), silent: 2, healthy: 5 })
  metrics.pass('decide', 'failed', 1)
  serve(500)
  const values = { ThrottledRequests: 99, UnhealthyMembers: 2, FailedPasses: 1, ServerErrors: 1 }
  const Metrics = Object.keys(values).map((Name) => ({ Name, Unit: 'Count' }))
  const CloudWatchMetrics = [{ Namespace: 'hubless', Dimensions: [['Hub']], Metrics }]
  expect(lines).toMatchObject([{ _aws: { Timestamp: clock.now(), CloudWatchMetrics }, Hub: 'prod', ...values }])
})
