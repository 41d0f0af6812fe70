import { type Context, type Env, Hono, type MiddlewareHandler } from 'hono'
import { bodyLimit } from 'hono/body-limit'
import type { BlankEnv } from 'hono/types'
import type { ContentfulStatusCode } from 'hono/utils/http-status'
import type * as z from 'zod'
import { parseOrRefuse, StatusError, tooLarge, unauthorized } from '../shared/kube/errors.ts'
import { parseBody } from '../shared/kube/manifests.ts'
import { type Logger, messageOf } from '../shared/runtime/logger.ts'
import { MAX_BODY_BYTES } from '../shared/wire/admin.ts'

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

/** An app that limits bodies, and answers every failure with a `Status`. */
export function httpFunction<E extends Env = BlankEnv>(
  logger: Logger,
  getPath?: (request: Request) => string,
): Hono<E> {
  const app = new Hono<E>({ getPath })
  app.use(limitBody)
  app.notFound((c) => answer(c, new StatusError(404, 'NotFound', 'the server could not find the requested resource')))
  app.onError((error, c) => {
    if (error instanceof StatusError) return answer(c, error)
    logger.error(
      { method: c.req.method, path: c.req.path, error: messageOf(error), stack: error.stack },
      'a request failed',
    )
    return answer(c, new StatusError(500, 'InternalError', `the hub failed: ${messageOf(error)}`))
  })
  return app
}

export function bearerOf(c: Context): string {
  const bearer = /^bearer +(\S+)$/i.exec(c.req.header('authorization') ?? '')?.[1]
  if (!bearer) throw unauthorized('the request has no bearer token')
  return bearer
}

export const readBody = async <T>(c: Context, schema: z.ZodType<T>, kind: string): Promise<T> =>
  parseOrRefuse(schema, parseBody(await c.req.text(), 'json'), { kind })
