export const MAX_MESSAGE_BYTES = 1024 * 1024

export type Message = { group: string; body: string }
export type Delivery = Message & { receipt: string; attempt: number }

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

/** Handles one message. Throwing leaves it, and the rest of its group, for a later attempt. */
export type Consumer = (body: string) => Promise<void>
