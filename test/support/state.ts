import { randomBytes } from 'node:crypto'
import { onTestFinished } from 'vitest'
import { openSqliteStore } from '../../infra/local/sqlite-store.ts'
import { type Clock, systemClock } from '../../shared/runtime/clock.ts'
import { silentLogger } from '../../shared/runtime/logger.ts'
import { systemRandom } from '../../shared/runtime/random.ts'
import { openBlobs } from '../../shared/state/blobs.ts'
import { createCipher } from '../../shared/state/cipher.ts'
import { openLog } from '../../shared/state/log/log.ts'
import type { Message } from '../../shared/state/queue.ts'
import type { Store } from '../../shared/state/store.ts'

/** Real time, which a test can also move forward. */
export function skippingClock(): Clock & { skip(ms: number): void } {
  let ahead = 0
  return {
    now: () => Date.now() + ahead,
    sleep: systemClock.sleep,
    skip(ms) {
      ahead += ms
    },
  }
}

export function testStore() {
  const store = openSqliteStore(':memory:')
  onTestFinished(() => store.close())
  return store
}

/** The store, with `before` called ahead of each operation. It can count, wait or throw. */
export function intercepted(
  store: Store,
  before: (operation: keyof Store, subject: { pk?: string }) => unknown,
): Store {
  const wrap =
    (operation: keyof Store) =>
    async (...args: unknown[]) => {
      await before(operation, args[0] as { pk?: string })
      return (store[operation] as (...args: unknown[]) => unknown)(...args)
    }
  const operations = ['get', 'getMany', 'put', 'update', 'delete', 'query', 'due'] as const
  return Object.fromEntries(operations.map((operation) => [operation, wrap(operation)])) as Store
}

/** One table. Each `instance` is a process of its own on it, with its own caches. */
export function testState() {
  const table = testStore()
  const clock = skippingClock()
  const cipher = createCipher(randomBytes(32), systemRandom)
  const sent: Message[] = []
  const reconcileQueue = { send: async (messages: readonly Message[]) => void sent.push(...messages) }

  function instance(store: Store = table) {
    const base = { workspace: 'root', store, clock, cipher, random: systemRandom, logger: silentLogger, reconcileQueue }
    const deps = { ...base, blobs: openBlobs(base, 'root') }
    return { ...deps, log: openLog(deps) }
  }
  return { table, clock, cipher, sent, instance }
}
