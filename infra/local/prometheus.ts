import { Counter, Gauge, Histogram, Registry } from 'prom-client'
import { SECOND } from '../../shared/runtime/clock.ts'
import type { Metrics } from '../../shared/runtime/metrics.ts'
import type { DeadLetters } from '../../shared/state/queue.ts'
import type { QueueMeter } from './metered-queue.ts'
import type { StoreMeter } from './metered-store.ts'

const BUCKET_SECONDS = [0.005, 0.025, 0.1, 0.5, 2.5, 10, 30]

export type PrometheusMetrics = Required<Metrics> & { store: StoreMeter; queue(name: string): QueueMeter }

export function prometheusMetrics(deadLetters: Record<string, DeadLetters> = {}): PrometheusMetrics {
  const registry = new Registry()
  const named = (name: string, help: string, ...labelNames: string[]) => ({
    ...{ name, help, labelNames },
    registers: [registry],
  })
  const timed = (...naming: Parameters<typeof named>): Histogram =>
    new Histogram({ ...named(...naming), buckets: BUCKET_SECONDS })

  const requests = timed('hubless_request_duration_seconds', 'Time to the headers.', 'method', 'route', 'status')
  const passes = timed('hubless_pass_duration_seconds', 'Reconcile passes.', 'kind', 'outcome')
  const members = new Gauge(named('hubless_members', 'Enrolled members at the last sweep.', 'health'))
  const operations = new Counter(named('hubless_store_operations_total', 'Calls of the store.', 'operation'))
  const units = new Counter(named('hubless_store_units_total', 'Request units as DynamoDB bills them.', 'kind'))
  const messages = new Counter(named('hubless_queue_messages_total', 'Messages sent.', 'queue'))
  const queueRequests = new Counter(named('hubless_queue_requests_total', 'Requests as SQS bills them.', 'queue'))
  const dead = new Gauge(named('hubless_dead_letters', 'Messages given up on; NaN if unknown.', 'queue'))
  const memory = new Gauge(named('process_resident_memory_bytes', 'Resident memory.'))
  const cpu = new Counter(named('process_cpu_seconds_total', 'User and system CPU time.'))

  return {
    request: (labels, ms) => requests.observe(labels, ms / SECOND),
    pass: (kind, outcome, ms) => passes.observe({ kind, outcome }, ms / SECOND),
    members(counts) {
      for (const [health, count] of Object.entries(counts)) members.set({ health }, count)
    },
    store(operation, kind, used) {
      operations.inc({ operation })
      units.inc({ kind }, used)
    },
    queue(queue) {
      for (const counter of [messages, queueRequests]) counter.inc({ queue }, 0)
      return (used) => {
        if (used.sent) messages.inc({ queue }, used.sent)
        queueRequests.inc({ queue }, used.requests)
      }
    },
    async scrape() {
      for (const [queue, letters] of Object.entries(deadLetters)) {
        dead.set({ queue }, await letters.count().catch(() => Number.NaN))
      }
      const { user, system } = process.cpuUsage()
      cpu.reset()
      cpu.inc((user + system) / 1e6)
      memory.set(process.memoryUsage.rss())
      return registry.metrics()
    },
  }
}
