import type { Clock } from '../../shared/runtime/clock.ts'
import type { Logger } from '../../shared/runtime/logger.ts'
import type { Random } from '../../shared/runtime/random.ts'

/** What each of the agent's loops runs on. They all end when `signal` aborts. */
export type Runtime = { clock: Clock; random: Random; logger: Logger; signal: AbortSignal }

type Timing = Pick<Runtime, 'clock' | 'signal'>

/** Lets one loop sleep until there is news. Wakes that come while it is busy merge into one. */
export class Wakeup {
  private pending = false
  private release?: () => void

  constructor(private readonly runtime: Timing) {}

  wake(): void {
    if (this.release) this.release()
    else this.pending = true
  }

  /** True if woken or stopped, false if `ms` passed first. */
  wait(ms?: number): Promise<boolean> {
    const { clock, signal } = this.runtime
    if (this.pending || signal.aborted) {
      this.pending = false
      return Promise.resolve(true)
    }
    return new Promise((resolve) => {
      let timer: AbortController | undefined
      const finish = (woken: boolean): void => {
        if (this.release !== release) return
        this.release = undefined
        signal.removeEventListener('abort', release)
        if (woken) timer?.abort('woken')
        resolve(woken)
      }
      const release = (): void => finish(true)
      this.release = release
      signal.addEventListener('abort', release)
      if (ms === undefined) return
      timer = new AbortController()
      void clock.sleep(ms, timer.signal).then(() => finish(false))
    })
  }
}

/** Stops waiting for `answer` after `ms`, or when the signal aborts. */
export async function within<T>(timing: Timing, ms: number, answer: Promise<T>): Promise<T> {
  const settled = new Wakeup(timing)
  const wake = (): void => settled.wake()
  answer.then(wake, wake)
  if (!(await settled.wait(ms))) throw new Error(`no answer within ${ms / 1000} s`)
  timing.signal.throwIfAborted()
  return answer
}
