import { backoffMs } from '../../shared/runtime/backoff.ts'
import { SECOND } from '../../shared/runtime/clock.ts'
import { messageOf } from '../../shared/runtime/logger.ts'
import {
  DOORBELL_WAIT_SECONDS,
  type DoorbellAddress,
  type DoorbellReply,
  doorbellReply,
  type Ring,
} from '../../shared/wire/heartbeat.ts'
import type { HubSession } from './hub-session.ts'
import { type Runtime, Wakeup } from './runtime.ts'
import { type GetPublic, receiveRings } from './sqs-doorbell.ts'

type Listener = { heard(): number; isAboutToReport(): boolean; onRings(rings: Ring[]): void; onChange(): void }
/** `bell` stays the same when only the address's signature is new. */
type Poll = { bell: string; isAtHub?: boolean; next(after: number, signal: AbortSignal): Promise<DoorbellReply> }

/** How long after the end of its wait a poll is given up. */
const POLL_GRACE_MS = 10 * SECOND
/** A poll that ends sooner with no news did not wait, and repeating it at once would spin. */
const SHORTEST_WAIT_MS = SECOND
/** After a quick answer with only old rings. Fresh ones may wait behind them, so it stays short. */
const STALE_BACKOFF = { firstMs: 100, maxMs: 5 * SECOND }

const FAILURES_UNTIL_BLOCKED = 3

/** Nothing for a protocol that this agent does not know, or an address that its credential must not go to. */
function pollFor(address: DoorbellAddress | undefined, hub: HubSession, getPublic?: GetPublic): Poll | undefined {
  const url = address && URL.parse(address.url, hub.url)
  if (!url) return undefined
  if (address.protocol === 'sqs' && url.protocol === 'https:' && getPublic) {
    const timeoutMs = DOORBELL_WAIT_SECONDS * SECOND + POLL_GRACE_MS
    return {
      bell: url.origin + url.pathname,
      next: async (_, signal) => ({ rings: await receiveRings(getPublic, url, { timeoutMs, signal }) }),
    }
  }
  if (address.protocol !== 'hub' || url.origin !== new URL(hub.url).origin) return undefined
  const path = `${url.pathname}${url.search ? `${url.search}&` : '?'}after=`
  return {
    bell: path,
    isAtHub: true,
    next: (after, signal) =>
      hub.line.longPoll((waitMs) => {
        const limits = { timeoutMs: waitMs + POLL_GRACE_MS, signal, isHeld: true }
        return hub.call({ method: 'GET', path: `${path}${after}&waitMs=${waitMs}`, ...limits }, doorbellReply)
      }),
  }
}

/** Only a hint: without it, the next heartbeat brings the same news. */
export class Doorbell {
  isBlocked = false
  /** Since the last poll that passed, or the last outage of the hub. */
  private trouble?: { failures: number; hubAnswered?: boolean }
  private readonly wakeup: Wakeup
  private poll?: Poll
  private polling = new AbortController()

  constructor(
    private readonly runtime: Runtime,
    private readonly hub: HubSession,
    private readonly listener: Listener,
    private readonly getPublic?: GetPublic,
  ) {
    this.wakeup = new Wakeup(runtime)
    runtime.signal.addEventListener('abort', () => this.polling.abort())
  }

  /** Polls fail while the hub is away too, so only failures on both sides of a heartbeat show a block. */
  onBeat(afterOutage: boolean): void {
    if (afterOutage) this.trouble = undefined
    else if (this.trouble) this.trouble.hubAnswered = true
  }

  private note(hasFailed: boolean): void {
    const was = this.isBlocked
    this.trouble = hasFailed ? { ...this.trouble, failures: (this.trouble?.failures ?? 0) + 1 } : undefined
    const { failures = 0, hubAnswered = false } = this.trouble ?? {}
    this.isBlocked = hasFailed && (was || (hubAnswered && failures >= FAILURES_UNTIL_BLOCKED))
    if (this.isBlocked !== was) this.listener.onChange()
  }

  listenAt(address: DoorbellAddress | undefined): void {
    const before = this.poll
    this.poll = pollFor(address, this.hub, this.getPublic)
    // A poll of the same bell goes on: SQS may still hand a ring to one that was dropped.
    if (this.poll?.bell !== before?.bell) this.restart()
  }

  restart(): void {
    this.polling.abort()
    this.polling = new AbortController()
    this.wakeup.wake()
  }

  async run(): Promise<void> {
    const { clock, logger, random } = this.runtime
    let failures = 0
    let stale = 0
    let isCrowded = false
    while (!this.runtime.signal.aborted) {
      if (!this.poll) {
        await this.wakeup.wait()
        continue
      }
      const { signal } = this.polling
      if (this.poll.isAtHub) await this.hub.line.lull(signal, () => isCrowded && this.listener.isAboutToReport())
      if (signal.aborted) continue
      const after = this.listener.heard()
      const started = clock.now()
      try {
        const { rings, crowded = false } = await this.poll.next(after, signal)
        isCrowded = crowded
        const news = rings.filter(({ sequence }) => sequence > after)
        const waited = clock.now() - started >= SHORTEST_WAIT_MS
        if (rings.length === 0 && !waited) throw new Error('the poll did not wait')
        failures = 0
        this.note(false)
        this.listener.onRings(news)
        stale = news.length > 0 || waited ? 0 : stale + 1
        if (stale > 0) await this.wakeup.wait(backoffMs(STALE_BACKOFF, stale, random))
      } catch (error) {
        if (signal.aborted) continue
        logger.debug({ error: messageOf(error) }, 'the doorbell failed')
        this.note(true)
        await this.hub.backOff(this.wakeup, ++failures, error)
      }
    }
  }
}
