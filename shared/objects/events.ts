import { hash } from 'node:crypto'
import { type KubeObject, refOf, timestamp } from '../kube/object.ts'
import { type Clock, DAY } from '../runtime/clock.ts'
import type { Random } from '../runtime/random.ts'
import type { Draft } from '../state/object-view.ts'

export const EVENTS = 'events'
const KEEP_EVENTS_MS = DAY
const SOURCE = 'hubless'

export type Notice = { about: KubeObject; type: 'Normal' | 'Warning'; reason: string; message: string }

export type KubeEvent = KubeObject & Omit<Notice, 'about'> & { lastTimestamp?: string; source?: { component?: string } }

export const isOurEvent = (event: KubeObject): event is KubeEvent => (event as KubeEvent).source?.component === SOURCE

/** The Event's name comes from what it says, so a pass that runs twice records it once. */
export function recordEvent(
  draft: Draft,
  { about, type, reason, message }: Notice,
  deps: { clock: Clock; random: Random },
): void {
  const { uid, namespace = 'default' } = about.metadata
  const name = `${about.metadata.name.slice(0, 200)}.${hash('sha256', [uid, reason, message].join('\n')).slice(0, 16)}`
  if (draft.get(EVENTS, namespace, name)) return
  const now = timestamp(deps.clock.now())
  draft.put(EVENTS, {
    apiVersion: 'v1',
    kind: 'Event',
    metadata: { name, namespace, uid: deps.random.uuid(), creationTimestamp: now },
    involvedObject: { ...refOf(about), uid },
    ...{ type, reason, message, count: 1, firstTimestamp: now, lastTimestamp: now, source: { component: SOURCE } },
  })
}

export function removeOldEvents(draft: Draft, now: number): void {
  for (const event of draft.list(EVENTS)) {
    const { lastTimestamp = event.metadata.creationTimestamp } = event as KubeEvent
    if (Date.parse(lastTimestamp ?? '') + KEEP_EVENTS_MS < now) draft.remove(EVENTS, event)
  }
}
