import { LRUCache } from 'lru-cache'
import type { Doorbell } from '../../shared/members/doorbell.ts'
import { SECOND } from '../../shared/runtime/clock.ts'
import { DOORBELL_PATH, type DoorbellReply, LONGEST_WAIT_SECONDS, type Ring } from '../../shared/wire/heartbeat.ts'
import type { After } from './step-timers.ts'

const RINGS_KEPT_PER_MEMBER = 256
const RINGS_KEPT = 200_000
/** How long a ring that the lease has counted may take to come through the queue. */
const RING_DELAY_MS = SECOND
/** A poll whose client has gone is held to its end, so each member has only so many. */
export const POLLS_PER_MEMBER = 4
/** So many members may be fetching and reporting. Each makes room when it polls again, or after its turn. */
export const RUNG_AT_ONCE = 128
/** From so many waiting members on, their second connections cost more than a short wait for news. */
export const CROWD = 256
const TURN_MS = SECOND
const SHORTEST_GATHERING_MS = SECOND
const LONGEST_GATHERING_MS = 15 * SECOND

type Poll = { uid: string; after: number; gathers: boolean; answer(reply: DoorbellReply): void; timers: (() => void)[] }

/** The first rings, up to a gap. */
function unbroken(rings: Ring[], after: number): Ring[] {
  const gap = rings.findIndex(({ sequence }, at) => sequence > (rings[at - 1]?.sequence ?? after) + 1)
  return gap < 0 ? rings : rings.slice(0, gap)
}

/**
 * Holds the agents' long polls in this process, and so decides how much they ask of it. `behindMs` is for how long the
 * queues have had a backlog. Meanwhile a member that has just had news waits about as long for more, and then fetches
 * many works in one request; and a missing ring is taken to be late, since a gap makes an agent fetch everything.
 */
export function localDoorbell(later: After, behindMs: () => number): Doorbell {
  const recent = new LRUCache<string, Ring[]>({ maxSize: RINGS_KEPT, sizeCalculation: (rings) => rings.length })
  const byMember = new Map<string, Poll[]>()
  const line = new Set<Poll>()
  const turns = new Map<string, () => void>()
  const ringsAfter = (uid: string, after: number): Ring[] =>
    recent.get(uid)?.filter(({ sequence }) => sequence > after) ?? []

  function newsFor({ uid, after }: Poll): Ring[] {
    const rings = ringsAfter(uid, after)
    return behindMs() > 0 ? unbroken(rings, after) : rings
  }

  function end(poll: Poll, rings: Ring[] = []): void {
    const others = byMember.get(poll.uid)?.filter((each) => each !== poll) ?? []
    if (others.length) byMember.set(poll.uid, others)
    else byMember.delete(poll.uid)
    line.delete(poll)
    for (const cancel of poll.timers) cancel()
    // Also with no ring, since the heartbeat that follows may bring the news first.
    poll.answer(
      byMember.size + turns.size >= CROWD ? { rings, crowded: true, waitSeconds: LONGEST_WAIT_SECONDS } : { rings },
    )
  }

  function serveLine(): void {
    for (const poll of line) {
      if (turns.size >= RUNG_AT_ONCE) return
      const { uid } = poll
      const news = newsFor(poll)
      line.delete(poll)
      if (!news.length) continue
      turns.get(uid)?.()
      turns.set(
        uid,
        later(TURN_MS, () => endTurn(uid)),
      )
      end(poll, news)
    }
  }

  function endTurn(uid: string): void {
    turns.get(uid)?.()
    if (turns.delete(uid)) serveLine()
  }

  function offer(poll: Poll): void {
    if (poll.gathers || !recent.has(poll.uid)) return
    line.add(poll)
    serveLine()
  }

  /** True if the agent has heard any since its last poll. */
  function forgetHeard(uid: string, after: number): boolean {
    const [before = [], unheard] = [recent.get(uid), ringsAfter(uid, after)]
    if (unheard.length) recent.set(uid, unheard)
    else recent.delete(uid)
    return unheard.length < before.length
  }

  function gather(poll: Poll, ms: number): void {
    poll.gathers = true
    poll.timers.push(
      later(ms, () => {
        poll.gathers = false
        offer(poll)
      }),
    )
  }

  /** For rings that were lost, or rung before this process started. */
  function catchUp(poll: Poll, latest: number): void {
    const check = (): void => {
      if (behindMs() > 0) catchUp(poll, latest)
      else if (ringsAfter(poll.uid, poll.after).length) offer(poll)
      else end(poll, [{ sequence: latest }])
    }
    poll.timers.push(later(RING_DELAY_MS, check))
  }

  return {
    addressFor: async () => ({ protocol: 'hub', url: DOORBELL_PATH }),

    async ring({ uid }, ring) {
      const rings = [...(recent.get(uid) ?? []), ring].sort((a, b) => a.sequence - b.sequence)
      recent.set(uid, rings.slice(-RINGS_KEPT_PER_MEMBER))
      byMember.get(uid)?.forEach(offer)
    },

    wait: ({ uid }, { after, latest, waitMs }) =>
      new Promise((answer) => {
        const poll: Poll = { uid, after, answer, gathers: false, timers: [later(waitMs, () => end(poll))] }
        const polls = (byMember.get(uid) ?? []).concat(poll)
        byMember.set(uid, polls)
        for (const surplus of polls.slice(0, -POLLS_PER_MEMBER)) end(surplus)
        endTurn(uid)

        const gatherMs = forgetHeard(uid, after) ? Math.min(behindMs(), LONGEST_GATHERING_MS) : 0
        if (gatherMs >= SHORTEST_GATHERING_MS) gather(poll, gatherMs)
        if (latest > after) catchUp(poll, latest)
        offer(poll)
      }),
  }
}
