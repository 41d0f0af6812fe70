import type * as z from 'zod'
import { backoffMs } from '../../shared/runtime/backoff.ts'
import { DAY, SECOND } from '../../shared/runtime/clock.ts'
import { messageOf } from '../../shared/runtime/logger.ts'
import type { CredentialReply } from '../../shared/wire/join.ts'
import type { Enrolment } from './enrol.ts'
import { askedWaitMs, callHub, HubRefusal, LONGEST_RETRY_MS, proveKey, REQUEST_TIMEOUT_MS } from './hub-calls.ts'
import { type HubRequest, looksLikeRestart } from './hub-transport.ts'
import { type Runtime, Wakeup } from './runtime.ts'
import { SharedLine } from './shared-line.ts'

type Call = Pick<HubRequest, 'path'> & Partial<Omit<HubRequest, 'bearer'>>

/** One quick try for a passing fault, then even ones for as long as a hub takes to restart. Later ones double. */
const RETRY = { quickMs: 200, evenMs: 800, evenTries: 4 }
const SHORTEST_RENEWAL_TIMEOUT_MS = 2 * SECOND

/** The member's standing with the hub: its credential, its period, and whether the hub answers. */
export class HubSession {
  /** The hub has revoked this member, or does not know it. */
  refused = false
  readonly line: SharedLine
  private credential?: CredentialReply
  private renewal?: Promise<CredentialReply>
  private outage?: { over: Promise<void>; end: () => void }
  private readonly renewed: Wakeup

  constructor(
    private readonly runtime: Runtime,
    private readonly enrolment: Enrolment,
    public periodMs: number,
    private readonly onRefused: () => void,
  ) {
    this.renewed = new Wakeup(runtime)
    this.line = new SharedLine(runtime)
    runtime.signal.addEventListener('abort', () => this.outage?.end())
  }

  get url(): string {
    return this.enrolment.identity.hub.url
  }

  async call<T>(call: Call, schema: z.ZodType<T>): Promise<T> {
    return this.line.call(() => this.authenticated(call, schema))
  }

  private async authenticated<T>(call: Call, schema: z.ZodType<T>): Promise<T> {
    const request = { method: 'POST' as const, timeoutMs: REQUEST_TIMEOUT_MS, signal: this.runtime.signal, ...call }
    const send = ({ credential }: CredentialReply): Promise<T> =>
      callHub(this.enrolment.transport, { ...request, bearer: credential }, schema).catch(this.noteRefusal)
    const used = this.credential ?? (await this.renew())
    try {
      return await send(used)
    } catch (error) {
      if (!(error instanceof HubRefusal) || error.status !== 401 || error.needsAdmin) throw error
      return send(this.credential && this.credential !== used ? this.credential : await this.renew())
    }
  }

  /** Renews at about half the credential's life, which leaves the other half for retries. */
  async keepCredential(): Promise<void> {
    const { signal, random, logger } = this.runtime
    while (!signal.aborted) {
      const old = this.credential
      const dueMs = old && Math.min(DAY, old.validSeconds * SECOND * (0.45 + random.fraction() / 10))
      if (await this.renewed.wait(dueMs)) continue
      for (let failures = 1; this.credential === old && !signal.aborted; failures++) {
        await this.renew().catch((error) => {
          if (failures === 1 && !this.refused) logger.warn({ error: messageOf(error) }, 'cannot renew the credential')
          return this.backOff(this.renewed, failures, error)
        })
      }
    }
  }

  retryMs(failures: number, error: unknown): number {
    const { periodMs, runtime } = this
    const firstMs = failures === 1 && !looksLikeRestart(error) ? RETRY.quickMs : RETRY.evenMs
    const ownMs = this.refused
      ? backoffMs({ firstMs: 2 * periodMs, maxMs: LONGEST_RETRY_MS }, failures, runtime.random)
      : backoffMs({ firstMs, maxMs: periodMs }, failures - RETRY.evenTries, runtime.random)
    return askedWaitMs(error) + ownMs
  }

  /** While heartbeats fail they alone try the hub, so that a fleet comes back spread over a period. */
  async backOff(wakeup: Wakeup, failures: number, error: unknown): Promise<void> {
    // News cuts the agent's own backoff short, but not the wait that the hub asked for.
    const askedMs = askedWaitMs(error)
    if (askedMs) await this.runtime.clock.sleep(askedMs, this.runtime.signal)
    await wakeup.wait(this.retryMs(failures, error) - askedMs)
    if (!this.runtime.signal.aborted) await this.outage?.over
  }

  heartbeatFailed(): void {
    if (this.outage) return
    let end = (): void => undefined
    const over = new Promise<void>((resolve) => {
      end = resolve
    })
    this.outage = { over, end }
  }

  heartbeatSucceeded(): void {
    this.refused = false
    this.outage?.end()
    this.outage = undefined
  }

  private renew(): Promise<CredentialReply> {
    this.renewal ??= this.fetchCredential().finally(() => {
      this.renewal = undefined
    })
    return this.renewal
  }

  private async fetchCredential(): Promise<CredentialReply> {
    const { transport, identity } = this.enrolment
    // A lost reply must be given up on well before the old credential ends.
    const lifeMs = (this.credential?.validSeconds ?? Number.POSITIVE_INFINITY) * SECOND
    const timeoutMs = Math.min(REQUEST_TIMEOUT_MS, Math.max(SHORTEST_RENEWAL_TIMEOUT_MS, lifeMs / 8))
    const limits = { timeoutMs, signal: this.runtime.signal }
    this.credential = await proveKey(transport, identity, limits).catch(this.noteRefusal)
    this.renewed.wake()
    return this.credential
  }

  private readonly noteRefusal = (error: unknown): never => {
    if (error instanceof HubRefusal && error.needsAdmin && !this.refused) {
      this.refused = true
      this.runtime.logger.error(
        { reason: error.message },
        'the hub refuses this member: nothing is applied or removed until the agent is started with a new join token',
      )
      this.onRefused()
    }
    throw error
  }
}
