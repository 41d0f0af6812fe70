import { isDeepStrictEqual } from 'node:util'
import type { KubeObject } from '../kube/object.ts'
import { MEMBERS, type Member } from '../members/member.ts'
import { DEFINITIONS, NAMESPACES } from '../objects/kind.ts'
import { whyRuledOut } from '../scheduler/filters.ts'
import { subjectOf } from '../state/log/table.ts'
import type { Change, ObjectView } from '../state/object-view.ts'
import { HUB_AUTHOR, type Workspace } from '../workspace.ts'
import { listPlacements, placementName, sourceOf } from './dialect.ts'
import type { Placement } from './placement.ts'
import { standingOf } from './propose.ts'
import { isCargo, picks } from './select.ts'

type Deps = Pick<Workspace, 'dialects' | 'catalogOf'>
type Concern = Pick<Change, 'collection' | 'before' | 'after'> & { author?: string }

const bothSides = ({ before, after }: Concern): KubeObject[] => [before, after].filter((side) => side !== undefined)

const schedulingView = (member: Member | undefined): unknown =>
  member && [standingOf(member), member.metadata.labels, member.spec.evacuate]

/** The names of the placements whose decision these changes may alter. */
export function affectedPlacements({ dialects, catalogOf }: Deps, view: ObjectView, changes: Concern[]): Set<string> {
  const affected = new Set<string>()
  const members: Member[] = []
  // Cluster-scoped objects; the Namespace stands for all that is in it.
  const selectable = new Set<KubeObject>()
  const definedGroups = new Set<string>()

  for (const change of changes) {
    const { collection, before, after, author } = change
    const subject = subjectOf(change)
    if (sourceOf(dialects, collection)) {
      if (author !== HUB_AUTHOR || !after) affected.add(placementName(collection, subject))
    } else if (collection === MEMBERS) {
      const matters = !isDeepStrictEqual(schedulingView(before as Member), schedulingView(after as Member))
      if (matters) members.push(...(bothSides(change) as Member[]))
    } else if (isCargo(catalogOf(view), collection, subject)) {
      const { namespace, name } = subject.metadata
      // A Namespace that is gone, or has other labels by now, is a change of its own.
      const holders = namespace ? [view.get(NAMESPACES, '', namespace)] : bothSides(change)
      for (const holder of holders) if (holder) selectable.add(holder)
      if (collection === DEFINITIONS) definedGroups.add(name.slice(name.indexOf('.') + 1))
    }
  }
  if (members.length + selectable.size === 0) return affected

  const objects = [...selectable]
  const concerns = ({ resources, policy }: Placement): boolean =>
    resources.some(
      (selector) => definedGroups.has(selector.group) || objects.some((object) => picks(selector, object)),
    ) || members.some((member) => whyRuledOut(member, policy) === undefined)
  for (const { placement } of listPlacements(dialects, view)) if (concerns(placement)) affected.add(placement.name)
  return affected
}
