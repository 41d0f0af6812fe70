import { setImmediate as nextTurn } from 'node:timers/promises'
import type { Clock } from '../../shared/runtime/clock.ts'

/** Time stands still until `advance`, which wakes the sleepers that are due and gives them a turn to run. */
export function steppedClock(): Clock & { advance(ms: number): Promise<void> } {
  let now = Date.UTC(2030, 0)
  const sleepers = new Map<() => void, number>()
  return {
    now: () => now,
    sleep: (ms, signal) =>
      new Promise((resolve) => {
        if (signal?.aborted || ms <= 0) return resolve()
        const wake = () => {
          sleepers.delete(wake)
          signal?.removeEventListener('abort', wake)
          resolve()
        }
        sleepers.set(wake, now + ms)
        signal?.addEventListener('abort', wake)
      }),
    async advance(ms) {
      now += ms
      for (const [wake, at] of sleepers) if (at <= now) wake()
      await nextTurn()
    },
  }
}
