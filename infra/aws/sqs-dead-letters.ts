import { GetQueueAttributesCommand, GetQueueUrlCommand, type QueueAttributeName } from '@aws-sdk/client-sqs'
import * as z from 'zod'
import type { DeadLetters, Delivery } from '../../shared/state/queue.ts'
import { type SqsOptions, sqsQueue } from './sqs-queue.ts'

/** A poll that does not wait asks only some of SQS's servers, and can miss messages. */
const WAIT_SECONDS = 1

const redrivePolicy = z.object({ deadLetterTargetArn: z.string() })

async function attributesOf({ client, url }: SqsOptions, AttributeNames: QueueAttributeName[]) {
  return (await client.send(new GetQueueAttributesCommand({ QueueUrl: url, AttributeNames }))).Attributes ?? {}
}

/** Where the queue's redrive policy sends its dead letters, if it has one. */
export async function findDeadLetterUrl(source: SqsOptions): Promise<string | undefined> {
  const { RedrivePolicy } = await attributesOf(source, ['RedrivePolicy'])
  if (!RedrivePolicy) return undefined
  const { deadLetterTargetArn } = redrivePolicy.parse(JSON.parse(RedrivePolicy))
  const [QueueOwnerAWSAccountId, QueueName] = deadLetterTargetArn.split(':').slice(-2)
  return (await source.client.send(new GetQueueUrlCommand({ QueueName, QueueOwnerAWSAccountId }))).QueueUrl
}

export function sqsDeadLetters(source: SqsOptions, url: string): DeadLetters {
  const [live, dead] = [sqsQueue(source), sqsQueue({ ...source, url })]
  return {
    async count() {
      const names: QueueAttributeName[] = ['ApproximateNumberOfMessages', 'ApproximateNumberOfMessagesNotVisible']
      const attributes = await attributesOf({ ...source, url }, names)
      return names.reduce((sum, name) => sum + Number(attributes[name] ?? 0), 0)
    },

    // SQS shows a message only by handing it out, which also hides the rest of its group until it is given back.
    async list(limit) {
      const held = new Map<string, Delivery>()
      try {
        for (let before = -1; held.size > before && held.size < limit; ) {
          before = held.size
          for (const delivery of await dead.receive(WAIT_SECONDS)) held.set(delivery.id, delivery)
        }
      } finally {
        await dead.retryAfter([...held.values()], 0)
      }
      return [...held.values()].slice(0, limit).map(({ id, group, body }) => ({ id, group, body }))
    },

    async redrive(atLeast) {
      let moved = 0
      while (moved < atLeast) {
        const batch = await dead.receive(WAIT_SECONDS)
        if (!batch.length) break
        await live.send(batch).catch(async (error) => {
          await dead.retryAfter(batch, 0)
          throw error
        })
        await dead.acknowledge(batch)
        moved += batch.length
      }
      return moved
    },
  }
}
