import type { OutgoingHttpHeaders } from 'node:http'
import { type Agent, request } from 'node:https'
import { createGunzip } from 'node:zlib'
import { SECOND } from '../runtime/clock.ts'
import { oneLineJson } from './json.ts'
import { isRecord } from './object.ts'

export type JsonRequest = {
  method: string
  /** With its query, already escaped. */
  path: string
  /** Sent as JSON, unless it is a form. */
  body?: unknown
  contentType?: string
  accept?: string
  /** On top of the peer's. */
  headers?: OutgoingHttpHeaders
  maxReplyBytes?: number
  /** For the whole exchange, from connecting to the last byte. */
  timeoutMs?: number
  signal?: AbortSignal
  /** A long poll. A reset then means that the server has gone, so it is not sent again at once. */
  isHeld?: boolean
  /** Takes each line of a 200, parsed, as it comes. The reply then has no body. */
  onEvent?(event: unknown): void
}

/** `body` is parsed if the reply is JSON, and text otherwise. */
export type JsonReply = { status: number; body: unknown; retryAfterSeconds?: number; date?: string }

export type Peer = { server: string; agent: Agent; headers?: OutgoingHttpHeaders; maxReplyBytes?: number }

const DEFAULT_TIMEOUT_MS = 30 * SECOND
const MAX_REPLY_BYTES = 256 * 1024 * 1024
const MAX_QUOTED_LENGTH = 200

export function toJsonReply(status: number, text: string, header: (name: string) => unknown): JsonReply {
  const body: unknown = text && /\bjson\b/.test(String(header('content-type'))) ? parseOrKeep(text) : text
  const retryAfterSeconds = Number(header('retry-after'))
  return retryAfterSeconds > 0 ? { status, body, retryAfterSeconds } : { status, body }
}

function parseOrKeep(text: string): unknown {
  try {
    return JSON.parse(text)
  } catch {
    return text
  }
}

/** Why a server refused, in its own words. */
export function refusalOf({ status, body }: JsonReply): string {
  if (isRecord(body) && typeof body.message === 'string') return body.message
  return `HTTP ${status} ${typeof body === 'string' ? body.slice(0, MAX_QUOTED_LENGTH) : ''}`.trim()
}

/** Resolves with any reply, whatever its status. Rejects when there is none. */
export function sendJson(peer: Peer, sent: JsonRequest): Promise<JsonReply> {
  const { method, path, signal, timeoutMs = DEFAULT_TIMEOUT_MS } = sent
  const maxReplyBytes = sent.maxReplyBytes ?? peer.maxReplyBytes ?? MAX_REPLY_BYTES
  // An API server reads the body of an apply as YAML.
  const encode = sent.body instanceof URLSearchParams ? String : oneLineJson
  const payload = sent.body === undefined ? undefined : encode(sent.body)
  const headers: OutgoingHttpHeaders = { ...peer.headers, ...sent.headers, accept: sent.accept ?? 'application/json' }
  if (payload !== undefined) {
    headers['content-type'] = sent.contentType ?? 'application/json'
    // Node frames no DELETE body by itself.
    headers['content-length'] = Buffer.byteLength(payload)
  }

  return new Promise((resolve, reject) => {
    const outgoing = request(peer.server + path, { method, headers, agent: peer.agent, signal })
    const deadline = setTimeout(() => fail(new Error(`no answer within ${timeoutMs / SECOND} s`)), timeoutMs)
    let answered = false

    function fail(error: NodeJS.ErrnoException): void {
      clearTimeout(deadline)
      // The server closed an idle connection just as it was reused.
      const mayHaveCrossed = outgoing.reusedSocket && !answered && !sent.isHeld
      if (mayHaveCrossed && error.code === 'ECONNRESET') resolve(sendJson(peer, sent))
      else reject(new Error(`cannot reach ${peer.server}: ${error.message || error.code}`, { cause: error }))
      answered = true
      outgoing.destroy()
    }

    outgoing.on('error', fail).on('response', (incoming) => {
      answered = true
      const chunks: Buffer[] = []
      let size = 0
      const onEvent = incoming.statusCode === 200 ? sent.onEvent : undefined
      incoming.on('error', fail)
      const isPacked = incoming.headers['content-encoding'] === 'gzip'
      const content = isPacked ? incoming.pipe(createGunzip()).on('error', fail) : incoming
      content.on('data', (chunk: Buffer) => {
        let rest = chunk
        for (let end = onEvent ? rest.indexOf('\n') : -1; end >= 0; end = rest.indexOf('\n')) {
          onEvent?.(parseOrKeep(Buffer.concat([...chunks.splice(0), rest.subarray(0, end)]).toString()))
          rest = rest.subarray(end + 1)
          size = 0
        }
        size += rest.length
        if (size > maxReplyBytes) content.destroy(new Error(`the reply is over ${maxReplyBytes} bytes`))
        else if (rest.length) chunks.push(rest)
      })
      content.on('end', () => {
        clearTimeout(deadline)
        const { statusCode = 0, headers: received } = incoming
        const reply = toJsonReply(statusCode, Buffer.concat(chunks).toString(), (name) => received[name])
        resolve({ ...reply, date: received.date })
      })
    })
    outgoing.end(payload)
  })
}
