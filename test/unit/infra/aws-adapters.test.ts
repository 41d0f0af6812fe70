// Replies that the doubles never give.
import { expect, test, vi } from 'vitest'
import { dynamoStore } from '../../../infra/aws/dynamo-store.ts'
import { sqsQueue } from '../../../infra/aws/sqs-queue.ts'
import { systemRandom as random } from '../../../shared/runtime/random.ts'

test('keys that DynamoDB left unprocessed are asked for again, after a pause', async () => {
  const [a, b] = ['a', 'b'].map((sk) => ({ pk: { S: 'p' }, sk: { S: sk } }))
  const send = vi
    .fn()
    .mockResolvedValueOnce({ Responses: { t: [b] }, UnprocessedKeys: { t: { Keys: [a] } } })
    .mockResolvedValueOnce({ Responses: { t: [a] }, UnprocessedKeys: {} })
  const clock = { now: () => 0, sleep: vi.fn(async () => undefined) }
  const keys = ['a', 'b'].map((sk) => ({ pk: 'p', sk }))

  expect(await dynamoStore({ client: { send } as never, table: 't', clock }).getMany(keys)).toEqual(keys)
  expect(send.mock.calls[1]?.[0].input.RequestItems.t).toEqual({ Keys: [a], ConsistentRead: true })
  expect(clock.sleep).toHaveBeenCalledOnce()
})

test('an entry that SQS lists as failed is an error, and no later batch of its group is sent', async () => {
  const send = vi.fn().mockResolvedValue({ Failed: [{ Id: '0', Code: 'InternalError' }] })
  const queue = sqsQueue({ client: { send } as never, url: 'queue', random })
  const delivery = { group: 'g', body: 'body', receipt: 'r', attempt: 1 }

  await expect(queue.send(Array(25).fill(delivery))).rejects.toThrow('InternalError')
  expect(send).toHaveBeenCalledOnce()
  await expect(queue.acknowledge([delivery])).rejects.toThrow('InternalError')
  await expect(queue.retryAfter([delivery], 1)).rejects.toThrow('InternalError')
})

test('a fan-out goes in full batches, each message with a dedup id of its own', async () => {
  const send = vi.fn().mockResolvedValue({})
  const messages = Array.from({ length: 1000 }, (_, index) => ({ group: `member ${index}`, body: 'same' }))
  await sqsQueue({ client: { send } as never, url: 'queue', random }).send(messages)

  const entries = send.mock.calls.flatMap(([command]) => command.input.Entries)
  expect(send).toHaveBeenCalledTimes(100)
  expect(new Set(entries.map((entry) => entry.MessageDeduplicationId)).size).toBe(1000)
  for (const { MessageGroupId } of entries) expect(MessageGroupId).toMatch(/^[!-~]{1,128}$/)
})
