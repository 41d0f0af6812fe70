import { setMaxListeners } from 'node:events'
import { getPath } from 'hono/utils/url'
import { apiFunction } from '../../functions/api/app.ts'
import { issueLink } from '../../functions/api/sessions.ts'
import { applyFunction } from '../../functions/apply.ts'
import { heartbeatFunction } from '../../functions/heartbeat.ts'
import type { Holding } from '../../functions/http.ts'
import { joinFunction } from '../../functions/join.ts'
import { reconcileFunction } from '../../functions/reconcile.ts'
import { sweepFunction } from '../../functions/sweep.ts'
import { webhookFunction } from '../../functions/webhook.ts'
import { DIALECTS } from '../../shared/dialects/index.ts'
import { type Hub, openHub, type Settings } from '../../shared/hub.ts'
import { systemNetwork } from '../../shared/net/guarded-agent.ts'
import { httpsDialer } from '../../shared/push/line.ts'
import { createPusher } from '../../shared/push/pusher.ts'
import { messageOf } from '../../shared/runtime/logger.ts'
import type { Inbox, Queue } from '../../shared/state/queue.ts'
import type { Ports } from '../../shared/workspace.ts'
import { ROOT_WORKSPACE } from '../../shared/workspaces/names.ts'
import { functionAt } from '../routes.ts'
import { withBacklog } from './backlog.ts'
import { localDoorbell } from './doorbell.ts'
import { meteredQueue } from './metered-queue.ts'
import { meteredStore } from './metered-store.ts'
import { pollQueue } from './poller.ts'
import { prometheusMetrics } from './prometheus.ts'
import { shardTurns } from './shard-turns.ts'
import { stepTimers } from './step-timers.ts'

const RECONCILE_PACE = { concurrency: 100, startsPerTurn: 1 }
/** A push member that does not answer holds a place until it times out, and costs only a socket. */
const APPLY_PACE = { concurrency: 1024, startsPerTurn: 256 }

export type LocalPorts = Omit<Ports, 'doorbell' | 'metrics'> & {
  reconcileQueue: Queue & Inbox
  applyQueue: Queue & Inbox
}

export type Runtime = {
  hub: Hub
  fetch(request: Request, holding?: Holding): Response | Promise<Response>
  sweep(): Promise<void>
  /** Of a one-time link that signs in as the token's owner. */
  consolePath(bearer: string): Promise<string>
  /** Finishes the messages in hand. */
  stop(): Promise<void>
}

function metered(ports: LocalPorts): LocalPorts & Pick<Ports, 'metrics'> {
  const metrics = prometheusMetrics(ports.deadLetters)
  return {
    ...ports,
    metrics,
    store: meteredStore(ports.store, metrics.store),
    reconcileQueue: meteredQueue(ports.reconcileQueue, metrics.queue('reconcile')),
    applyQueue: meteredQueue(ports.applyQueue, metrics.queue('apply')),
  }
}

/** Every function in this process, each behind the trigger that AWS would give it. */
export async function startRuntime(unmetered: LocalPorts, settings: Settings, sweepMs: number): Promise<Runtime> {
  const ports = metered(unmetered)
  const { clock, logger, reconcileQueue, applyQueue } = ports
  const stopping = new AbortController()
  const { signal } = stopping
  setMaxListeners(0, signal)
  const { dialer = httpsDialer(systemNetwork({ allowLoopback: true })) } = ports
  const [passes, rings] = [withBacklog(reconcileQueue, clock), withBacklog(applyQueue, clock)]
  const doorbell = localDoorbell(stepTimers(clock, signal), () => Math.max(passes.behindMs(), rings.behindMs()))
  const hub = await openHub({ ...ports, dialer, doorbell, inTurn: shardTurns() }, settings, DIALECTS)
  const apps = {
    api: apiFunction(hub, dialer),
    join: joinFunction(hub),
    heartbeat: heartbeatFunction(hub),
    webhook: webhookFunction(hub),
  }
  const sweep = sweepFunction(hub, sweepMs)
  const pusher = createPusher({ open: hub.open, dialer, sweepMs, shutdown: signal })

  async function keepSweeping(): Promise<void> {
    while (!signal.aborted) {
      await sweep().catch((error) => logger.error({ error: messageOf(error) }, 'a sweep failed'))
      await clock.sleep(sweepMs, signal)
    }
  }
  const loops = Promise.all([
    pollQueue({ ...ports, inbox: passes.inbox, consume: reconcileFunction(hub), ...RECONCILE_PACE }, signal),
    pollQueue({ ...ports, inbox: rings.inbox, consume: applyFunction(hub, () => pusher), ...APPLY_PACE }, signal),
    keepSweeping(),
  ])

  return {
    hub,
    sweep,
    consolePath: async (bearer) => (await issueLink(hub, { bearer, workspace: ROOT_WORKSPACE })).path,
    fetch: (request, holding) => apps[functionAt(getPath(request))].fetch(request, holding),
    async stop() {
      stopping.abort()
      await loops
    },
  }
}
