import { afterAll, describe, expect, onTestFinished, test, vi } from 'vitest'
import { dynamoClient, dynamoStore } from '../../infra/aws/dynamo-store.ts'
import { sqsClient, sqsQueue } from '../../infra/aws/sqs-queue.ts'
import { SECOND, systemClock } from '../../shared/runtime/clock.ts'
import { systemRandom as random } from '../../shared/runtime/random.ts'
import { queueContract } from '../contract/queue-contract.ts'
import { storeContract } from '../contract/store-contract.ts'
import { createFifoQueue, startAwsDoubles, startMoto } from '../support/aws-doubles.ts'

const moto = await startMoto()
afterAll(moto.stop)

// The two exceptions are where moto departs from AWS. SQLite, and dynalite for the first, cover them.
describe('DynamoDB on moto', () => {
  storeContract(dynamoStore({ client: moto.dynamo, table: moto.table }), { modelRuns: 25, racesAreAtomic: false })
})

describe('SQS on moto', () => {
  const queueAt = (url: string) => sqsQueue({ client: moto.sqs, url, random })
  queueContract({
    async open(settings) {
      const { url, deadLetterUrl } = await createFifoQueue(moto.sqs, settings)
      return { ...queueAt(url), deadLetters: () => queueAt(deadLetterUrl).receive(0) }
    },
    pass: (seconds) => systemClock.sleep(seconds * SECOND),
    redeliversBatchesInOrder: false,
  })
})

test('the clients find the doubles through the environment, and a long poll outlasts their timeout', async () => {
  const { env, table, applyQueueUrl, stop } = await startAwsDoubles()
  onTestFinished(stop)
  onTestFinished(() => void vi.unstubAllEnvs())
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value)

  expect(await dynamoStore({ client: dynamoClient(), table }).put({ pk: 'a', sk: 'b' })).toBe(true)
  expect(await sqsQueue({ client: sqsClient({ maxAttempts: 1 }), url: applyQueueUrl, random }).receive(7)).toEqual([])
})
