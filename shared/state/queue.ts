import type { Logger } from '../runtime/logger.ts'

export const MAX_MESSAGE_BYTES = 1024 * 1024

export type Message = { group: string; body: string }
/** `id` is the same at each attempt, and among the dead letters. */
export type Letter = Message & { id: string }
export type Delivery = Letter & { receipt: string; attempt: number }

/** A FIFO queue as SQS offers it. Equal messages are never merged, and one can arrive twice. */
export type Queue = {
  /** Any number of messages, in order. Throws unless all were accepted. A group may be any string. */
  send(messages: readonly Message[]): Promise<void>
}

/** The receiving end. On Lambda, the event source plays this part. */
export type Inbox = {
  /**
   * Up to 10 messages, waiting up to `waitSeconds` (at most 20) for the first. They block their groups until they
   * are acknowledged or their visibility timeout ends. A message received too often moves to the dead letters.
   * An aborted wait gives no messages.
   */
  receive(waitSeconds: number, signal?: AbortSignal): Promise<Delivery[]>
  acknowledge(deliveries: readonly Delivery[]): Promise<void>
  /** Makes the messages visible again after `seconds`, in place of the rest of their timeout. */
  retryAfter(deliveries: readonly Delivery[], seconds: number): Promise<void>
}

/** The messages that a queue has given up on. */
export type DeadLetters = {
  count(): Promise<number>
  /** Some of them, at most `limit`. It consumes none. */
  list(limit: number): Promise<Letter[]>
  /** Queues `atLeast` of them again, or all if there are fewer, and says how many. A failure loses none. */
  redrive(atLeast: number): Promise<number>
}

/**
 * Handles one message, whose id is on the lines of `logger`. Throwing leaves it, and the rest of its group, for a later
 * attempt.
 */
export type Consumer = (body: string, logger: Logger) => Promise<void>
