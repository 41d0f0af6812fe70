import { SECOND } from '../../../shared/runtime/clock.ts'
import { messageOf } from '../../../shared/runtime/logger.ts'
import type { Consumer, Delivery, Inbox } from '../../../shared/state/queue.ts'
import type { Ports } from '../../../shared/workspace.ts'
import { byGroup, consumeBatch, retrySeconds } from '../../batch.ts'
import { GROUP_ATTRIBUTE, unescapeGroup } from '../../queue-rules.ts'
import type { LambdaContext } from './http.ts'
import { invoked } from './invocation.ts'
import { lazy } from './lazy.ts'

type SqsRecord = {
  messageId: string
  receiptHandle: string
  body: string
  attributes: { MessageGroupId: string; ApproximateReceiveCount: string }
  messageAttributes: Record<string, { stringValue?: string } | undefined>
}
export type SqsEvent = { Records: SqsRecord[] }
type BatchResult = { batchItemFailures: { itemIdentifier: string }[] }

/** No message is begun with less time left: a timeout would block every group of the batch for minutes. */
const TIME_FOR_A_MESSAGE_MS = 60 * SECOND
/** Lambda deletes a batch's messages only at its end. After this long, groups stop waiting for the slowest. */
const PATIENCE_MS = SECOND

function toDelivery({ messageId, receiptHandle, body, attributes, messageAttributes }: SqsRecord): Delivery {
  const escaped = messageAttributes[GROUP_ATTRIBUTE]?.stringValue
  const group = escaped ? unescapeGroup(escaped) : attributes.MessageGroupId
  return { id: messageId, receipt: receiptHandle, body, group, attempt: Number(attributes.ApproximateReceiveCount) }
}

/** For an SQS FIFO event source with partial batch responses. `inbox` is that same queue. */
export function queueHandler(
  open: () => Promise<Consumer>,
  inbox: Pick<Inbox, 'acknowledge' | 'retryAfter'>,
  { clock, random, logger }: Pick<Ports, 'clock' | 'random' | 'logger'>,
): (event: SqsEvent, context: LambdaContext) => Promise<BatchResult> {
  const consumer = lazy(open)
  const warn = (error: unknown): void => logger.warn({ error: messageOf(error) }, 'cannot settle messages early')

  async function runGroup(group: Delivery[], consume: Consumer): Promise<{ done: Delivery[]; failed: Delivery[] }> {
    const failed = await consumeBatch(group, consume, logger)
    // Otherwise they would wait out the visibility timeout.
    if (failed[0]) await inbox.retryAfter(failed, retrySeconds(failed[0], random)).catch(warn)
    return { done: group.slice(0, group.length - failed.length), failed }
  }

  async function runBatch({ Records }: SqsEvent, context: LambdaContext): Promise<BatchResult> {
    const consume: Consumer = async (body, ownLogger) => {
      if (context.getRemainingTimeInMillis() < TIME_FOR_A_MESSAGE_MS) throw new Error('the invocation is out of time')
      await (await consumer())(body, ownLogger)
    }
    const groups = [...byGroup(Records.map(toDelivery)).values()].map((group) => runGroup(group, consume))
    const finished = new AbortController()
    const all = Promise.all(groups).finally(() => finished.abort())

    await clock.sleep(PATIENCE_MS, finished.signal)
    if (!finished.signal.aborted && groups.length > 1) {
      await Promise.all(groups.map(async (group) => inbox.acknowledge((await group).done).catch(warn)))
    }
    return { batchItemFailures: (await all).flatMap(({ failed }) => failed.map(({ id }) => ({ itemIdentifier: id }))) }
  }

  return (event, context) => invoked(context, () => runBatch(event, context))
}
