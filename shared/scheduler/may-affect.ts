import { type Cluster, entryOf, type Policy } from './inputs.ts'
import { NOT_NAMED, whyPassedOver, whyUnfit } from './rules.ts'

/** What a placement waits for, as its last schedule said. Where that is not at hand, true is the safe guess. */
export type Interest = {
  /** It has unfilled picks, or no pick at all, so its summary is on show. */
  isShort: boolean
  /** A pick is silent and not failed over yet, so the rest of the fleet's health decides on a hold. */
  hasSilentPicks: boolean
}

const hasSameStanding = (a: Cluster | undefined, b: Cluster | undefined): boolean =>
  a?.uid === b?.uid &&
  !a?.leaving === !b?.leaving &&
  a?.health?.healthy === b?.health?.healthy &&
  a?.health?.since === b?.health?.since

const restrictionsOf = ({ cordoned, draining, evacuating }: Cluster): string =>
  String([!cordoned, !draining, !evacuating])

/**
 * Whether one member's change can alter what `schedule` decides. `before` is absent when it joins, `after` when it is gone.
 * Reports and `nextCheckAt` are separate causes. Capacity is none: it is read only when replicas have to move anyway.
 */
export function mayAffect(
  policy: Policy,
  before: Cluster | undefined,
  after: Cluster | undefined,
  { isAssigned, isShort, hasSilentPicks, now }: Interest & { isAssigned: boolean; now: number },
): boolean {
  const changes = (read: (cluster: Cluster) => unknown): boolean => (before && read(before)) !== (after && read(after))
  const changesStanding = !hasSameStanding(before, after)
  if (hasSilentPicks && changesStanding) return true

  const verdictOf = (cluster: Cluster): string => whyPassedOver(cluster, policy, now) ?? 'fits'
  if (isAssigned) {
    if (changesStanding || changes(restrictionsOf)) return true
    // A sticky pick ignores its fit, but a member that is on its way out is taken back by it.
    const fitMatters = !policy.sticky || policy.division !== undefined
    if (fitMatters && changes((cluster) => !whyUnfit(cluster, policy, now))) return true
  }
  // Drained members count towards a budget's whole.
  if (policy.budget && changes((cluster) => (cluster.draining && !whyUnfit(cluster, policy, now)) || undefined)) {
    return true
  }
  if (isShort) {
    if (changes((cluster) => (verdictOf(cluster) === NOT_NAMED ? undefined : verdictOf(cluster)))) return true
    // Domains come from all members, whether they fit or not.
    return (policy.spread ?? []).some(({ topologyKey }) => changes(({ labels }) => entryOf(labels, topologyKey)))
  }
  const fits = (cluster: Cluster | undefined): boolean => cluster !== undefined && verdictOf(cluster) === 'fits'
  return policy.count === undefined && !isAssigned && fits(after) && !fits(before)
}
