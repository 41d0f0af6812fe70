// Some members' parts in a placement, without reading the reports of all the others.
import { notFound } from '../kube/errors.ts'
import { getMember } from '../members/member.ts'
import { mapParallel } from '../runtime/parallel.ts'
import { ifMissing } from '../state/blobs.ts'
import type { MatrixCell, ProgressFilter, ProgressQuery, ProgressReply, ProgressRow } from '../wire/fleet.ts'
import type { Workspace } from '../workspace.ts'
import { readActivity } from './activity.ts'
import { readDecision } from './decision.ts'
import { findPlacement } from './dialect.ts'
import { readPast } from './due.ts'
import { progressOfMember } from './overview.ts'
import type { Entry } from './plan.ts'
import { type PresentState, readPresentState } from './present-state.ts'
import { readReports, readReportsOf, type StoredReport } from './reports.ts'
import { summaryOf } from './summary.ts'
import { currentReport, delayOf, progressOf, replicasOn, type Tally } from './tally.ts'
import { listWorks } from './works.ts'

const ROWS_PER_PAGE = 50
const PAGE_CHARACTERS = 1024 * 1024

type Layout = Pick<PresentState, 'plans' | 'states' | 'current'>

/** As of every write so far. Only a placement on which the hub has work in hand is scheduled again for that. */
async function readLayout(ws: Workspace, name: string): Promise<Layout | undefined> {
  // The name becomes part of a key only once it is known to be a placement's.
  const defined = findPlacement(ws.dialects, await ws.log.read(), name)
  if (!defined) return undefined
  const shards = (await readDecision(ws, name))?.shards.length
  const [activity] = await readActivity(ws, [name], shards)
  const { decision, plans, states } = await readPast(ws, name)
  if (!activity?.busy && !activity?.error && decision?.placementUid === defined.placement.uid)
    return { plans, states, current: !summaryOf(decision, states).settling }
  const present = await readPresentState(ws, name)
  return present && { ...present, current: false }
}

const has = (what: 'drifted' | 'suspended', entry: Entry, report: StoredReport | undefined): boolean =>
  progressOf(entry, report) !== 'Unknown' && Boolean(currentReport(entry, report)?.counts[what])

function fitsFilter(only: ProgressFilter | undefined, entry: Entry, report: StoredReport | undefined): boolean {
  if (only === 'Drifted' || only === 'Suspended')
    return has(only === 'Drifted' ? 'drifted' : 'suspended', entry, report)
  return only ? progressOf(entry, report) === only : progressOf(entry, report) !== 'Removed'
}

const countIn = ({ counts, asides }: Tally, only: ProgressFilter): number =>
  ({
    Failed: counts.failed,
    Unknown: counts.unknown,
    Pending: counts.pending,
    Applied: counts.applied - counts.ready,
    Ready: counts.ready,
    Removing: counts.removing,
    Drifted: asides.drifted ?? 0,
    Suspended: asides.suspended ?? 0,
  })[only]

function rowOf(entry: Entry, report: StoredReport | undefined): ProgressRow {
  const { observed, ...row } = progressOfMember(entry, report)
  return { ...row, replicas: replicasOn(entry, report) }
}

/** A page of the members that fit the query. A shard that counts none of them is not read. */
export async function readProgress(ws: Workspace, name: string, query: ProgressQuery): Promise<ProgressReply> {
  const { only, member, after = '0:0' } = query
  const layout = await readLayout(ws, name)
  if (!layout) throw notFound('placements', name)
  const [firstShard = 0, firstEntry = 0] = after.split(':').map(Number)
  const items: ProgressRow[] = []
  let characters = 0

  for (const [shard, { entries }] of layout.plans.entries()) {
    const tally = layout.current ? layout.states[shard]?.tally : undefined
    const isNamed = (entry: Entry): boolean => member === undefined || entry.name === member
    if (shard < firstShard || !entries.some(isNamed) || (only && tally && !countIn(tally, only))) continue
    const reports = await readReports(ws, name, shard)
    for (const [at, entry] of entries.entries()) {
      const report = reports.get(entry.uid)
      if (!fitsFilter(only, entry, report) || !isNamed(entry) || (shard === firstShard && at < firstEntry)) continue
      if (items.length === ROWS_PER_PAGE || characters > PAGE_CHARACTERS) return { items, next: `${shard}:${at}` }
      items.push(rowOf(entry, report))
      characters += JSON.stringify(items.at(-1)).length
    }
  }
  return { items }
}

/** Nothing for a placement that does not exist. One that has lost a stored part is `Unknown` wherever it has a work. */
export function readCells(ws: Workspace, placement: string, members: ReadonlySet<string>): Promise<MatrixCell[]> {
  async function unknownCells({ message }: Error): Promise<MatrixCell[]> {
    const cells = await mapParallel([...members], async (member): Promise<MatrixCell[]> => {
      const hasWork = (await placementsOn(ws, [member])).includes(placement)
      return hasWork ? [{ placement, member, progress: 'Unknown', message, drifted: false }] : []
    })
    return cells.flat()
  }
  return plannedCells(ws, placement, members).catch(ifMissing(unknownCells))
}

async function plannedCells(ws: Workspace, placement: string, members: ReadonlySet<string>): Promise<MatrixCell[]> {
  const { plans = [] } = (await readLayout(ws, placement)) ?? {}
  const places = plans.flatMap(({ entries }, shard) =>
    entries.filter(({ name }) => members.has(name)).map((entry) => ({ entry, shard, uid: entry.uid })),
  )
  const reports = await readReportsOf(ws, placement, places)
  return places.flatMap(({ entry }) => {
    const report = reports.get(entry.uid)
    const [progress, message] = [progressOf(entry, report), delayOf(entry, report)]
    return progress === 'Removed'
      ? []
      : { placement, member: entry.name, progress, message, drifted: has('drifted', entry, report) }
  })
}

/** The placements of which any of the members holds a work, in order. */
export async function placementsOn(ws: Workspace, members: string[]): Promise<string[]> {
  const view = await ws.log.read()
  const works = await mapParallel(
    members.flatMap((name) => getMember(view, name) ?? []),
    ({ metadata: { uid } }) => listWorks(ws, { workspace: ws.workspace, uid }),
  )
  return [...new Set(works.flat().map(({ sk }) => sk))].sort()
}
