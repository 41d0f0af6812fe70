import type { IncomingMessage } from 'node:http'
import { Agent, request } from 'node:https'
import { text } from 'node:stream/consumers'

// biome-ignore lint/suspicious/noExplicitAny: tests reach into whatever the server answered
export type Json = any

/** kube-apiserver closes an idle connection after 90 s, unannounced, and a request that crosses that is lost. */
const IDLE_MS = 30_000

/** A bare Kubernetes client that shares no code with the product, so that it can judge it. It repeats no request. */
export function apiClient({ server, ca, token }: { server: string; ca: string; token: string }, idleMs = IDLE_MS) {
  const agent = new Agent({ ca, keepAlive: true, timeout: idleMs })

  function open(method: string, path: string, body?: unknown, contentType?: string): Promise<IncomingMessage> {
    const headers = {
      authorization: `Bearer ${token}`,
      'user-agent': 'test-support',
      'content-type': contentType ?? (method === 'PATCH' ? 'application/merge-patch+json' : 'application/json'),
    }
    const payload = typeof body === 'string' ? body : (JSON.stringify(body) ?? '')
    return new Promise((resolve, reject) => {
      request(server + path, { method, agent, headers }, resolve)
        .setHeader('content-length', Buffer.byteLength(payload))
        .on('error', (error) => reject(Object.assign(new Error(`${method} ${server}${path}: ${error.message}`), error)))
        .end(payload)
    })
  }

  async function send(method: string, path: string, body?: unknown, contentType?: string) {
    const response = await open(method, path, body, contentType)
    const reply = await text(response)
    const isJson = response.headers['content-type']?.includes('json')
    return { status: response.statusCode ?? 0, body: (isJson ? JSON.parse(reply) : reply) as Json }
  }

  return {
    open,
    /** A string body goes as it is, any other as JSON. A PATCH is a merge patch unless `contentType` says otherwise. */
    request: send,
    /** Nothing on 404; throws on any other failure. */
    async get(path: string): Promise<Json> {
      const { status, body } = await send('GET', path)
      if (status === 404) return undefined
      if (status !== 200) throw new Error(`GET ${path} answered ${status}: ${JSON.stringify(body)}`)
      return body
    },
    close: () => agent.destroy(),
  }
}

export type ApiClient = ReturnType<typeof apiClient>
