import { SECOND } from '../../shared/runtime/clock.ts'
import { DOORBELL_WAIT_SECONDS, type DoorbellReply, LONGEST_WAIT_SECONDS } from '../../shared/wire/heartbeat.ts'
import { type Runtime, within } from './runtime.ts'

const LULL_MS = 30
/** A hub this slow to answer is busy with a rollout, and a second connection would only add to it. */
const LONGEST_LULL_MS = 10 * SECOND
const USUAL_POLL_MS = DOORBELL_WAIT_SECONDS * SECOND
const SHORTEST_POLL_MS = 1.5 * SECOND

/**
 * Fits the agent's calls between its long polls, so that one connection carries them all. A second one would cost a
 * hub that holds the polls itself either twice the memory, or a TLS handshake per heartbeat.
 */
export class SharedLine {
  private callsStarted = 0
  private readonly running = new Set<Promise<unknown>>()
  private beatAt?: number
  private beatWaits = false
  private longestPollMs = USUAL_POLL_MS

  constructor(private readonly runtime: Runtime) {}

  async call<T>(send: () => Promise<T>): Promise<T> {
    this.callsStarted++
    const call = send()
    this.running.add(call)
    return call.finally(() => this.running.delete(call))
  }

  /** Polls for a time that ends with the next heartbeat. */
  async longPoll(send: (waitMs: number) => Promise<DoorbellReply>): Promise<DoorbellReply> {
    const longestMs = this.longestPollMs
    // It stays so if the poll fails: a proxy may have ended it, or an older hub refused it.
    this.longestPollMs = USUAL_POLL_MS
    const leftMs = this.beatAt === undefined ? longestMs : this.beatAt - this.runtime.clock.now()
    const waitMs = Math.max(SHORTEST_POLL_MS, Math.round(leftMs / Math.max(1, Math.ceil(leftMs / longestMs))))
    const reply = await send(waitMs)
    if (reply.waitSeconds) this.longestPollMs = Math.min(reply.waitSeconds, LONGEST_WAIT_SECONDS) * SECOND
    return reply
  }

  /** Frequent heartbeats keep a connection of their own busy enough. */
  planBeat(inMs: number): void {
    this.beatAt = inMs > USUAL_POLL_MS ? this.runtime.clock.now() + inMs : undefined
  }

  async beforePlannedBeat(): Promise<void> {
    if (this.beatAt === undefined) return
    this.beatWaits = true
    await this.quiet(this.runtime.signal)
    this.beatWaits = false
  }

  /** Before the next poll: gives a ring's fetch and report, or a heartbeat, a moment to finish. */
  async lull(signal: AbortSignal, expectsCall: () => boolean): Promise<void> {
    do await this.quiet(signal, expectsCall)
    while (this.beatWaits && !signal.aborted)
  }

  private async quiet(signal: AbortSignal, expectsCall = (): boolean => false): Promise<void> {
    const { clock } = this.runtime
    const deadline = clock.now() + LONGEST_LULL_MS
    for (let before = -1; !signal.aborted && clock.now() < deadline; ) {
      if (this.callsStarted === before && !expectsCall()) return
      before = this.callsStarted
      const running = Promise.allSettled(this.running)
      if (this.running.size) await within(this.runtime, deadline - clock.now(), running).catch(() => undefined)
      await clock.sleep(LULL_MS, signal)
    }
  }
}
