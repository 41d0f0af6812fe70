import type { MemberHealth } from '../runtime/metrics.ts'
import { factsIn, isSilent, type Lease } from './lease.ts'

export const emptyCensus = (): Record<MemberHealth, number> => ({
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
