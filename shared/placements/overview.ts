import { badRequest, notFound } from '../kube/errors.ts'
import { timestamp } from '../kube/object.ts'
import type { MemberProgress, PlacementDetail, PlacementOverview } from '../wire/admin.ts'
import type { Workspace } from '../workspace.ts'
import { readPast } from './decide.ts'
import { type Defined, findPlacement } from './dialect.ts'
import { readPassErrors } from './overlay.ts'
import type { Entry } from './plan.ts'
import { propose } from './propose.ts'
import { readReports, type StoredReport } from './reports.ts'
import { appliedVerdict, type Summary, scheduledVerdict, summaryOf, undecidedSummary } from './summary.ts'
import { currentReport, delayOf, progressOf } from './tally.ts'

/** A page of members ends once its reports have this much text. */
const PAGE_CHARACTERS = 2 * 1024 * 1024

export function overviewOf(
  { placement, object }: Defined,
  stored: Summary | undefined,
  error?: string,
): PlacementOverview {
  const summary = { ...(stored?.placementUid === placement.uid ? stored : undecidedSummary(object)), error }
  return {
    id: placement.name,
    kind: object.kind,
    name: object.metadata.name,
    revision: summary.revision,
    objects: summary.objectCount,
    counts: summary.counts,
    scheduled: scheduledVerdict(summary),
    applied: appliedVerdict(summary),
  }
}

function progressOfMember(entry: Entry, lastReport: StoredReport | undefined): MemberProgress {
  const report = currentReport(entry, lastReport)
  return {
    member: entry.name,
    progress: progressOf(entry, lastReport),
    message: delayOf(entry, lastReport),
    reportedAt: lastReport && timestamp(lastReport.reportedAt),
    counts: report?.counts,
    ...(report?.notes() ?? { failures: [], waiting: [], kept: [] }),
    observed: report?.observed() ?? [],
  }
}

/** The placement with a page of its members. `after` is `shard:count`. */
export async function readDetail(ws: Workspace, name: string, after = '0:0'): Promise<PlacementDetail> {
  if (!/^\d{1,6}:\d{1,6}$/.test(after)) throw badRequest('after: must be the `next` of the page before')
  // The name becomes part of a key only once it is known to be a placement's.
  if (!findPlacement(ws.dialects, await ws.log.read(), name)) throw notFound('placements', name)
  const past = await readPast(ws, name)
  const view = await ws.log.read()
  const defined = findPlacement(ws.dialects, view, name)
  if (!defined) throw notFound('placements', name)
  const current = !propose(ws, view, defined.placement, past).isNews

  const [shard = 0, start = 0] = after.split(':').map(Number)
  const [reports, [error]] = await Promise.all([
    readReports(ws, name, shard),
    readPassErrors(ws, [name], past.plans.length),
  ])
  const entries = past.plans[shard]?.entries.filter(({ state }) => state !== 'gone') ?? []
  const items: MemberProgress[] = []
  let characters = 0
  for (const entry of entries.slice(start)) {
    if (characters > PAGE_CHARACTERS) break
    items.push(progressOfMember(entry, reports.get(entry.uid)))
    characters += JSON.stringify(items.at(-1)).length
  }

  const end = start + items.length
  const nextShard = shard + 1 < past.plans.length ? `${shard + 1}:0` : undefined
  const overview = overviewOf(defined, past.decision && summaryOf(past.decision, past.states), error)
  return { ...overview, current, items, next: end < entries.length ? `${shard}:${end}` : nextShard }
}
