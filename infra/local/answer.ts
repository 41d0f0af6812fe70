import type { ServerResponse } from 'node:http'
import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response'
import type { Backend } from './backend.ts'
import type { Runtime } from './runtime.ts'

/** Written past hono, whose frames would stay in memory for as long as each of a fleet's polls waits. */
function answerHeld(pending: Promise<object>, backend: Backend, outgoing: ServerResponse): void {
  // Nothing reads the request again, and hono's listener would keep its own copy.
  outgoing.removeAllListeners('close')
  Object.assign(outgoing.req, { headers: {}, rawHeaders: [], url: '' })
  void pending.then(async (body) => {
    try {
      await backend.synced()
      outgoing.setHeader('content-type', 'application/json').end(JSON.stringify(body))
    } catch {
      outgoing.writeHead(500).end()
    }
  })
}

/** Nothing that was read or written leaves this process before it is on disk. */
export async function answerDurably(
  runtime: Runtime,
  backend: Backend,
  request: Request,
  outgoing: ServerResponse,
): Promise<Response> {
  const held: Promise<object>[] = []
  const response = await runtime.fetch(request, {
    answerLater: (body) => void held.push(body),
    setHeader: (name, value) => void outgoing.setHeader(name, value),
  })
  if (held[0]) {
    answerHeld(held[0], backend, outgoing)
    return RESPONSE_ALREADY_SENT
  }
  await backend.synced()
  if (!request.url.includes('watch=') || !response.body) return response
  const afterSync = new TransformStream({
    transform: async (chunk, next) => next.enqueue(await backend.synced().then(() => chunk)),
  })
  return new Response(response.body.pipeThrough(afterSync), response)
}
