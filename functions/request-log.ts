import type { Context } from 'hono'
import { StatusError } from '../shared/kube/errors.ts'
import { TokenBucket } from '../shared/runtime/rate-limits.ts'

export const REQUEST_ID_HEADER = 'x-request-id'

/** Shaped like a UUID or a trace id, which no token of this hub is. */
export const wellFormedId = (id: string | undefined): string | undefined =>
  id && /^[0-9a-f][0-9a-f-]{7,63}$/i.test(id) ? id : undefined

const MAX_PATH_LENGTH = 400
const REFUSAL_LINES_PER_SECOND = 5

export type Served = { method: string; route: string; status: number }

/**
 * Logs failures, refusals, and what people and joining clusters change; never a member's routine. A line has no query,
 * header or body, no refusal's message, which may quote the body, and no path of a stranger's choosing.
 */
export function requestLog(startedAt: number): (c: Context, served: Served, ms: number, now: number) => void {
  const refusalLines = new TokenBucket(REFUSAL_LINES_PER_SECOND, startedAt)
  let unlogged = 0

  return (c, served, ms, now) => {
    const { method, status } = served
    const client = c.get('client')
    const isRead = method === 'GET' || method === 'HEAD'
    const isChange = !isRead && client !== undefined && client.role !== 'member'
    // kubectl asks for each object before it creates it.
    if (!isChange && (status < 400 || (status === 404 && isRead && client))) return

    const { error } = c
    const logger = c.get('logger')
    const fields = { ...served, ms, user: client?.name, path: client && c.req.path.slice(0, MAX_PATH_LENGTH) }
    if (status < 400) return logger.info(fields, 'a request succeeded')
    if (error && !(error instanceof StatusError)) {
      return logger.error({ ...fields, error: error.message, stack: error.stack }, 'a request failed')
    }
    const isOwed = client?.role === 'admin' && status !== 429
    if (!isOwed && !refusalLines.take(now)) return void unlogged++
    logger.warn({ ...fields, reason: error?.reason, unlogged: unlogged || undefined }, 'a request was refused')
    unlogged = 0
  }
}
