import { clusterProblem, readClusterUid, readResources } from '../../shared/applier/cluster-facts.ts'
import { type Requested, readRequested, withAvailable } from '../../shared/applier/free-capacity.ts'
import type { MemberApi } from '../../shared/applier/member-api.ts'
import { readServedKinds } from '../../shared/applier/served-kinds.ts'
import { backoffMs } from '../../shared/runtime/backoff.ts'
import { SECOND } from '../../shared/runtime/clock.ts'
import { messageOf } from '../../shared/runtime/logger.ts'
import type { MemberResources } from '../../shared/wire/heartbeat.ts'
import { patienceMs } from './heartbeat.ts'
import { type Runtime, Wakeup, within } from './runtime.ts'

type Listener = { periodMs(): number; onLost(): void; onBack(): void; onSurvey(): void; onChange(): void }

const SHORTEST_SURVEY_MS = 10 * SECOND
const FIRST_RETRY_MS = 0.5 * SECOND
/** No cluster is rebuilt this fast, so a run of edits pays for no extra request. */
const TRUST_MS = 5 * SECOND
/** The pause between two lists of the pods, for each pod: a minute at 3,000 pods, and 17 at 50,000. */
const REST_PER_POD_MS = 20

/** Knows whether the member answers, whether it is still the cluster that joined, how large it is and what it serves. */
export class MemberWatch {
  /** Why nothing may be applied. */
  problem?: string
  resources?: MemberResources
  /** The last sure answer to what the hub has asked. */
  kinds?: string[]
  private askedKinds: string[] = []
  private confirmedAt = Number.NEGATIVE_INFINITY
  private check?: Promise<boolean>
  private requested?: Requested
  private podsReadAt = Number.NEGATIVE_INFINITY
  private isReadingPods = false
  private readonly probeTimer: Wakeup
  private readonly surveyTimer: Wakeup

  constructor(
    private readonly runtime: Runtime,
    private readonly api: MemberApi,
    private readonly clusterUid: string,
    private readonly listener: Listener,
  ) {
    this.probeTimer = new Wakeup(runtime)
    this.surveyTimer = new Wakeup(runtime)
  }

  /** Asked before anything is written. */
  async isUsable(): Promise<boolean> {
    if (this.problem) return false
    return Math.abs(this.runtime.clock.now() - this.confirmedAt) < TRUST_MS || this.probe()
  }

  probe(): Promise<boolean> {
    this.check ??= this.findProblem().then((problem) => {
      this.check = undefined
      if (!this.runtime.signal.aborted) this.record(problem)
      return problem === undefined
    })
    return this.check
  }

  periodChanged(): void {
    this.probeTimer.wake()
    this.surveyTimer.wake()
  }

  async keepProbing(): Promise<void> {
    const { signal, random } = this.runtime
    let failures = 0
    while (!signal.aborted) {
      const maxMs = this.listener.periodMs()
      failures = this.problem ? failures + 1 : 0
      const waitMs = failures ? backoffMs({ firstMs: FIRST_RETRY_MS, maxMs }, failures, random) : maxMs
      if (!(await this.probeTimer.wait(waitMs))) await this.probe()
    }
  }

  async keepSurveying(): Promise<void> {
    while (!this.runtime.signal.aborted) {
      if (await this.surveyTimer.wait(Math.max(SHORTEST_SURVEY_MS, this.listener.periodMs()))) continue
      this.listener.onSurvey()
      // Not awaited, so that a slow list of nodes puts off no check of a work.
      void this.measure()
      void this.discover()
    }
  }

  async measure(): Promise<void> {
    try {
      if (!(await this.isUsable())) return
      const totals = await readResources(this.api)
      this.resources ??= totals
      await this.readPods()
      this.resources = withAvailable(totals, this.requested, this.resources)
      this.listener.onChange()
    } catch (error) {
      this.complain('cannot read the nodes', error)
    }
  }

  private async readPods(): Promise<void> {
    const { clock } = this.runtime
    const restMs = (this.requested?.pods ?? 0) * REST_PER_POD_MS
    if (this.isReadingPods || Math.abs(clock.now() - this.podsReadAt) < restMs) return
    this.isReadingPods = true
    this.requested = await readRequested(this.api).catch((error) => void this.complain('cannot read the pods', error))
    this.isReadingPods = false
    this.podsReadAt = clock.now()
  }

  private complain(message: string, error: unknown): void {
    if (!this.runtime.signal.aborted) this.runtime.logger.warn({ error: messageOf(error) }, message)
  }

  ask(kinds: string[] = []): void {
    if (kinds.join() === this.askedKinds.join()) return
    this.askedKinds = kinds
    void this.discover()
  }

  private async discover(): Promise<void> {
    try {
      if (!this.askedKinds.length || !(await this.isUsable())) return
      this.kinds = await readServedKinds(this.api, this.askedKinds)
      this.listener.onChange()
    } catch (error) {
      this.complain('cannot read the kinds', error)
    }
  }

  private findProblem(): Promise<string | undefined> {
    const answer = within(this.runtime, patienceMs(this.listener.periodMs()), readClusterUid(this.api))
    return clusterProblem(answer, this.clusterUid)
  }

  private record(problem: string | undefined): void {
    const { clock, logger } = this.runtime
    const before = this.problem
    if (!problem) this.confirmedAt = clock.now()
    // An error's details may differ at each try, and each new text would be a write on the hub.
    if (problem?.split(':')[0] === before?.split(':')[0]) return
    this.problem = problem
    if (problem) {
      logger.error({ reason: problem }, 'nothing is applied to the member for now')
      this.probeTimer.wake()
      this.listener.onLost()
    } else {
      logger.info({}, 'the member answers again')
      this.listener.onBack()
    }
    this.listener.onChange()
  }
}
