import pLimit from 'p-limit'

/** Below the AWS SDK's pool of 50 sockets. */
const STORE_CALLS_AT_ONCE = 48

/** Runs every job even if some fail, so that one bad item holds no other back; then throws the first failure. */
export async function mapParallel<T, R>(items: readonly T[], job: (item: T) => Promise<R>): Promise<R[]> {
  // Most calls have a handful of items, and a limiter costs more than they do.
  const limit = items.length > STORE_CALLS_AT_ONCE ? pLimit(STORE_CALLS_AT_ONCE) : undefined
  const results = await Promise.allSettled(items.map(async (item) => (limit ? limit(job, item) : job(item))))
  return results.map((result) => {
    if (result.status === 'rejected') throw result.reason
    return result.value
  })
}
