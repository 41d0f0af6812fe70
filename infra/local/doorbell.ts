import { LRUCache } from 'lru-cache'
import type { Doorbell } from '../../shared/members/doorbell.ts'
import { type Clock, SECOND } from '../../shared/runtime/clock.ts'
import { DOORBELL_PATH, type Ring } from '../../shared/wire/heartbeat.ts'

const RINGS_KEPT_PER_MEMBER = 8
const RINGS_KEPT = 200_000
/** How long a ring that the lease has counted may take to come through the queue. */
const RING_DELAY_MS = SECOND

/** Holds the agents' long polls in this process. */
export function localDoorbell(clock: Clock): Doorbell {
  const recent = new LRUCache<string, Ring[]>({ maxSize: RINGS_KEPT, sizeCalculation: (rings) => rings.length })
  const waiting = new Map<string, Set<() => void>>()
  const ringsAfter = (uid: string, after: number): Ring[] =>
    recent.get(uid)?.filter(({ sequence }) => sequence > after) ?? []

  async function sleepUntilRung(uid: string, after: number, ms: number, signal: AbortSignal): Promise<void> {
    const done = new AbortController()
    const stop = (): void => done.abort(null)
    const onRing = (): void => (ringsAfter(uid, after).length ? stop() : undefined)
    const listeners = waiting.get(uid) ?? new Set()
    waiting.set(uid, listeners.add(onRing))
    signal.addEventListener('abort', stop)
    await clock.sleep(ms, done.signal)
    signal.removeEventListener('abort', stop)
    listeners.delete(onRing)
    if (!listeners.size) waiting.delete(uid)
  }

  return {
    addressFor: async () => ({ protocol: 'hub', url: DOORBELL_PATH }),

    async ring({ uid }, ring) {
      recent.set(uid, [...(recent.get(uid) ?? []), ring].slice(-RINGS_KEPT_PER_MEMBER))
      for (const listener of waiting.get(uid) ?? []) listener()
    },

    async wait({ uid }, { after, latest, waitMs }, signal) {
      const isBehind = latest > after
      if (!ringsAfter(uid, after).length && !signal.aborted) {
        await sleepUntilRung(uid, after, isBehind ? RING_DELAY_MS : waitMs, signal)
      }
      const rings = ringsAfter(uid, after)
      return rings.length || !isBehind ? rings : [{ sequence: latest }]
    },
  }
}
