// When a push member gets its next turn. Its lease holds all of that, so the sweep finds it with no further read.
import * as z from 'zod'
import { type Lease, SILENT_AFTER_PERIODS } from '../members/lease.ts'
import { backoffMs } from '../runtime/backoff.ts'
import { MINUTE, SECOND } from '../runtime/clock.ts'
import type { Random } from '../runtime/random.ts'
import type { Message } from '../state/queue.ts'
import { memberId } from '../wire/join.ts'

/** A message is void once another turn has ended, so any number of them make one turn. */
export const turnTask = z.object({ member: memberId, turn: z.int() })
export type TurnTask = z.infer<typeof turnTask>

/** Members that did not answer are tried side by side, so that many take the room of one. */
export const knockTask = z.object({ knock: z.array(turnTask) })

/** As many as `mapParallel` runs at once. Ten messages of a batch stay within Lambda's 1,024 file descriptors. */
const KNOCKS_PER_MESSAGE = 48
/** For the wait in the queue, and the turn itself. */
const TURN_ALLOWANCE_MS = MINUTE
const LONGEST_BACKOFF_MS = 5 * MINUTE
const LONGEST_BACKOFF_PERIODS = 5

const taskOf = (workspace: string, { sk: uid, turns = 0 }: Lease): TurnTask => ({
  member: { workspace, uid },
  turn: turns,
})

/** Leaving needs no answer from the member. */
const backsOff = ({ unreachable, membership }: Lease): boolean => unreachable !== undefined && membership === 'Join'

export const turnMessages = (workspace: string, lease: Lease): Message[] =>
  lease.revoked || backsOff(lease) ? [] : [{ group: lease.sk, body: JSON.stringify(taskOf(workspace, lease)) }]

export function isDue(lease: Lease, now: number): boolean {
  if (!lease.push || lease.revoked) return false
  return (lease.nextTurnAt ?? Infinity) <= now || (lease.served !== lease.sequence && !backsOff(lease))
}

/** For leases that are due. */
export function dueMessages(workspace: string, leases: Lease[]): Message[] {
  const waiting = leases.filter(backsOff).map((lease) => taskOf(workspace, lease))
  const knocks = Array.from({ length: Math.ceil(waiting.length / KNOCKS_PER_MESSAGE) }, (_, at) => ({
    group: `knock#${workspace}#${at}`,
    body: JSON.stringify({ knock: waiting.slice(at * KNOCKS_PER_MESSAGE, (at + 1) * KNOCKS_PER_MESSAGE) }),
  }))
  return [...leases.flatMap((lease) => turnMessages(workspace, lease)), ...knocks]
}

/** Half a tick early, so that the nearest sweep takes it and not always the one after. */
export const nextProbeAt = ({ period }: Lease, now: number, sweepMs: number): number =>
  now + period * SECOND - Math.min(sweepMs, period * SECOND) / 2

export function retryAt({ period, failures = 0 }: Lease, now: number, random: Random): number {
  const maxMs = Math.min(LONGEST_BACKOFF_PERIODS * period * SECOND, Math.max(LONGEST_BACKOFF_MS, period * SECOND))
  return now + backoffMs({ firstMs: SECOND, maxMs }, failures + 1, random)
}

/** A sweep may come anywhere in its tick, so two can be two ticks apart. */
export const silentAfter = ({ period }: Lease, times: { now: number; nextTurnAt: number; sweepMs: number }): number =>
  Math.max(times.now + SILENT_AFTER_PERIODS * period * SECOND, times.nextTurnAt + 2 * times.sweepMs + TURN_ALLOWANCE_MS)
