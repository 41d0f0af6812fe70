import { sumOf } from '../runtime/collections.ts'
import type { Census, MemberHealth } from '../runtime/metrics.ts'
import { factsIn, isSilent, type Lease } from './lease.ts'

export const emptyCensus = (): Census => ({
  healthy: 0,
  unhealthy: 0,
  silent: 0,
  revoked: 0,
  inactive: 0,
})

/** `inactive` has not sent a heartbeat yet, or has left. */
export function healthOfLease(lease: Lease, now: number): MemberHealth {
  if (lease.revoked) return 'revoked'
  const facts = factsIn(lease)
  if (!facts || facts.left) return 'inactive'
  if (isSilent(lease, now)) return 'silent'
  return facts.problem ? 'unhealthy' : 'healthy'
}

export function censusOf(leases: Lease[], now: number): Census {
  const census = emptyCensus()
  for (const lease of leases) census[healthOfLease(lease, now)]++
  return census
}

/** Nothing if a part could not be counted. */
export function totalCensus(parts: (Census | undefined)[]): Census | undefined {
  if (!parts.every((part) => part !== undefined)) return undefined
  const total = emptyCensus()
  for (const health of Object.keys(total) as MemberHealth[]) total[health] = sumOf(parts, (part) => part[health])
  return total
}
