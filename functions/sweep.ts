import { pulseRecorder } from '../shared/members/downtime.ts'
import { findUnrecordedLeases } from '../shared/members/unrecorded.ts'
import { MINUTE } from '../shared/runtime/clock.ts'
import { mapParallel } from '../shared/runtime/parallel.ts'
import { handleOverdue } from '../shared/state/overdue.ts'
import { wakeIfIdle } from '../shared/state/wake-ups.ts'
import { type Ports, ROOT_WORKSPACE } from '../shared/workspace.ts'

/** Safe to repeat or to miss. Its parts do not depend on each other, so one failing stops none of the rest. */
export function sweepFunction(ports: Omit<Ports, 'doorbell'>, sweepMs = MINUTE): () => Promise<void> {
  const workspace = ROOT_WORKSPACE
  const parts = [
    pulseRecorder(ports, sweepMs),
    () => handleOverdue(ports),
    () => findUnrecordedLeases(ports, workspace),
    () => wakeIfIdle(ports, { kind: 'housekeeping', workspace }),
    () => wakeIfIdle(ports, { kind: 'collect', workspace }),
  ]
  return async () => void (await mapParallel(parts, (part) => part()))
}
