// What SQS refuses. Both adapters check it, so that what works locally works deployed.
import { MAX_MESSAGE_BYTES, type Message } from '../shared/state/queue.ts'

export const MAX_BATCH_MESSAGES = 10
export const MAX_WAIT_SECONDS = 20
const MAX_RETRY_SECONDS = 12 * 60 * 60

/** The message attribute that carries a group which SQS would not take as a group id. */
export const GROUP_ATTRIBUTE = 'group'

/** Nothing if the group is its own id. An id that starts with `#` is kept for the hash of any other group. */
export const escapedGroup = (group: string): string | undefined =>
  /^(?!#)[!-~]{1,128}$/.test(group) ? undefined : encodeURIComponent(JSON.stringify(group))

export const unescapeGroup = (escaped: string): string => JSON.parse(decodeURIComponent(escaped))

/** SQS counts an attribute's name, type and value towards the size. */
export function messageBytes({ group, body }: Message): number {
  const escaped = escapedGroup(group)
  return Buffer.byteLength(body) + (escaped ? `${GROUP_ATTRIBUTE}String${escaped}`.length : 0)
}

export function checkMessage(message: Message): void {
  if (message.body === '') throw new Error('a message body cannot be empty')
  const bytes = messageBytes(message)
  if (bytes > MAX_MESSAGE_BYTES) {
    throw new Error(`message size of ${bytes} bytes is over the limit of ${MAX_MESSAGE_BYTES}`)
  }
  const at = message.body.search(/[^\t\n\r -\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/u)
  if (at >= 0) throw new Error(`a message body has a character that SQS refuses, at index ${at}`)
}

export const checkWait = (seconds: number): void => checkSeconds('a wait', seconds, MAX_WAIT_SECONDS)
export const checkRetry = (seconds: number): void => checkSeconds('a retry delay', seconds, MAX_RETRY_SECONDS)

function checkSeconds(what: string, seconds: number, max: number): void {
  if (Number.isInteger(seconds) && seconds >= 0 && seconds <= max) return
  throw new Error(`${what} must be 0 to ${max} whole seconds, not ${seconds}`)
}
