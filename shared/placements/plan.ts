import type { Standing } from '../members/member-standing.ts'
import type { MemberState } from '../scheduler/state.ts'

export const SHARD_MEMBERS = 256

/** What the scheduler remembers of a member. */
export type PickState = Omit<MemberState, 'uid' | 'name'>
export const PLAIN_PICK: PickState = { cause: 'fits' }

/** One member's part in a placement. */
export type Entry = {
  uid: string
  name: string
  /** The kube-system UID. A rebuilt cluster gets a new number, so that the old one's reports stop counting. */
  cluster: string
  /** The decision that last changed what this member must do. */
  number: number
  /** `removed` deletes the objects from the member. `gone` only forgets the work, and leaves the member as it is. */
  state: 'present' | 'removed' | 'gone'
  /** For `present`: the address of the `WorkContent`. */
  content?: string
  /** Why the member's reports cannot be trusted now. */
  down?: string
  /** For `present`, unless it is the `PLAIN_PICK`. */
  pick?: PickState
  /** Reports with lower numbers are from before an outage or a removal, and say nothing of what runs now. */
  since?: number
}

/** One shard's entries. It is stored as a blob, so a shard that a decision leaves alone costs nothing. */
export type Plan = { placementUid: string; entries: Entry[] }

export type Target = { content: string; pick?: PickState }

export type Intent = {
  placementUid: string
  number: number
  /** The fleet, by UID. */
  standings: ReadonlyMap<string, Standing>
  /** Who must hold the placement, in order of name. Without it the placement is frozen: each member keeps what it has. */
  targets: ReadonlyMap<string, Target> | undefined
  /** The scheduler acts on reports, so a member that is back from an outage gets a new number, and reports afresh. */
  distrustsOldReports: boolean
  /** Per member, the number of the removal that it has confirmed, or of the `gone` that has been written. */
  finished: ReadonlyMap<string, number>
}

export const isBackFromOutage = (entry: Entry, { cluster, down }: Standing): boolean =>
  entry.cluster !== cluster || (entry.down !== undefined && down === undefined)

function advance(entry: Entry, samePlacement: boolean, intent: Intent): Entry | undefined {
  const { number, standings, targets, finished } = intent
  const { uid, name } = entry
  const isFinished = finished.get(uid) === entry.number
  const gone: Entry = { uid, name, cluster: entry.cluster, number, state: 'gone' }
  const standing = standings.get(uid)
  const becomes = (state: Entry['state'], { content, pick }: Partial<Target> = {}): Entry => {
    const { cluster, down } = standing as Standing
    const continues = samePlacement && entry.state === state && entry.cluster === cluster
    const startsOver =
      state === 'present' && intent.distrustsOldReports && (!continues || isBackFromOutage(entry, standing as Standing))
    const same = continues && entry.content === content && !startsOver
    const since = startsOver ? number : entry.since
    return { uid, name, cluster, number: same ? entry.number : number, state, content, down, pick, since }
  }

  const target = targets?.get(uid)
  if (target) return becomes('present', target)
  if (entry.state === 'gone') return isFinished ? undefined : entry
  // Leaving the fleet removes nothing.
  if (!standing) return gone
  if (entry.state === 'removed') return isFinished ? gone : becomes('removed')
  return targets && !standing.leaving ? becomes('removed') : becomes('present', entry)
}

/** A member stays in its shard for as long as it has an entry; newcomers fill the first shards with room. */
export function nextPlans(previous: readonly Plan[], intent: Intent): Plan[] {
  const { placementUid, number, standings, targets = [] } = intent
  const shards = previous.map((plan) =>
    plan.entries.flatMap((entry) => advance(entry, plan.placementUid === placementUid, intent) ?? []),
  )

  const planned = new Set(previous.flatMap(({ entries }) => entries.map(({ uid }) => uid)))
  let at = 0
  for (const [uid, { content, pick }] of targets) {
    if (planned.has(uid)) continue
    const { name, cluster, down } = standings.get(uid) as Standing
    while ((shards[at]?.length ?? 0) >= SHARD_MEMBERS) at++
    shards[at] ??= []
    shards[at]?.push({ uid, name, cluster, number, state: 'present', content, down, pick })
  }
  return shards.map((entries) => ({ placementUid, entries }))
}
