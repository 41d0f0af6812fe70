import { joinApiVersion, type KubeObject, type ObjectRef } from '../kube/object.ts'
import type { FieldRequirement } from '../kube/query-selectors.ts'
import { EVENTS } from './events.ts'
import type { Catalog, Kind } from './kind.ts'

/**
 * An Event is stored once, about an object's stored kind, but kubectl selects by the kind that it describes. So a
 * selector that names a facade, such as MemberCluster, gets the Events of the kind behind it, addressed to the facade.
 */
export function withSelectedSubject(events: Kind, { kinds }: Catalog, fields: FieldRequirement[]): Kind {
  if (events.collection !== EVENTS) return events
  const selected = (name: string): string | undefined =>
    fields.find(({ field, equal }) => equal && field === `involvedObject.${name}`)?.value
  const [kind, apiVersion] = [selected('kind'), selected('apiVersion')]
  const facade = kinds.find(
    (each) =>
      each.facade && !each.namespaced && each.kind === kind && (!apiVersion || joinApiVersion(each) === apiVersion),
  )
  const stored = facade && kinds.find((each) => each.collection === facade.collection && !each.facade)
  if (!facade || !stored) return events

  const present = (event: KubeObject): KubeObject => {
    const subject = event.involvedObject as ObjectRef | undefined
    if (subject?.kind !== stored.kind || subject.apiVersion !== joinApiVersion(stored)) return event
    return { ...event, involvedObject: { ...subject, kind, apiVersion: joinApiVersion(facade) } }
  }
  return { ...events, facade: { present, store: (served) => served } }
}
