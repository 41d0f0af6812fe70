import { hash } from 'node:crypto'
import { type KubeObject, refOf, timestamp } from '../kube/object.ts'
import { type Clock, DAY, HOUR, SECOND } from '../runtime/clock.ts'
import type { Random } from '../runtime/random.ts'
import type { Draft, ObjectView } from '../state/object-view.ts'
import { NAMESPACES } from './kind.ts'

export const EVENTS = 'events'
const KEEP_EVENTS_MS = DAY
const SOURCE = 'hubless'
const OCCASION = 'hubless.dev/occasion'
const MAX_MESSAGE_LENGTH = 1024
/** Of each type, so that routine news leaves room for warnings. */
export const NEW_EVENTS_PER_HOUR = 200
/** Past this count, an Event is written at most once in `REPEAT_EVERY_MS`. */
export const PROMPT_REPEATS = 10
const REPEAT_EVERY_MS = 30 * SECOND

export type Notice = { about: KubeObject; type: 'Normal' | 'Warning'; reason: string; message: string }

export type KubeEvent = KubeObject & Omit<Notice, 'about'> & { lastTimestamp?: string; source?: { component?: string } }

export const isOurEvent = (event: KubeObject): event is KubeEvent => (event as KubeEvent).source?.component === SOURCE

export type EventDeps = { clock: Clock; random: Random }

/** `occasion` is kept with the Event, for `lastAnnounced`. */
export type Announce = (notice: Notice & { occasion?: string }) => void

function placeOf({ metadata }: KubeObject, ...topic: string[]): [namespace: string, name: string] {
  const suffix = hash('sha256', [metadata.uid, ...topic].join('\n')).slice(0, 16)
  return [metadata.namespace ?? 'default', `${metadata.name.slice(0, 200).replace(/[.-]+$/, '')}.${suffix}`]
}

function newEvent([namespace, name]: [string, string], notice: Notice, { clock, random }: EventDeps): KubeEvent {
  const { about, type, reason, message } = notice
  const now = timestamp(clock.now())
  return {
    apiVersion: 'v1',
    kind: 'Event',
    metadata: { name, namespace, uid: random.uuid(), creationTimestamp: now },
    involvedObject: { ...refOf(about), uid: about.metadata.uid },
    ...{ type, reason, message, count: 1, firstTimestamp: now, lastTimestamp: now, source: { component: SOURCE } },
  }
}

/** For what only its Event records, so none is dropped. Its name comes from what it says: a repeated pass adds nothing. */
export function recordEvent(draft: Draft, notice: Notice, deps: EventDeps): void {
  const place = placeOf(notice.about, notice.reason, notice.message)
  if (!draft.get(EVENTS, ...place)) draft.put(EVENTS, newEvent(place, notice, deps))
}

/** `position` is 0 if there is no such Event. */
export function lastAnnounced(
  view: ObjectView,
  about: KubeObject,
  reason: string,
): { position: number; occasion?: string } {
  const metadata = view.get(EVENTS, ...placeOf(about, reason))?.metadata
  return { position: Number(metadata?.resourceVersion ?? 0), occasion: metadata?.annotations?.[OCCASION] }
}

/**
 * For changes that a status records too, so that an Event may be dropped. An object has one Event for each reason,
 * which counts its repeats.
 */
export function announcer(draft: Draft, deps: EventDeps): Announce {
  const now = deps.clock.now()
  const room: Partial<Record<Notice['type'], number>> = {}

  function takeRoom(type: Notice['type']): boolean {
    const since = timestamp(now - HOUR)
    const isRecent = (event: KubeObject): boolean =>
      isOurEvent(event) && event.type === type && String(event.firstTimestamp) > since
    room[type] = (room[type] ?? NEW_EVENTS_PER_HOUR - draft.list(EVENTS).filter(isRecent).length) - 1
    return room[type] >= 0
  }

  const write: Announce = ({ occasion, ...notice }) => {
    const place = placeOf(notice.about, notice.reason)
    const known = draft.get(EVENTS, ...place) as KubeEvent | undefined
    const count = Number(known?.count) || 0
    if (count >= PROMPT_REPEATS && Math.abs(now - Date.parse(known?.lastTimestamp ?? '')) < REPEAT_EVERY_MS) return
    const event = known ?? newEvent(place, notice, deps)
    draft.put(EVENTS, {
      ...event,
      metadata: { ...event.metadata, annotations: occasion === undefined ? undefined : { [OCCASION]: occasion } },
      ...{ message: notice.message.slice(0, MAX_MESSAGE_LENGTH), count: count + 1, lastTimestamp: timestamp(now) },
    })
  }

  return (notice) => {
    const { type } = notice
    if (draft.get(EVENTS, ...placeOf(notice.about, notice.reason)) || takeRoom(type)) return write(notice)
    const about = draft.get(NAMESPACES, '', 'default')
    const message = `more than ${NEW_EVENTS_PER_HOUR} new ${type} events in an hour, so some are left out; every status is complete`
    if (about) write({ about, type, reason: `${type}EventsDropped`, message })
  }
}

export function removeOldEvents(draft: Draft, now: number): void {
  for (const event of draft.list(EVENTS)) {
    const { lastTimestamp = event.metadata.creationTimestamp } = event as KubeEvent
    if (Date.parse(lastTimestamp ?? '') + KEEP_EVENTS_MS < now) draft.remove(EVENTS, event)
  }
}
