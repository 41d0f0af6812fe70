import { afterAll, describe, expect, onTestFinished, test, vi } from 'vitest'
import { dynamoClient, dynamoStore } from '../../infra/aws/dynamo-store.ts'
import { findDeadLetterUrl, sqsDeadLetters } from '../../infra/aws/sqs-dead-letters.ts'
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
  queueContract({
    async open(settings) {
      const { url, deadLetterUrl } = await createFifoQueue(moto.sqs, settings)
      const source = { client: moto.sqs, url, random }
      expect(await findDeadLetterUrl(source)).toBe(deadLetterUrl)
      return { ...sqsQueue(source), deadLetters: sqsDeadLetters(source, deadLetterUrl) }
    },
    pass: (seconds) => systemClock.sleep(seconds * SECOND),
    redeliversBatchesInOrder: false,
  })

  test('a redrive that cannot send leaves the dead letters where they were', async () => {
    const { url, deadLetterUrl } = await createFifoQueue(moto.sqs, { visibilitySeconds: 30, maxReceives: 1 })
    const dead = { client: moto.sqs, url: deadLetterUrl, random }
    await sqsQueue(dead).send([{ group: 'g', body: 'kept' }])
    const deadLetters = sqsDeadLetters({ ...dead, url: url.replace('.fifo', '-gone.fifo') }, deadLetterUrl)
    await expect(deadLetters.redrive(10)).rejects.toThrow()
    expect(await deadLetters.list(10)).toMatchObject([{ body: 'kept' }])
    expect(await findDeadLetterUrl(dead)).toBeUndefined()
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
