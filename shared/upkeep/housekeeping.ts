import { removeExpiredTokens } from '../auth/join-token.ts'
import { finishDeletions } from '../objects/delete.ts'
import { removeOldEvents } from '../objects/events.ts'
import { HOUR } from '../runtime/clock.ts'
import { trimLog } from '../state/log/entries.ts'
import { readCursor } from '../state/log/projections.ts'
import type { Outcome } from '../state/wake-ups.ts'
import { HUB_AUTHOR, type Workspace, writerFor } from '../workspace.ts'

export async function continueDeletions(ws: Workspace): Promise<Outcome> {
  return { unfinished: await ws.log.commit({ author: HUB_AUTHOR }, (draft) => finishDeletions(writerFor(ws, draft))) }
}

export async function keepHouse(ws: Workspace, deadline: number): Promise<Outcome> {
  const now = ws.clock.now()
  await ws.log.commit({ author: HUB_AUTHOR }, (draft) => {
    removeExpiredTokens(draft, now)
    removeOldEvents(draft, now)
  })
  return { unfinished: !(await trimLog(ws, await readCursor(ws), deadline)), timer: now + HOUR }
}
