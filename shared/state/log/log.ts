import { StatusError } from '../../kube/errors.ts'
import { backoffMs } from '../../runtime/backoff.ts'
import { SECOND } from '../../runtime/clock.ts'
import { type Logger, messageOf } from '../../runtime/logger.ts'
import type { CommitOptions, Draft, ObjectLog, ObjectView } from '../object-view.ts'
import type { Queue } from '../queue.ts'
import { encodeTask, messageFor } from '../tasks.ts'
import { appendEntry, type Entry, type LogDeps } from './entries.ts'
import { Replica } from './replica.ts'
import { Layer } from './table.ts'

const MAX_ATTEMPTS = 25
const CONFLICT_BACKOFF = { firstMs: 2, maxMs: 200 }
const MAX_EDITS_PER_ENTRY = 64
/** Writes by other processes are only seen by reading. */
const POLL_MS = SECOND

export type WorkspaceLog = ObjectLog & { entriesFrom(position: number): Promise<Entry[]> }

type Edit = CommitOptions & { run(draft: Draft): unknown; resolve(result: unknown): void; reject(error: unknown): void }

/** Each edit sees those before it, and one that throws takes back only its own writes. */
function runEdits(view: ObjectView, edits: Edit[]): { batch: Layer; answers: (() => void)[]; quiet: boolean } {
  const batch = new Layer(view)
  let quiet = true
  const answers = edits.map((edit) => {
    const draft = new Layer(batch, edit.author)
    try {
      const result = edit.run(draft)
      for (const change of edit.dryRun ? [] : draft.changes) {
        batch.apply(change)
        quiet &&= edit.quiet === true
      }
      return () => edit.resolve(result)
    } catch (error) {
      return () => edit.reject(error)
    }
  })
  return { batch, answers, quiet }
}

export function openLog(deps: LogDeps & { reconcileQueue: Queue; logger: Logger }): WorkspaceLog {
  const { workspace, clock, random, reconcileQueue, logger } = deps
  const replica = new Replica(deps)
  const waiting: Edit[] = []
  let writing = false

  /** The entry is in the due index, so a lost message only delays its follow-up until the next sweep. */
  const announce = (): Promise<void> =>
    reconcileQueue
      .send([messageFor(encodeTask({ kind: 'follow', workspace }))])
      .catch((error) => logger.warn({ workspace, error: messageOf(error) }, 'could not queue a log entry'))

  async function commitTogether(edits: Edit[]): Promise<void> {
    for (let attempt = 1; attempt <= MAX_ATTEMPTS; attempt++) {
      const readAt = clock.now()
      const { batch, answers, quiet } = runEdits(await replica.catchUp(), edits)
      const entry = batch.changes.length ? await appendEntry(deps, batch.changes, readAt) : undefined
      if (entry) replica.advance(entry)
      if (entry || !batch.changes.length) {
        // The next entry need not wait for the queue, but the answers do: a function may be frozen once it has answered.
        void (quiet ? Promise.resolve() : announce()).then(() => {
          for (const answer of answers) answer()
        })
        return
      }
      await clock.sleep(backoffMs(CONFLICT_BACKOFF, attempt, random))
    }
    throw new StatusError(429, 'TooManyRequests', 'too many concurrent writes to this workspace', {
      retryAfterSeconds: 1,
    })
  }

  async function drain(): Promise<void> {
    writing = true
    while (waiting.length) {
      const edits = waiting.splice(0, MAX_EDITS_PER_ENTRY)
      await commitTogether(edits).catch((error) => {
        for (const edit of edits) edit.reject(error)
      })
    }
    writing = false
  }

  return {
    read: () => replica.catchUp(),
    entriesFrom: (position) => replica.entriesFrom(position),
    changesAfter: (position) => replica.changesAfter(position),

    commit: <T>(options: CommitOptions, run: (draft: Draft) => T) =>
      new Promise<T>((resolve, reject) => {
        waiting.push({ ...options, run, resolve, reject })
        if (!writing) void drain()
      }),

    async waitAfter(position, signal) {
      if (replica.position > position || signal.aborted) return
      const woken = new AbortController()
      const wakeUp = (): void => woken.abort()
      const stopListening = replica.onAdvance(wakeUp)
      signal.addEventListener('abort', wakeUp)
      await clock.sleep(POLL_MS, woken.signal)
      signal.removeEventListener('abort', wakeUp)
      stopListening()
    },
  }
}
