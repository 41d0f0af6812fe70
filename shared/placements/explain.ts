import { notFound } from '../kube/errors.ts'
import { requireMember } from '../members/actions.ts'
import { listMembers } from '../members/member.ts'
import { mapParallel } from '../runtime/parallel.ts'
import { ifMissing } from '../state/blobs.ts'
import type { DrainProgress, MemberExplanation, PlacementExplanation } from '../wire/admin.ts'
import type { Workspace } from '../workspace.ts'
import { findPlacement } from './dialect.ts'
import { type PresentState, readPresentState } from './present-state.ts'
import { scheduledVerdict } from './verdicts.ts'
import { listWorks } from './works.ts'

const PLACEMENTS_EXPLAINED_IN_A_DRAIN = 20

function explainMember({ schedule, summary, plans }: PresentState, name: string): MemberExplanation {
  const explanation = schedule?.explain(name)
  if (explanation) return explanation
  if (schedule) return { name, picked: false, assigned: false, reason: 'not in the fleet', replicas: [] }
  const assigned = plans.some(({ entries }) => entries.some((each) => each.name === name && each.state === 'present'))
  return { name, picked: false, assigned, reason: scheduledVerdict(summary).message, replicas: [] }
}

/** Why the decision that is due is as it is, for those of the members that `choose` returns. */
export async function explainPlacement(
  ws: Workspace,
  name: string,
  choose: (members: string[]) => { items: string[]; next?: string },
): Promise<PlacementExplanation> {
  const view = await ws.log.read()
  // The name becomes part of a key only once it is known to be a placement's.
  const present = findPlacement(ws.dialects, view, name) && (await readPresentState(ws, name))
  if (!present) throw notFound('placements', name)
  const { source, object } = present.defined
  const { items, next } = choose(listMembers(view).map(({ metadata }) => metadata.name))
  return {
    id: name,
    scheduled: scheduledVerdict(present.summary),
    fit: present.schedule?.summary,
    items: items
      .map((member) => explainMember(present, member))
      .map((each) => ({ ...each, reason: source.explain?.(object, each, view, ws.clock.now()) ?? each.reason })),
    next,
  }
}

async function whyStillOn(ws: Workspace, placement: string, member: string): Promise<string> {
  const present = await readPresentState(ws, placement)
  const own = present && explainMember(present, member)
  if (!present || !own?.assigned) return 'waiting for the member to confirm the removal'
  return present.schedule ? `${own.reason} (${scheduledVerdict(present.summary).message})` : own.reason
}

/** What the member still holds, and why. */
export async function readDrainProgress(ws: Workspace, name: string): Promise<DrainProgress> {
  const { metadata, spec } = requireMember(await ws.log.read(), name)
  const works = await listWorks(ws, { workspace: ws.workspace, uid: metadata.uid })
  const first = await mapParallel(works.slice(0, PLACEMENTS_EXPLAINED_IN_A_DRAIN), async ({ sk: placement }) => ({
    placement,
    reason: await whyStillOn(ws, placement, name).catch(ifMissing(({ message }) => message)),
  }))
  return { draining: spec.draining === true, remaining: works.length, first }
}
