import { badRequest, notFound } from '../kube/errors.ts'
import { timestamp } from '../kube/object.ts'
import { mapParallel } from '../runtime/parallel.ts'
import { ifMissing } from '../state/blobs.ts'
import type { MemberProgress, PlacementDetail, PlacementOverview } from '../wire/admin.ts'
import type { Workspace } from '../workspace.ts'
import { readActivity } from './activity.ts'
import { type Defined, findPlacement } from './dialect.ts'
import type { Entry } from './plan.ts'
import { readPresentState } from './present-state.ts'
import { readReports, type StoredReport } from './reports.ts'
import { readSummary, summaryOfDamaged } from './status.ts'
import type { Summary } from './summary.ts'
import { currentReport, delayOf, progressOf } from './tally.ts'
import { appliedVerdict, rolloutStanding, scheduledVerdict } from './verdicts.ts'

/** A page of members ends once its reports have this much text. */
const PAGE_CHARACTERS = 2 * 1024 * 1024

function overviewOf({ source, placement, object }: Defined, summary: Summary): PlacementOverview {
  return {
    id: placement.name,
    kind: object.kind,
    name: object.metadata.name,
    parts: source.parts?.(object),
    revision: summary.revision,
    objects: summary.objectCount,
    counts: summary.counts,
    scheduled: scheduledVerdict(summary),
    applied: appliedVerdict(summary),
    rollout: rolloutStanding(summary),
    drifted: summary.asides.drifted,
    suspended: summary.asides.suspended,
  }
}

export async function readOverviews(ws: Workspace, placements: Defined[]): Promise<PlacementOverview[]> {
  const activities = await readActivity(
    ws,
    placements.map(({ placement }) => placement.name),
  )
  const overviews = await mapParallel([...placements.entries()], async ([at, defined]) => {
    const { name } = defined.placement
    const isQuiet = !activities[at]?.busy && !activities[at]?.error
    const reading = isQuiet ? readSummary(ws, name) : readPresentState(ws, name).then((present) => present?.summary)
    const summary = await reading.catch(ifMissing((error) => summaryOfDamaged(ws, defined, error)))
    return summary ? [overviewOf(defined, summary)] : []
  })
  return overviews.flat()
}

export function progressOfMember(entry: Entry, lastReport: StoredReport | undefined): MemberProgress {
  const report = currentReport(entry, lastReport)
  return {
    member: entry.name,
    progress: progressOf(entry, lastReport),
    message: delayOf(entry, lastReport),
    revision: entry.release,
    stage: entry.stage,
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
  const present = await readPresentState(ws, name)
  if (!present) throw notFound('placements', name)
  const { defined, summary, plans, current } = present

  const [shard = 0, start = 0] = after.split(':').map(Number)
  const reports = await readReports(ws, name, shard)
  const entries = plans[shard]?.entries.filter(({ state }) => state !== 'gone') ?? []
  const items: MemberProgress[] = []
  let characters = 0
  for (const entry of entries.slice(start)) {
    if (characters > PAGE_CHARACTERS) break
    items.push(progressOfMember(entry, reports.get(entry.uid)))
    characters += JSON.stringify(items.at(-1)).length
  }

  const end = start + items.length
  const nextShard = shard + 1 < plans.length ? `${shard + 1}:0` : undefined
  return { ...overviewOf(defined, summary), current, items, next: end < entries.length ? `${shard}:${end}` : nextShard }
}
