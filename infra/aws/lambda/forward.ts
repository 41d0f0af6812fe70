import { SECOND } from '../../../shared/runtime/clock.ts'

/** Longer than the `join` function may run, and shorter than `heartbeat` may. */
const TIMEOUT_MS = 27 * SECOND

const pick = (headers: Headers, names: string[]): [string, string][] =>
  [...headers].filter(([name]) => names.includes(name))

/** Passes a request on to another function's URL. It throws if there is no answer. */
export async function forward(request: Request, origin: string): Promise<Response> {
  const response = await fetch(new URL(new URL(request.url).pathname, origin), {
    method: request.method,
    headers: pick(request.headers, ['authorization', 'content-type', 'x-request-id']),
    body: request.body && (await request.arrayBuffer()),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  })
  const headers = pick(response.headers, ['content-type', 'retry-after', 'x-request-id'])
  return new Response(await response.arrayBuffer(), { status: response.status, headers })
}
