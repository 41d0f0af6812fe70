import { join } from 'node:path'
import type { Clock } from '../../shared/runtime/clock.ts'
import type { Random } from '../../shared/runtime/random.ts'
import { statePath } from './data-dir.ts'
import type { LocalPorts } from './runtime.ts'
import { openSqliteQueues } from './sqlite-queue.ts'
import { openSqliteStore } from './sqlite-store.ts'

const QUEUE_OPTIONS = { visibilitySeconds: 60, maxReceives: 10 }

export type AwsResources = { table: string; reconcileQueueUrl: string; applyQueueUrl: string }

export type Backend = Pick<LocalPorts, 'store' | 'scan' | 'reconcileQueue' | 'applyQueue' | 'deadLetters'> & {
  /** Resolves once every write so far would survive a power cut. */
  synced(): Promise<void>
  close(): Promise<void>
}

export function sqliteBackend(dir: string, clock: Clock): Backend {
  const store = openSqliteStore(statePath(dir))
  const queues = openSqliteQueues(join(dir, 'queues.db'), { clock, ...QUEUE_OPTIONS })
  return {
    store,
    scan: store.scan,
    reconcileQueue: queues.queue('reconcile'),
    applyQueue: queues.queue('apply'),
    deadLetters: { reconcile: queues.queue('reconcile').deadLetters, apply: queues.queue('apply').deadLetters },
    synced: store.synced,
    close: async () => void (await Promise.all([queues.close(), store.close()])),
  }
}

export async function awsBackend(
  { table, reconcileQueueUrl, applyQueueUrl }: AwsResources,
  random: Random,
): Promise<Backend> {
  // Only a hub that uses the SDK pays for loading it.
  const [{ dynamoClient, dynamoScan, dynamoStore }, { sqsClient, sqsQueue }, { findDeadLetterUrl, sqsDeadLetters }] =
    await Promise.all([
      import('../aws/dynamo-store.ts'),
      import('../aws/sqs-queue.ts'),
      import('../aws/sqs-dead-letters.ts'),
    ])
  const [dynamo, sqs] = [dynamoClient(), sqsClient()]
  const deadLetters: Backend['deadLetters'] = {}
  for (const [name, url] of Object.entries({ reconcile: reconcileQueueUrl, apply: applyQueueUrl })) {
    const source = { client: sqs, url, random }
    const deadLetterUrl = await findDeadLetterUrl(source)
    if (deadLetterUrl) deadLetters[name] = sqsDeadLetters(source, deadLetterUrl)
  }
  return {
    store: dynamoStore({ client: dynamo, table }),
    scan: dynamoScan({ client: dynamo, table }),
    reconcileQueue: sqsQueue({ client: sqs, url: reconcileQueueUrl, random }),
    applyQueue: sqsQueue({ client: sqs, url: applyQueueUrl, random }),
    deadLetters,
    synced: async () => undefined,
    async close() {
      dynamo.destroy()
      sqs.destroy()
    },
  }
}
