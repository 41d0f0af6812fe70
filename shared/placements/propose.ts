import { type KubeObject, refOf } from '../kube/object.ts'
import { getMember, healthOf, isInFleet, isLeaving, listMembers, type Member } from '../members/member.ts'
import { digest } from '../runtime/digest.ts'
import { whyRuledOut } from '../scheduler/filters.ts'
import type { ObjectView } from '../state/object-view.ts'
import type { WorkContent } from '../wire/works.ts'
import type { Workspace } from '../workspace.ts'
import type { Decision } from './decision.ts'
import type { Placement } from './placement.ts'
import { type Candidate, nextPlans, type Plan } from './plan.ts'
import { cutRevision, type Revision } from './revision.ts'
import { selectObjects, Unplaceable } from './select.ts'
import { STORED_LIST_LENGTH } from './summary.ts'

const OBSERVED_KINDS = new Set(['Deployment', 'StatefulSet', 'DaemonSet'])
const MAX_OBSERVED_OBJECTS = 20

export type Past = { decision: Decision | undefined; plans: Plan[]; finished: ReadonlyMap<string, number> }

/** A decision that is not stored yet, with the blobs that it would newly refer to. */
export type Proposal = { decision: Decision; plans: Plan[]; revision?: Revision; texts: string[]; isNews: boolean }

type Deps = Pick<Workspace, 'catalogOf'> & { blobs: Pick<Workspace['blobs'], 'address'> }

/** All that a placement reads of a member, apart from whether its policy chooses it. */
export function standingOf(member: Member): Omit<Candidate, 'chosen'> | undefined {
  if (!isInFleet(member)) return undefined
  const { status, reason } = healthOf(member)
  const { uid, name } = member.metadata
  const leaving = isLeaving(member)
  const unhealthy = status === 'True' ? undefined : reason
  return {
    uid,
    name,
    cluster: member.status?.enrolment?.clusterUid ?? '',
    leaving,
    down: leaving ? 'Leaving' : unhealthy,
  }
}

function candidatesOf(view: ObjectView, wanted: Placement | undefined, plans: Plan[]): Map<string, Candidate> {
  const planned = new Set(plans.flatMap(({ entries }) => entries.map(({ uid }) => uid)))
  const candidates = new Map<string, Candidate>()
  for (const member of listMembers(view)) {
    const chosen = wanted !== undefined && whyRuledOut(member, wanted.policy) === undefined
    const standing = (chosen || planned.has(member.metadata.uid)) && standingOf(member)
    if (standing) candidates.set(standing.uid, { ...standing, chosen })
  }
  return candidates
}

function remarkOn(view: ObjectView, { policy: { names = [] } }: Placement): string | undefined {
  const absent = names.filter((name) => {
    const member = getMember(view, name)
    return !member || !isInFleet(member)
  })
  return absent.length ? `not in the fleet: ${absent.join(', ')}` : undefined
}

const contentOf = ({ root, objects }: Revision, { takeOver }: Placement): WorkContent => ({
  revision: root,
  takeOver,
  observe: objects
    .filter(({ apiVersion, kind }: KubeObject) => apiVersion === 'apps/v1' && OBSERVED_KINDS.has(kind))
    .slice(0, MAX_OBSERVED_OBJECTS)
    .map((object) => ({ ...refOf(object), part: 'status' })),
})

function cut(
  deps: Deps,
  view: ObjectView,
  placement: Placement | undefined,
): { revision?: Revision; problem?: string } {
  try {
    const live = placement && !placement.deleting
    return {
      revision: cutRevision(deps.blobs, live ? selectObjects(view, deps.catalogOf(view), placement.resources) : []),
    }
  } catch (error) {
    if (error instanceof Unplaceable) return { problem: error.message }
    throw error
  }
}

/** Works out what should follow `past`, from the view alone. `placement` is absent once nothing defines it. */
export function propose(deps: Deps, view: ObjectView, placement: Placement | undefined, past: Past): Proposal {
  const previous = past.decision
  const { revision, problem } = cut(deps, view, placement)
  const wanted = revision?.objects.length ? placement : undefined
  const contentText = revision && JSON.stringify(wanted ? contentOf(revision, wanted) : { revision: revision.root })
  const content = contentText && deps.blobs.address(contentText)

  const placementUid = placement?.uid ?? previous?.placementUid ?? ''
  // The position keeps numbers rising even where the last decision has expired.
  const number = Math.max((previous?.number ?? 0) + 1, view.position)
  const candidates = candidatesOf(view, wanted, past.plans)
  const plans = nextPlans(past.plans, { placementUid, number, candidates, content, finished: past.finished })
  const planTexts = plans.map((plan) => JSON.stringify(plan))
  const shards = plans.map(({ entries }, at) => {
    const targets = entries.filter(({ state }) => state === 'present')
    return {
      plan: deps.blobs.address(planTexts[at] as string),
      roster: digest(targets.map(({ uid, number, down }) => `${uid} ${number} ${down}`).join()),
      targets: targets.length,
      removing: entries.filter(({ state }) => state === 'removed').length,
      entries: entries.length,
    }
  })

  const decision: Decision = {
    number,
    placementUid,
    generation: placement?.generation ?? 0,
    deleting: placement?.deleting ?? true,
    problem,
    remark: wanted && remarkOn(view, wanted),
    revision: revision ? revision.root : previous?.revision,
    revisionIndex: previous ? previous.revisionIndex + (revision && revision.root !== previous.revision ? 1 : 0) : 0,
    content: revision ? content : previous?.content,
    objectCount: revision?.objects.length ?? previous?.objectCount ?? 0,
    firstObjects: revision?.objects.slice(0, STORED_LIST_LENGTH).map(refOf) ?? previous?.firstObjects ?? [],
    shards,
    finished: !placement && shards.every(({ entries }) => entries === 0),
  }
  const texts = planTexts.filter((_, at) => shards[at]?.plan !== previous?.shards[at]?.plan)
  if (contentText && content !== previous?.content) texts.push(contentText)
  const isNews = JSON.stringify({ ...decision, number: previous?.number }) !== JSON.stringify(previous)
  return { decision, plans, revision, texts, isNews }
}
