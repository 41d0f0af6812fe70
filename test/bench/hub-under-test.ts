import { readFileSync } from 'node:fs'
import { setTimeout as delay } from 'node:timers/promises'
import type { MemberHealth } from '../../shared/runtime/metrics.ts'
import { startHub } from '../support/hub-process.ts'
import { adminOf } from './admin.ts'

export type Usage = {
  operations: number
  reads: number
  writes: number
  messages: number
  queueRequests: number
  cpuSeconds: number
}

export const usedBetween = (before: Usage, after: Usage): Usage =>
  Object.fromEntries(Object.entries(after).map(([key, value]) => [key, value - before[key as keyof Usage]])) as Usage

/** Resident memory in MB: now, and the most that the process has had. Linux only. */
export function memoryOf(pid: number): { now: number; peak: number } {
  const status = readFileSync(`/proc/${pid}/status`, 'utf8')
  const megabytes = (field: string) => (Number(new RegExp(`${field}:\\s+(\\d+)`).exec(status)?.[1]) * 1024) / 1e6
  return { now: megabytes('VmRSS'), peak: megabytes('VmHWM') }
}

/** `hubless up` with the shipped defaults, and what a benchmark asks of it. */
export async function startBenchHub(args: string[] = [], env: NodeJS.ProcessEnv = {}) {
  const hub = await startHub({ args: ['--sweep', '5s', ...args], env })
  const admin = adminOf(hub.api)

  async function metrics(): Promise<(name: string) => number> {
    const lines: string[] = (await admin.must('GET', '/metrics')).split('\n')
    return (name) =>
      lines.filter((line) => line.startsWith(name)).reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0)
  }

  async function usage(): Promise<Usage> {
    const sum = await metrics()
    return {
      operations: sum('hubless_store_operations_total') + sum('hubless_queue_requests_total'),
      reads: sum('hubless_store_units_total{kind="read"'),
      writes: sum('hubless_store_units_total{kind="write"'),
      messages: sum('hubless_queue_messages_total'),
      queueRequests: sum('hubless_queue_requests_total'),
      cpuSeconds: sum('process_cpu_seconds_total'),
    }
  }

  /** Waits until no reconcile pass has run for a second. */
  async function quiet(): Promise<void> {
    for (let before = -1; ; await delay(1000)) {
      const passes = (await metrics())('hubless_pass_duration_seconds_count')
      if (passes === before) return
      before = passes
    }
  }

  /** Waits until a sweep has counted them, and the hub is quiet. */
  async function untilMembersAre(health: MemberHealth, count: number): Promise<void> {
    while ((await metrics())(`hubless_members{health="${health}"`) < count) await delay(500)
    await quiet()
  }

  return { ...hub, ...admin, metrics, usage, quiet, untilMembersAre, memory: () => memoryOf(hub.process().pid) }
}

export type BenchHub = Awaited<ReturnType<typeof startBenchHub>>

export const median = (values: number[]): number =>
  values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] as number
