import { joinApiVersion, type KubeObject, type ObjectRef } from '../kube/object.ts'
import type { FieldRequirement } from '../kube/query-selectors.ts'
import { EVENTS } from './events.ts'
import type { Catalog, Kind } from './kind.ts'

/**
 * An Event is stored once, about an object's stored kind, but kubectl selects by the kind that it describes. So a
 * selector that names a facade, such as MemberCluster, gets the Events of the kind behind it, addressed to the facade.
 * The same goes for another version of one of hubless's own kinds.
 */
export function withSelectedSubject(events: Kind, { kinds }: Catalog, fields: FieldRequirement[]): Kind {
  if (events.collection !== EVENTS) return events
  const selected = (name: string): string | undefined =>
    fields.find(({ field, equal }) => equal && field === `involvedObject.${name}`)?.value
  const [kind, apiVersion] = [selected('kind'), selected('apiVersion')]
  const served = kinds.find(
    (each) =>
      each.fields &&
      !each.facade?.storedWithoutNamespace &&
      each.kind === kind &&
      (!apiVersion || joinApiVersion(each) === apiVersion),
  )
  if (!served) return events
  const stored = kinds.filter((each) => each.collection === served.collection && !each.facade)

  const present = (event: KubeObject): KubeObject => {
    const subject = event.involvedObject as ObjectRef | undefined
    if (!stored.some((each) => subject?.kind === each.kind && subject.apiVersion === joinApiVersion(each))) return event
    return { ...event, involvedObject: { ...subject, kind, apiVersion: joinApiVersion(served) } }
  }
  return { ...events, facade: { present, store: (event) => event } }
}
