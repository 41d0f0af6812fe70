import { setMaxListeners } from 'node:events'
import pLimit from 'p-limit'
import { trouble } from '../applier/problems.ts'
import { type Lease, readLease } from '../members/lease.ts'
import { mapParallel } from '../runtime/parallel.ts'
import { keyOf } from '../state/store.ts'
import type { OpenStorage } from '../storage.ts'
import { type Dialer, knock, type Line } from './line.ts'
import { endTurn, failed, type PushLease, type PushWorkspace, sameTurn } from './outcome.ts'
import { type PushRecord, readRecord } from './record.ts'
import { type TurnTask, turnMessages } from './schedule.ts'
import { takeTurn } from './turn.ts'

export type PushOptions = {
  open: OpenStorage
  dialer: Dialer
  /** The sweep's tick, which is the only timer that the hub has. */
  sweepMs: number
  /** Drops the turns under way. The sweep starts them again. */
  shutdown?: AbortSignal
}

export type Pusher = { turn(task: TurnTask): Promise<void>; knock(tasks: TurnTask[]): Promise<void> }

type Reached = { lease: PushLease; record: PushRecord; line: Line }

/** In one process. Waiting for a member's first answer takes none of these places. */
const TURNS_AT_ONCE = 64

const NO_CREDENTIAL = "the hub has lost this member's credential: run `hubless join --push` again"

export function createPusher({ open, dialer, sweepMs, shutdown }: PushOptions): Pusher {
  const limit = pLimit(TURNS_AT_ONCE)
  if (shutdown) setMaxListeners(0, shutdown)

  /** Goes on to `then` only if the task still stands, and the member answers as the cluster that joined. */
  async function reach(
    { member, turn }: TurnTask,
    then: (ws: PushWorkspace, reached: Reached) => Promise<void>,
  ): Promise<void> {
    const ws = { ...open(member.workspace), sweepMs }
    const lease = (await readLease(ws.store, member)) as PushLease | undefined
    if (!lease?.push || lease.revoked || (lease.turns ?? 0) !== turn) return
    if (lease.membership === 'Leave') return endTurn(ws, lease, { facts: { left: true } })

    const unreachable = (why: string): Promise<void> =>
      endTurn(ws, lease, failed(ws, lease, trouble('MemberUnreachable', why)))
    const record = await readRecord(ws, lease.push)
    if (!record) return unreachable(NO_CREDENTIAL)
    if (shutdown?.aborted) return

    const line = dialer.dial(record.credential)
    shutdown?.addEventListener('abort', line.close)
    try {
      const problem = await knock(line, record.credential.clusterUid)
      if (!shutdown?.aborted) await (problem ? unreachable(problem) : then(ws, { lease, record, line }))
    } finally {
      shutdown?.removeEventListener('abort', line.close)
      line.close()
    }
  }

  /** Its failures stay counted until a turn succeeds, and its status stays until then too. */
  async function readmit({ store, applyQueue, workspace }: PushWorkspace, { lease }: Reached): Promise<void> {
    const back = await store.update(keyOf(lease), { set: { unreachable: undefined }, when: sameTurn(lease) })
    if (back) await applyQueue.send(turnMessages(workspace, back as Lease))
  }

  return {
    turn: (task) => reach(task, (ws, reached) => limit(() => takeTurn(ws, reached, shutdown))),
    knock: async (tasks) => void (await mapParallel(tasks, (task) => reach(task, readmit))),
  }
}
