import { type Backoff, backoffMs } from '../shared/runtime/backoff.ts'
import { MINUTE, SECOND } from '../shared/runtime/clock.ts'
import { type Logger, messageOf, withFields } from '../shared/runtime/logger.ts'
import type { Random } from '../shared/runtime/random.ts'
import type { Consumer, Delivery, Letter, Message } from '../shared/state/queue.ts'

const MESSAGE_BACKOFF: Backoff = { firstMs: SECOND, maxMs: MINUTE }

export const retrySeconds = ({ attempt }: Delivery, random: Random): number =>
  Math.ceil(backoffMs(MESSAGE_BACKOFF, attempt, random) / SECOND)

export function byGroup<M extends Message>(messages: readonly M[]): Map<string, M[]> {
  const groups = new Map<string, M[]>()
  for (const message of messages) {
    const group = groups.get(message.group)
    if (group) group.push(message)
    else groups.set(message.group, [message])
  }
  return groups
}

/**
 * Runs the groups side by side, each in order. Returns what must come again: of each group, the first message
 * that failed and all after it. It never throws.
 */
export async function consumeBatch<M extends Letter>(
  batch: readonly M[],
  consume: Consumer,
  logger: Logger,
): Promise<M[]> {
  async function consumeGroup(messages: M[]): Promise<M[]> {
    for (const [index, { id, group, body }] of messages.entries()) {
      const ownLogger = withFields(logger, { requestId: id })
      try {
        await consume(body, ownLogger)
      } catch (error) {
        ownLogger.warn({ group, error: messageOf(error) }, 'a message failed')
        return messages.slice(index)
      }
    }
    return []
  }
  return (await Promise.all([...byGroup(batch).values()].map(consumeGroup))).flat()
}
