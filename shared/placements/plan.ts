export const SHARD_MEMBERS = 256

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
}

/** One shard's entries. It is stored as a blob, so a shard that a decision leaves alone costs nothing. */
export type Plan = { placementUid: string; entries: Entry[] }

/** A member of the fleet as a placement sees it. */
export type Candidate = Pick<Entry, 'uid' | 'name' | 'cluster' | 'down'> & {
  chosen: boolean
  /** It keeps what it has, and gets nothing new. */
  leaving: boolean
}

export type Intent = {
  placementUid: string
  number: number
  /** Every member of the fleet that is chosen, or has an entry. */
  candidates: ReadonlyMap<string, Candidate>
  /** What chosen members get. Without it the placement is frozen: each member keeps what it has. */
  content: string | undefined
  /** Per member, the number of the removal that it has confirmed, or of the `gone` that has been written. */
  finished: ReadonlyMap<string, number>
}

function advance(entry: Entry, samePlacement: boolean, intent: Intent): Entry | undefined {
  const { number, candidates, finished } = intent
  const { uid, name } = entry
  const isFinished = finished.get(uid) === entry.number
  const gone: Entry = { uid, name, cluster: entry.cluster, number, state: 'gone' }
  const candidate = candidates.get(uid)
  const content = candidate?.leaving ? undefined : intent.content
  const becomes = (state: Entry['state'], wanted?: string): Entry => {
    const { cluster, down } = candidate as Candidate
    const same = samePlacement && entry.state === state && entry.content === wanted && entry.cluster === cluster
    return { uid, name, cluster, number: same ? entry.number : number, state, content: wanted, down }
  }

  if (candidate?.chosen && content) return becomes('present', content)
  if (entry.state === 'gone') return isFinished ? undefined : entry
  // Leaving the fleet removes nothing.
  if (!candidate) return gone
  if (entry.state === 'removed') return isFinished ? gone : becomes('removed')
  return content ? becomes('removed') : becomes('present', entry.content)
}

/** A member stays in its shard for as long as it has an entry; newcomers fill the first shards with room. */
export function nextPlans(previous: readonly Plan[], intent: Intent): Plan[] {
  const { placementUid, number, candidates, content } = intent
  const shards = previous.map((plan) =>
    plan.entries.flatMap((entry) => advance(entry, plan.placementUid === placementUid, intent) ?? []),
  )

  const planned = new Set(previous.flatMap(({ entries }) => entries.map(({ uid }) => uid)))
  const newcomers = [...candidates.values()].filter(
    ({ uid, chosen, leaving }) => content && chosen && !leaving && !planned.has(uid),
  )
  let at = 0
  for (const { uid, name, cluster, down } of newcomers.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    while ((shards[at]?.length ?? 0) >= SHARD_MEMBERS) at++
    shards[at] ??= []
    shards[at]?.push({ uid, name, cluster, number, state: 'present', content, down })
  }
  return shards.map((entries) => ({ placementUid, entries }))
}
