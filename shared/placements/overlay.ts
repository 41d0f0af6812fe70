import { identityOf, type KubeObject, type ObjectRef, refOf } from '../kube/object.ts'
import { mapParallel } from '../runtime/parallel.ts'
import type { Task } from '../state/tasks.ts'
import { readErrors } from '../state/wake-ups.ts'
import type { Workspace } from '../workspace.ts'
import { readDecision, readPlans } from './decision.ts'
import { type PlacementSource, placementName } from './dialect.ts'
import { readReports } from './reports.ts'
import { selectObjects, Unplaceable } from './select.ts'
import { readShardStates } from './shard-state.ts'
import { STORED_LIST_LENGTH, type Summary, summaryOf, undecidedSummary } from './summary.ts'
import { tallyOf } from './tally.ts'

export const MAX_LISTED_FAILURES = 1000

/** For each placement, why the hub's last pass over it failed, if it did. */
export async function readPassErrors(
  { store, workspace }: Workspace,
  names: string[],
  shards = 1,
): Promise<(string | undefined)[]> {
  const tasks = names.flatMap((placement): Task[] => [
    { kind: 'decide', workspace, placement },
    { kind: 'status', workspace, placement },
    ...Array.from({ length: shards }, (_, shard): Task => ({ kind: 'deliver', workspace, placement, shard })),
  ])
  const errors = await readErrors(store, tasks)
  const each = shards + 2
  return names.map((_, at) => errors.slice(at * each, (at + 1) * each).find((error) => error !== undefined))
}

async function selectedNow(
  ws: Workspace,
  source: PlacementSource,
  object: KubeObject,
): Promise<ObjectRef[] | undefined> {
  const view = await ws.log.read()
  try {
    const refs = selectObjects(view, ws.catalogOf(view), source.compile(object).resources).map(refOf)
    return refs.sort((a, b) => (identityOf(a) < identityOf(b) ? -1 : 1))
  } catch (error) {
    if (error instanceof Unplaceable) return undefined
    throw error
  }
}

async function wholeSummary(ws: Workspace, source: PlacementSource, object: KubeObject): Promise<Summary> {
  const name = placementName(source.collection, object)
  const [decision, states] = await Promise.all([readDecision(ws, name), readShardStates(ws, name)])
  const [error] = await readPassErrors(ws, [name], Math.max(1, decision?.shards.length ?? 0))
  if (!decision || decision.placementUid !== object.metadata.uid) return { ...undecidedSummary(object), error }

  const summary = summaryOf(decision, states)
  const plans = await readPlans(ws, decision)
  const failures = await mapParallel([...plans.entries()], async ([shard, { entries }]) =>
    states[shard]?.tally?.failures.length
      ? tallyOf(entries, await readReports(ws, name, shard), MAX_LISTED_FAILURES).failures
      : [],
  )
  const isCut = summary.objectCount > summary.objects.length
  return {
    ...summary,
    error,
    objects: (isCut && (await selectedNow(ws, source, object))) || summary.objects,
    targets: plans.flatMap(({ entries }) => entries.flatMap(({ state, name }) => (state === 'present' ? [name] : []))),
    failures: failures.flat().slice(0, MAX_LISTED_FAILURES),
  }
}

/** Completes the lists that the stored status cuts short, and shows an error that kept the hub from writing it. */
export async function withWholeStatus(
  ws: Workspace,
  source: PlacementSource,
  objects: KubeObject[],
): Promise<KubeObject[]> {
  const errors = await readPassErrors(
    ws,
    objects.map((object) => placementName(source.collection, object)),
  )
  return mapParallel([...objects.entries()], async ([at, object]) =>
    errors[at] === undefined && source.longestList(object) < STORED_LIST_LENGTH
      ? object
      : { ...object, status: source.status(object, await wholeSummary(ws, source, object), ws.clock.now()) },
  )
}
