// CloudWatch's embedded metric format: a log line from which it takes the metrics that the line declares.
import { type Clock, MINUTE } from '../../../shared/runtime/clock.ts'
import type { Metrics } from '../../../shared/runtime/metrics.ts'

const NAMESPACE = 'hubless'
const ROUTINE_EVERY_MS = 15 * MINUTE
const THROTTLED_EVERY_MS = MINUTE

type Timings = Map<string, { count: number; ms: number; maxMs: number }>
type Trouble = 'ServerErrors' | 'ThrottledRequests' | 'FailedPasses' | 'UnhealthyMembers'

export type EmfMetrics = Metrics & {
  /** Writes a line if one is due. Call it before each invocation ends: the instance may never run again. */
  flush(): void
}

function addTiming(timings: Timings, key: string, ms: number): void {
  const timing = timings.get(key) ?? { count: 0, ms: 0, maxMs: 0 }
  timings.set(key, { count: timing.count + 1, ms: timing.ms + ms, maxMs: Math.max(timing.maxMs, ms) })
}

const listed = (timings: Timings): object[] | undefined =>
  timings.size ? [...timings].map(([of, timing]) => ({ of, ...timing })) : undefined

/** Only trouble becomes a metric, since each is billed. Traffic is summed up in the same line, for Logs Insights. */
export function emfMetrics(hub: string, clock: Clock, write: (line: string) => void): EmfMetrics {
  const requests: Timings = new Map()
  const passes: Timings = new Map()
  const trouble = new Map<Trouble, number>()
  let members: object | undefined
  let writtenAt = clock.now()
  const count = (name: Trouble): void => void trouble.set(name, (trouble.get(name) ?? 0) + 1)

  function isDue(elapsed: number): boolean {
    if (!trouble.size) return elapsed >= ROUTINE_EVERY_MS && (requests.size + passes.size > 0 || members !== undefined)
    // A flood of refused requests must not become a flood of lines.
    return trouble.size > 1 || !trouble.has('ThrottledRequests') || elapsed >= THROTTLED_EVERY_MS
  }

  return {
    request({ method, route, status }, ms) {
      addTiming(requests, `${method} ${route} ${status}`, ms)
      if (status >= 500) count('ServerErrors')
      if (status === 429) count('ThrottledRequests')
    },
    pass(kind, outcome, ms) {
      addTiming(passes, `${kind} ${outcome}`, ms)
      if (outcome === 'failed') count('FailedPasses')
    },
    members(counts) {
      members = Object.values(counts).some(Boolean) ? counts : undefined
      const unhealthy = counts.unhealthy + counts.silent
      if (unhealthy) trouble.set('UnhealthyMembers', unhealthy)
    },
    flush() {
      const now = clock.now()
      if (!isDue(now - writtenAt)) return
      const Metrics = [...trouble.keys()].map((Name) => ({ Name, Unit: 'Count' }))
      const declared = { Timestamp: now, CloudWatchMetrics: [{ Namespace: NAMESPACE, Dimensions: [['Hub']], Metrics }] }
      const metrics = trouble.size > 0 && { _aws: declared, Hub: hub, ...Object.fromEntries(trouble) }
      const traffic = { requests: listed(requests), passes: listed(passes), members }
      write(`${JSON.stringify({ ...metrics, msg: 'metrics', ...traffic })}\n`)
      for (const map of [requests, passes, trouble]) map.clear()
      members = undefined
      writtenAt = now
    },
  }
}
