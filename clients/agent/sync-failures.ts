import { messageOf } from '../../shared/runtime/logger.ts'
import type { Runtime } from './runtime.ts'

/** One lost reply is retried within moments, and is not worth a change of status. */
const FAILURES_TO_SHOW = 2

/** What is failing between the agent and the hub, by the part that is trying. */
export class SyncFailures {
  private readonly counts = new Map<object, number>()
  private readonly shown = new Map<object, string>()

  constructor(
    private readonly runtime: Runtime,
    private readonly onChange: () => void,
  ) {}

  get first(): string | undefined {
    return this.shown.values().next().value
  }

  /** Returns how many times in a row `part` has failed. */
  note(part: object, what: string, error: unknown): number {
    const count = (this.counts.get(part) ?? 0) + 1
    this.counts.set(part, count)
    if (count === FAILURES_TO_SHOW && !this.runtime.signal.aborted) {
      const reason = `${what}: ${messageOf(error)}`
      this.runtime.logger.warn({ reason }, 'out of sync with the hub; will retry')
      this.shown.set(part, reason)
      this.onChange()
    }
    return count
  }

  clear(part: object): void {
    this.counts.delete(part)
    if (this.shown.delete(part)) this.onChange()
  }
}
