import type { KubeObject } from '../kube/object.ts'
import { mapParallel } from '../runtime/parallel.ts'
import { ifMissing } from '../state/blobs.ts'
import type { Workspace } from '../workspace.ts'
import { type Activity, readActivity } from './activity.ts'
import { findPlacement, type PlacementSource, placementName } from './dialect.ts'
import { type PresentState, readStateForStatus } from './present-state.ts'
import { readReports } from './reports.ts'
import { selectedRefOf } from './select.ts'
import { summaryOfDamaged } from './status.ts'
import { STORED_LIST_LENGTH, type Summary, withFailures } from './summary.ts'
import { addTallies, emptyTally, tallyOf } from './tally.ts'

export const MAX_LISTED_FAILURES = 1000
const MAX_LISTED_DIFFERENCES = 200

async function withWholeLists(
  ws: Workspace,
  { defined, summary, plans, states, revision }: PresentState,
): Promise<Summary> {
  const hasRows = !defined.source.omitsMemberRows
  const shards = await mapParallel([...plans.entries()], async ([shard, { entries }]) => {
    if (!hasRows && !states[shard]?.tally?.failures.length && !states[shard]?.tally?.asides?.drifted)
      return emptyTally()
    return tallyOf(entries, await readReports(ws, defined.placement.name, shard), MAX_LISTED_FAILURES)
  })
  const { members, readyReplicas, ...tally } = addTallies(shards, Infinity)
  const failures = tally.failures.slice(0, MAX_LISTED_FAILURES)
  const rows = {
    members: withFailures(members, failures),
    workloads: summary.workloads.map((each) => ({ ...each, ready: readyReplicas[each.workload] ?? 0 })),
  }
  return {
    ...summary,
    objects: revision?.objects.map(selectedRefOf) ?? summary.objects,
    targets: plans.flatMap(({ entries }) => entries.flatMap(({ state, name }) => (state === 'present' ? [name] : []))),
    failures,
    differences: tally.differences.slice(0, MAX_LISTED_DIFFERENCES),
    ...(hasRows && rows),
  }
}

/** Replaces a stored status that is cut short, or may be behind, with the whole and present one. */
export async function withWholeStatus(
  ws: Workspace,
  source: PlacementSource,
  objects: KubeObject[],
): Promise<KubeObject[]> {
  const names = objects.map((object) => placementName(source.collection, object))
  const activities = await readActivity(ws, names)
  const view = await ws.log.read()

  return mapParallel([...objects.entries()], async ([at, object]) => {
    const { namespace = '', name, uid, generation, resourceVersion } = object.metadata
    const isNewest = view.get(source.collection, namespace, name)?.metadata.resourceVersion === resourceVersion
    const isQuiet = isNewest && !activities[at]?.busy && !activities[at]?.error
    if (isQuiet && source.longestList(object) < STORED_LIST_LENGTH) return object

    const defined = findPlacement(ws.dialects, view, names[at] as string)
    if (!defined) return object
    // A watch also replays earlier generations, of which the present says nothing.
    const isOfObject = (summary: Summary): boolean => summary.placementUid === uid && summary.generation === generation
    const summary = await readStateForStatus(ws, defined, activities[at] as Activity)
      .then((present) => (present && isOfObject(present.summary) ? withWholeLists(ws, present) : undefined))
      .catch(ifMissing((error) => summaryOfDamaged(ws, defined, error)))
    return summary && isOfObject(summary)
      ? { ...object, status: source.status(object, summary, ws.clock.now()) }
      : object
  })
}
