import { SECOND } from '../../shared/runtime/clock.ts'
import { messageOf } from '../../shared/runtime/logger.ts'
import { DOORBELL_WAIT_SECONDS, type DoorbellAddress, doorbellReply, type Ring } from '../../shared/wire/heartbeat.ts'
import type { HubSession } from './hub-session.ts'
import { type Runtime, Wakeup } from './runtime.ts'

type Listener = { heard(): number; onRings(rings: Ring[]): void }

const POLL_TIMEOUT_MS = (DOORBELL_WAIT_SECONDS + 10) * SECOND
/** A poll that ends sooner with no news did not wait, and repeating it at once would spin. */
const SHORTEST_WAIT_MS = SECOND

/** Nothing for a protocol that this agent does not know, or an address that its credential must not go to. */
function doorbellPath(address: DoorbellAddress | undefined, hubUrl: string): string | undefined {
  if (address?.protocol !== 'hub' || !URL.canParse(address.url, hubUrl)) return undefined
  const { origin, pathname, search } = new URL(address.url, hubUrl)
  return origin === new URL(hubUrl).origin ? `${pathname}${search ? `${search}&` : '?'}` : undefined
}

/** Only a hint: without it, the next heartbeat brings the same news. */
export class Doorbell {
  private readonly wakeup: Wakeup
  private path?: string
  private polling = new AbortController()

  constructor(
    private readonly runtime: Runtime,
    private readonly hub: HubSession,
    private readonly listener: Listener,
  ) {
    this.wakeup = new Wakeup(runtime)
    runtime.signal.addEventListener('abort', () => this.polling.abort())
  }

  listenAt(address: DoorbellAddress | undefined): void {
    const path = doorbellPath(address, this.hub.url)
    if (path === this.path) return
    this.path = path
    this.restart()
  }

  restart(): void {
    this.polling.abort()
    this.polling = new AbortController()
    this.wakeup.wake()
  }

  async run(): Promise<void> {
    const { clock, logger } = this.runtime
    let failures = 0
    while (!this.runtime.signal.aborted) {
      if (this.path === undefined) {
        await this.wakeup.wait()
        continue
      }
      const { signal } = this.polling
      const after = this.listener.heard()
      const started = clock.now()
      try {
        const request = { method: 'GET', path: `${this.path}after=${after}`, timeoutMs: POLL_TIMEOUT_MS } as const
        const { rings } = await this.hub.call({ ...request, signal }, doorbellReply)
        const news = rings.filter(({ sequence }) => sequence > after)
        if (news.length === 0 && clock.now() - started < SHORTEST_WAIT_MS) throw new Error('the poll did not wait')
        failures = 0
        this.listener.onRings(news)
      } catch (error) {
        if (signal.aborted) continue
        logger.debug({ error: messageOf(error) }, 'the doorbell failed')
        await this.hub.backOff(this.wakeup, ++failures, error)
      }
    }
  }
}
