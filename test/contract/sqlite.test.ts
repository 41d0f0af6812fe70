import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, describe, onTestFinished } from 'vitest'
import { openSqliteQueues } from '../../infra/local/sqlite-queue.ts'
import { openSqliteStore } from '../../infra/local/sqlite-store.ts'
import { steppedClock } from '../support/stepped-clock.ts'
import { queueContract } from './queue-contract.ts'
import { storeContract } from './store-contract.ts'

describe('the store', () => {
  const dir = mkdtempSync(join(tmpdir(), 'hubless-store-'))
  const store = openSqliteStore(join(dir, 'store.db'))
  afterAll(() => store.close().finally(() => rmSync(dir, { recursive: true })))
  storeContract(store, { modelRuns: 200 })
})

describe('the queue', () => {
  const clock = steppedClock()
  queueContract({
    async open(settings) {
      const queues = openSqliteQueues(':memory:', { clock, ...settings })
      onTestFinished(queues.close)
      return queues.queue('test')
    },
    pass: (seconds) => clock.advance(seconds * 1000),
  })
})
