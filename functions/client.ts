import type { Context } from 'hono'
import type { Logger } from '../shared/runtime/logger.ts'
import type { RateLimits } from '../shared/runtime/rate-limits.ts'

/** Whose credential a request has proved. `name` is for logs. */
export type Client = { role: keyof RateLimits; name: string }

declare module 'hono' {
  interface ContextVariableMap {
    /** Absent for a stranger. */
    client: Client | undefined
    /** Its lines carry the request's id. */
    logger: Logger
  }
}

/** Call it once the bearer token is known to be good. From then on its requests count against its rate limit. */
export const identify = (c: Context, role: Client['role'], name: string): void => c.set('client', { role, name })
