import type { Applier } from '../../shared/applier/applier.ts'
import { MemberUnreachable } from '../../shared/applier/member-api.ts'
import { brokenOff } from '../../shared/applier/problems.ts'
import { backoffMs } from '../../shared/runtime/backoff.ts'
import { MINUTE, SECOND } from '../../shared/runtime/clock.ts'
import { messageOf } from '../../shared/runtime/logger.ts'
import type { Report, Work } from '../../shared/wire/works.ts'
import type { MemberWatch } from './member-watch.ts'
import type { ObjectWatches } from './object-watches.ts'
import type { ReportOutbox } from './report-outbox.ts'
import { type Runtime, Wakeup } from './runtime.ts'

export type RunnerPorts = {
  runtime: Runtime
  applier: Applier
  member: MemberWatch
  outbox: ReportOutbox
  watches: ObjectWatches
}

/** A version of a work that the applier has been told of. */
export type Wanted = { epoch: string; work: Work; objects: number; heardAt: number }

type Owner = { mayRun(): boolean; onVerified(): void }

const JUST_HEARD_MS = 250
const RETRY = { firstMs: 0.5 * SECOND, maxMs: MINUTE }

/** Runs one work's passes, one at a time. What comes up during a pass is merged into the next. */
export class WorkRunner {
  /** Absent while the newest version is incomplete or on hold. */
  private wanted?: Wanted
  private due?: 'notices' | 'apply' | 'verify'
  private retryAt?: number
  private removed = false
  private failures = 0
  private loop?: Promise<void>
  /** Only while the loop runs, since most works are idle, and a signal is a fifth of what one takes. */
  private passes?: AbortController
  private readonly wakeup: Wakeup

  constructor(
    private readonly ports: RunnerPorts,
    private readonly owner: Owner,
  ) {
    this.wakeup = new Wakeup(ports.runtime)
  }

  want(wanted: Wanted | undefined): void {
    this.wanted = wanted
    this.removed = false
    this.applySoon()
  }

  lookAtNotices(): void {
    if (!this.removed) this.due ??= 'notices'
    this.poke()
  }

  verifySoon(): void {
    if (this.removed) this.owner.onVerified()
    else this.due = 'verify'
  }

  /** Starts a pass if one is due and allowed. */
  poke(): void {
    if (!this.runnable) return
    if (this.loop) this.wakeup.wake()
    else this.loop = this.run()
  }

  /** Cuts short the pass under way. It stays due. */
  interrupt(): void {
    if (!this.loop) return
    this.passes?.abort()
    this.passes = undefined
    this.wakeup.wake()
  }

  /** Resolves once it writes no more. */
  async stop(): Promise<void> {
    this.want(undefined)
    this.interrupt()
    await this.loop
  }

  private applySoon(): void {
    if (this.due !== 'verify') this.due = 'apply'
  }

  private get interrupted(): AbortSignal {
    this.passes ??= new AbortController()
    return this.passes.signal
  }

  private get runnable(): boolean {
    const { runtime, member } = this.ports
    return Boolean(this.due && this.wanted && !member.problem && !runtime.signal.aborted && this.owner.mayRun())
  }

  private async run(): Promise<void> {
    do {
      const usable = await this.ports.member.isUsable()
      if (!usable || !this.runnable || !this.wanted) continue
      const { clock, signal: stopped } = this.ports.runtime
      // However many notices come, they do not put off a retry.
      if (this.retryAt !== undefined && this.retryAt <= clock.now()) this.applySoon()
      const standing = this.due === 'notices' ? this.retryAt : undefined
      const retryInMs = await this.pass(this.wanted)
      const retryAt = Math.min(standing ?? Infinity, clock.now() + (retryInMs ?? Infinity))
      this.retryAt = retryAt < Infinity ? retryAt : undefined
      if (this.retryAt === undefined || this.due || !this.wanted) continue
      const signal = this.interrupted
      while (!this.due && !signal.aborted && !stopped.aborted) {
        if (!(await this.wakeup.wait(Math.max(0, retryAt - clock.now())))) break
      }
      this.due ??= 'apply'
    } while (this.runnable)
    this.loop = undefined
    this.passes = undefined
  }

  /** Returns when to go again. */
  private async pass(wanted: Wanted): Promise<number | undefined> {
    const { runtime, applier, member, watches } = this.ports
    const signal = this.interrupted
    const verify = this.due === 'verify' || this.failures > 0
    const justHeard = runtime.clock.now() - wanted.heardAt < JUST_HEARD_MS
    const onlyNoticed = this.due === 'notices' && !verify
    this.due = undefined
    try {
      const options = { verify, signal, justHeard, onlyNoticed, watched: watches.covers }
      const { report, retryInMs } = await applier.reconcile(wanted.work.name, options)
      signal.throwIfAborted()
      if (!onlyNoticed) watches.reviewSoon()
      this.failures = 0
      this.removed = report.state === 'removed' && this.wanted === wanted
      this.finish(report, verify)
      return retryInMs
    } catch (error) {
      // One work's webhook or aggregated API can time out while the member is well.
      if (error instanceof MemberUnreachable && !signal.aborted) await member.probe()
      if (signal.aborted || member.problem) return void this.verifySoon()
      runtime.logger.warn({ work: wanted.work.name, error: messageOf(error) }, 'a pass broke off; will retry')
      if (++this.failures > 1) this.finish(brokenOff(wanted, messageOf(error)), verify)
      return backoffMs(RETRY, this.failures, runtime.random)
    }
  }

  private finish(report: Report, verified: boolean): void {
    this.ports.outbox.post(report)
    if (verified || this.removed) this.owner.onVerified()
  }
}
