import { findUnrecordedLeases } from '../shared/members/unrecorded.ts'
import { mapParallel } from '../shared/runtime/parallel.ts'
import { handleOverdue } from '../shared/state/overdue.ts'
import { wakeIfIdle } from '../shared/state/wake-ups.ts'
import { type Ports, ROOT_WORKSPACE } from '../shared/workspace.ts'

/** Safe to repeat or to miss. Its parts do not depend on each other, so one failing stops none of the rest. */
export const sweepFunction = (ports: Omit<Ports, 'doorbell'>) => async (): Promise<void> => {
  const workspace = ROOT_WORKSPACE
  const parts = [
    () => handleOverdue(ports),
    () => findUnrecordedLeases(ports, workspace),
    () => wakeIfIdle(ports, { kind: 'housekeeping', workspace }),
    () => wakeIfIdle(ports, { kind: 'collect', workspace }),
  ]
  await mapParallel(parts, (part) => part())
}
