import { type Logger, messageOf } from '../shared/runtime/logger.ts'
import type { Consumer, Message } from '../shared/state/queue.ts'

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
export async function consumeBatch<M extends Message>(
  batch: readonly M[],
  consume: Consumer,
  logger: Logger,
): Promise<M[]> {
  async function consumeGroup(messages: M[]): Promise<M[]> {
    for (const [index, { group, body }] of messages.entries()) {
      try {
        await consume(body)
      } catch (error) {
        logger.warn({ group, error: messageOf(error) }, 'a message failed')
        return messages.slice(index)
      }
    }
    return []
  }
  return (await Promise.all([...byGroup(batch).values()].map(consumeGroup))).flat()
}
