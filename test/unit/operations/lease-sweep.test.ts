import { expect, onTestFinished, test } from 'vitest'
import { openSqliteStore } from '../../../infra/local/sqlite-store.ts'
import { type Lease, leaseKey, signature } from '../../../shared/members/lease.ts'
import { findUnrecordedLeases } from '../../../shared/members/unrecorded.ts'
import { SECOND } from '../../../shared/runtime/clock.ts'
import { systemRandom } from '../../../shared/runtime/random.ts'

/** One shard whose members all sent a heartbeat at time 0. */
async function aShard(size: number, first: Partial<Lease> = {}) {
  const table = openSqliteStore(':memory:')
  onTestFinished(table.close)
  for (let at = 0; at < size; at++) {
    const key = leaseKey({ workspace: 'root', uid: `00${at}` })
    const lease = { ...key, period: 60, seenAt: 0, facts: '{}', ...(at === 0 && first) } as Lease
    await table.put({ ...lease, recorded: signature(lease, 0) })
  }
  const rests = new Map()
  return async function sweepAt(seconds: number) {
    const seen = { isRead: false, isWoken: false }
    const deps = {
      store: { ...table, query: (query) => Object.assign(seen, { isRead: true }) && table.query(query) },
      clock: { now: () => seconds * SECOND },
      random: systemRandom,
      reconcileQueue: { send: async () => Object.assign(seen, { isWoken: true }) },
      applyQueue: { send: async () => undefined },
    }
    const census = await findUnrecordedLeases(deps as never, 'root', [0], rests)
    return { ...seen, census }
  }
}

test('a large shard is read less often than the sweep runs, and is counted all the same', async () => {
  const sweepAt = await aShard(200)
  await sweepAt(10)
  expect(await sweepAt(29)).toMatchObject({ isRead: false, census: { healthy: 200 } })
  expect(await sweepAt(30)).toMatchObject({ isRead: true, isWoken: false })
  // The clock was set back.
  expect(await sweepAt(5)).toMatchObject({ isRead: true })
})

test('a member of a large shard is found by the first sweep after it falls silent', async () => {
  const sweepAt = await aShard(200, { period: 2 })
  await sweepAt(1)
  expect(await sweepAt(6.001)).toMatchObject({ isWoken: true, census: { healthy: 199, silent: 1 } })
  expect(await sweepAt(7)).toMatchObject({ isRead: true })
})

test.each([
  ['few members', 10, {}],
  ['a push member', 200, { push: 'record' }],
])('a shard with %s is read by every sweep', async (_, size, first) => {
  const sweepAt = await aShard(size, first)
  await sweepAt(1)
  expect(await sweepAt(1.5)).toMatchObject({ isRead: true })
})
