import type { Context } from 'hono'
import { LRUCache } from 'lru-cache'
import { StatusError } from '../shared/kube/errors.ts'
import { digest } from '../shared/runtime/digest.ts'
import { type RateLimits, TokenBucket } from '../shared/runtime/rate-limits.ts'
import type { Client } from './client.ts'

/** A credential that is pushed out starts again with a full bucket. */
const MAX_CREDENTIALS = 30_000

export type RateLimiter = {
  /** Throws 429 if the token is over its limit. Otherwise returns what, if anything, to call after the request. */
  admit(c: Context, bearer: string, now: number): (() => void) | undefined
}

/**
 * A bucket is kept under the whole token, and made only once that token has been accepted. So a stranger can neither
 * draw on one nor make one, and a refusal costs no store operation.
 */
export function rateLimiter(limits: RateLimits): RateLimiter {
  const known = new LRUCache<string, { client: Client; bucket: TokenBucket }>({
    maxSize: MAX_CREDENTIALS,
    sizeCalculation: () => 1,
  })

  function chargeFirst(key: string, client: Client | undefined, now: number): void {
    if (!client || !limits[client.role]) return
    const entry = known.get(key) ?? { client, bucket: new TokenBucket(limits[client.role], now) }
    entry.bucket.take(now)
    known.set(key, entry)
  }

  return {
    admit(c, bearer, now) {
      const key = digest(bearer)
      const entry = known.get(key)
      if (!entry) return () => chargeFirst(key, c.get('client'), now)
      if (entry.bucket.take(now)) return undefined
      c.set('client', entry.client)
      const message = `this credential is over its limit of ${entry.bucket.rate} requests a second`
      // No rate is below one a second.
      throw new StatusError(429, 'TooManyRequests', message, { retryAfterSeconds: 1 })
    },
  }
}
