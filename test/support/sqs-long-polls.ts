// A long poll in moto notes which FIFO groups are in flight once, as it starts, and spins on their messages until it
// ends 20 s later. This stands in front of moto and does the waiting itself, so that moto gets only short polls.
import { once } from 'node:events'
import { createServer, type IncomingMessage } from 'node:http'
import type { AddressInfo } from 'node:net'
import { json } from 'node:stream/consumers'
import { setTimeout as delay } from 'node:timers/promises'
import type { Json } from './api-client.ts'

/** A message can also become visible by itself. */
const LONGEST_WAIT_MS = 1000

export async function startLongPolls(moto: string) {
  const wakers = new Map<string, () => void>()

  async function answer(request: IncomingMessage) {
    const input: Json = await json(request)
    const target = String(request.headers['x-amz-target'])
    const { authorization = '', 'content-type': type = '' } = request.headers
    async function forward(body: object) {
      const headers = { authorization, 'content-type': type, 'x-amz-target': target }
      const reply = await fetch(moto, { method: 'POST', headers, body: JSON.stringify(body) })
      return { status: reply.status, type, text: await reply.text() }
    }
    if (!target.endsWith('.ReceiveMessage')) return forward(input).finally(() => wakers.get(input.QueueUrl)?.())

    const deadline = Date.now() + (input.WaitTimeSeconds ?? 0) * 1000
    for (;;) {
      const changed = new Promise<void>((wake) => wakers.set(input.QueueUrl, wake))
      const reply = await forward({ ...input, WaitTimeSeconds: 0 })
      if (reply.status !== 200 || JSON.parse(reply.text).Messages?.length || Date.now() >= deadline) return reply
      await Promise.race([changed, delay(LONGEST_WAIT_MS)])
      if (request.socket.destroyed) return reply
    }
  }

  const server = createServer((request, response) =>
    answer(request).then(
      ({ status, type, text }) => response.writeHead(status, { 'content-type': type }).end(text),
      () => response.destroy(),
    ),
  ).listen(0, '127.0.0.1')
  await once(server, 'listening')
  return {
    endpoint: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    stop: () => server.close().closeAllConnections(),
  }
}
