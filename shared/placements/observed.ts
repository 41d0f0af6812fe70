import { identityOf } from '../kube/object.ts'
import type { ObservedReplicas } from '../scheduler/inputs.ts'
import type { Entry } from './plan.ts'
import type { StoredReport } from './reports.ts'

/** What the scheduler needs of one member's last report. */
export type Sighting = { uid: string; number: number; ready: boolean; workloads?: Record<string, ObservedReplicas> }

export const isReadyIn = ({ state, counts }: StoredReport): boolean =>
  state === 'applied' && counts.ready === counts.objects

export const isTrusted = ({ since = 0 }: Entry, { number }: { number: number }): boolean => number >= since

/** By divided workload, also from a report on an earlier work: pods go on running while a change is on its way. */
export function replicasIn(entry: Entry, report: StoredReport | undefined): Sighting['workloads'] {
  if (!entry.pick?.shares || !report || !isTrusted(entry, report)) return undefined
  return Object.fromEntries(
    report.observed().flatMap((each) => (each.replicas ? [[identityOf(each), each.replicas]] : [])),
  )
}

export const sightingsOf = (entries: Entry[], reports: ReadonlyMap<string, StoredReport>): Sighting[] =>
  entries.flatMap((entry) => {
    const report = entry.state === 'present' && reports.get(entry.uid)
    if (!report) return []
    return [{ uid: entry.uid, number: report.number, ready: isReadyIn(report), workloads: replicasIn(entry, report) }]
  })
