import { type Context, type Env, Hono, type MiddlewareHandler } from 'hono'
import { bodyLimit } from 'hono/body-limit'
import { routePath } from 'hono/route'
import type { BlankEnv } from 'hono/types'
import type { ContentfulStatusCode } from 'hono/utils/http-status'
import type * as z from 'zod'
import { parseOrRefuse, StatusError, tooLarge, unauthorized } from '../shared/kube/errors.ts'
import { jsonDocuments } from '../shared/kube/syntax/json-documents.ts'
import { onlyDocument } from '../shared/kube/syntax/source.ts'
import { withFields } from '../shared/runtime/logger.ts'
import { parseRateLimits } from '../shared/runtime/rate-limits.ts'
import { MAX_BODY_BYTES } from '../shared/wire/admin.ts'
import type { Ports } from '../shared/workspace.ts'
import { rateLimiter } from './rate-limit.ts'
import { REQUEST_ID_HEADER, requestLog, wellFormedId } from './request-log.ts'

function refuseBody(): never {
  throw tooLarge(`the request body is over the limit of ${MAX_BODY_BYTES / 2 ** 20} MiB`)
}

const limitStreamedBody = bodyLimit({ maxSize: MAX_BODY_BYTES, onError: refuseBody })

/** hono's middleware turns every body into a web stream, which costs more than a heartbeat; a stated length needs none. */
const limitBody: MiddlewareHandler = (c, next) => {
  const length = c.req.header('content-length')
  if (length === undefined) return c.req.method === 'GET' ? next() : limitStreamedBody(c, next)
  return Number(length) > MAX_BODY_BYTES ? refuseBody() : next()
}

function answer(c: Context, error: StatusError): Response {
  const retryAfter = error.details?.retryAfterSeconds
  if (retryAfter) c.header('Retry-After', String(retryAfter))
  return c.json(error.toStatus(), error.code as ContentfulStatusCode)
}

/** What a server that holds the connection itself may pass as hono's `env`. */
export type Holding = {
  /** It sends this body in place of the route's, and all that the request needed until then is freed while it waits. */
  answerLater(body: Promise<object>): void
  /** Cheaper than a header on the response, for which a whole `Headers` is built. */
  setHeader?(name: string, value: string): void
}

export type HttpDeps = Pick<Ports, 'clock' | 'random' | 'logger' | 'metrics' | 'rateLimits'>

const METHODS = new Set(['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE'])

/** A browser's request carries its session's token in this header, and has no bearer. */
export const CSRF_HEADER = 'x-hubless-csrf'

const findBearer = (c: Context): string | undefined => /^bearer +(\S+)$/i.exec(c.req.header('authorization') ?? '')?.[1]

/** Around every request: its id, its limits, its metrics and its log line. One middleware, since each costs time. */
function oversee({ clock, random, logger, metrics, rateLimits = parseRateLimits() }: HttpDeps): MiddlewareHandler {
  const limiter = rateLimiter(rateLimits)
  const log = requestLog(clock.now())
  return async (c, next) => {
    const started = clock.now()
    const requestId = wellFormedId(c.req.header(REQUEST_ID_HEADER)) ?? random.uuid()
    c.set('logger', withFields(logger, { requestId }))
    try {
      const bearer = findBearer(c) ?? c.req.header(CSRF_HEADER)
      const charge = bearer === undefined ? undefined : limiter.admit(c, bearer, started)
      await limitBody(c, next)
      charge?.()
    } catch (error) {
      c.error = error instanceof Error ? error : new Error(String(error))
      c.res = answerFailure(c.error, c)
    }
    const holding = c.env as Holding | undefined
    if (holding?.setHeader) holding.setHeader(REQUEST_ID_HEADER, requestId)
    else c.res.headers.set(REQUEST_ID_HEADER, requestId)

    const now = clock.now()
    const ms = Math.max(0, now - started)
    const method = METHODS.has(c.req.method) ? c.req.method : 'OTHER'
    const served = { method, route: routeOf(c), status: c.res.status }
    metrics.request(served, ms)
    log(c, served, ms, now)
  }
}

/** The pattern that answered; for a request that a middleware refused, the one that would have. */
const routeOf = (c: Context): string => routePath(c, routePath(c).endsWith('*') ? -1 : undefined)

function answerFailure(error: Error, c: Context): Response {
  if (error instanceof StatusError) return answer(c, error)
  // An error of the store can name an account, a table or a file.
  const cause = c.get('client')?.role === 'admin' ? error.message : 'its log says why'
  return answer(c, new StatusError(500, 'InternalError', `the hub failed: ${cause}`))
}

/** An app that limits bodies and rates, accounts for each request, and answers every failure with a `Status`. */
export function httpFunction<E extends Env = BlankEnv>(
  deps: HttpDeps,
  getPath?: (request: Request) => string,
): Hono<E> {
  const app = new Hono<E>({ getPath })
  app.use(oversee(deps))
  app.notFound((c) => answer(c, new StatusError(404, 'NotFound', 'the server could not find the requested resource')))
  app.onError(answerFailure)
  return app
}

export function bearerOf(c: Context): string {
  const bearer = findBearer(c)
  if (!bearer) throw unauthorized('the request has no bearer token')
  return bearer
}

export const readBody = async <T>(c: Context, schema: z.ZodType<T>, kind: string): Promise<T> =>
  parseOrRefuse(schema, onlyDocument(await c.req.text(), jsonDocuments), { kind })
