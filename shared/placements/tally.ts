import { describeRef } from '../kube/object.ts'
import { isPicked, replicasOf, type Score } from '../scheduler/state.ts'
import type { ObjectNote } from '../wire/works.ts'
import { isReadyIn, replicasIn } from './observed.ts'
import type { Entry } from './plan.ts'
import type { StoredReport } from './reports.ts'

export type Progress = 'Pending' | 'Applied' | 'Ready' | 'Failed' | 'Unknown' | 'Removing' | 'Removed'

export type MemberNote = ObjectNote & { member: string }

/** `ready` members are also counted as `applied`; otherwise each target is counted once. */
export type Counts = {
  targets: number
  applied: number
  ready: number
  failed: number
  pending: number
  unknown: number
  removing: number
}

/** Of one divided workload, named by its `identityOf`. A member that cannot be heard has none `ready`. */
export type Replicas = { workload: string; desired: number; ready: number }

export type MemberRow = {
  name: string
  progress: Progress
  /** What keeps it from being Ready or Removed. */
  message?: string
  /** False while it only keeps its copy until that can go, and while it is `Removing`. */
  picked: boolean
  /** With a count of members: what it scored when it was picked. */
  score?: Score
  replicas?: Replicas[]
}

export type Tally = {
  counts: Counts
  targets: string[]
  members: MemberRow[]
  /** By divided workload. */
  readyReplicas: Record<string, number>
  failures: MemberNote[]
  /** Why members are Unknown, and what their removals wait for. */
  delays: { member: string; progress: Progress; message: string }[]
}

const NO_COUNTS: Counts = { targets: 0, applied: 0, ready: 0, failed: 0, pending: 0, unknown: 0, removing: 0 }

export const emptyTally = (counts: Partial<Counts> = {}): Tally => ({
  counts: { ...NO_COUNTS, ...counts },
  ...{ targets: [], members: [], readyReplicas: {}, failures: [], delays: [] },
})

/** A report is true only of the number that it names. */
export const currentReport = (entry: Entry, report: StoredReport | undefined): StoredReport | undefined =>
  report?.number === entry.number ? report : undefined

export function progressOf(entry: Entry, lastReport: StoredReport | undefined): Progress {
  const report = currentReport(entry, lastReport)
  if (entry.state !== 'present') return entry.state === 'gone' || report?.state === 'removed' ? 'Removed' : 'Removing'
  if (entry.down) return 'Unknown'
  if (report?.state === 'failed') return 'Failed'
  if (report?.state !== 'applied') return 'Pending'
  return isReadyIn(report) ? 'Ready' : 'Applied'
}

/** In one line, what keeps the member from being Ready or Removed. */
export function delayOf(entry: Entry, lastReport: StoredReport | undefined): string | undefined {
  const progress = progressOf(entry, lastReport)
  if (progress === 'Ready' || progress === 'Removed') return undefined
  if (progress === 'Unknown') return entry.down
  const notes = currentReport(entry, lastReport)?.notes()
  const note = notes?.failures[0] ?? notes?.waiting[0]
  return note ? `${describeRef(note)}: ${note.message}` : (entry.down ?? 'no report yet')
}

function replicasOn(entry: Entry, report: StoredReport | undefined): Replicas[] | undefined {
  const shares = entry.pick?.shares
  if (!shares) return undefined
  const counted = entry.down ? undefined : replicasIn(entry, report)
  return Object.entries(shares).map(([workload, share]) => ({
    workload,
    desired: replicasOf(share),
    ready: counted?.[workload]?.ready ?? 0,
  }))
}

const rowOf = (entry: Entry, report: StoredReport | undefined): MemberRow => ({
  name: entry.name,
  progress: progressOf(entry, report),
  message: delayOf(entry, report),
  picked: entry.state === 'present' && entry.down !== 'Leaving' && isPicked(entry.pick ?? {}),
  score: entry.pick?.score,
  replicas: replicasOn(entry, report),
})

function addReady({ readyReplicas }: Tally, workload: string, ready: number): void {
  readyReplicas[workload] = (readyReplicas[workload] ?? 0) + ready
}

export function tallyOf(entries: Entry[], reports: ReadonlyMap<string, StoredReport>, listLength: number): Tally {
  const tally = emptyTally()
  const { counts, targets, members, failures, delays } = tally
  for (const entry of entries) {
    const report = reports.get(entry.uid)
    const progress = progressOf(entry, report)
    if (entry.state === 'present') {
      counts.targets++
      if (targets.length < listLength) targets.push(entry.name)
    }
    if (members.length < listLength && progress !== 'Removed') members.push(rowOf(entry, report))
    for (const { workload, ready } of replicasOn(entry, report) ?? []) addReady(tally, workload, ready)
    if (progress === 'Ready') counts.ready++
    if (progress === 'Ready' || progress === 'Applied') counts.applied++
    if (progress === 'Failed') counts.failed++
    if (progress === 'Pending') counts.pending++
    if (progress === 'Unknown') counts.unknown++
    if (progress === 'Removing') counts.removing++

    if ((progress === 'Failed' || progress === 'Removing') && failures.length < listLength) {
      const notes = currentReport(entry, report)?.notes().failures ?? []
      failures.push(...notes.slice(0, listLength - failures.length).map((note) => ({ ...note, member: entry.name })))
    }
    if ((progress === 'Unknown' || progress === 'Removing') && delays.length < listLength) {
      delays.push({ member: entry.name, progress, message: delayOf(entry, report) ?? '' })
    }
  }
  return tally
}

export function addTallies(tallies: Tally[], listLength: number): Tally {
  const sum = emptyTally()
  for (const { counts, readyReplicas } of tallies) {
    for (const key of Object.keys(counts) as (keyof Counts)[]) sum.counts[key] += counts[key]
    for (const [workload, ready] of Object.entries(readyReplicas)) addReady(sum, workload, ready)
  }
  return {
    ...sum,
    members: tallies.flatMap(({ members }) => members).slice(0, listLength),
    targets: tallies.flatMap(({ targets }) => targets).slice(0, listLength),
    failures: tallies.flatMap(({ failures }) => failures).slice(0, listLength),
    delays: tallies.flatMap(({ delays }) => delays).slice(0, listLength),
  }
}
