import type { KubeObject } from '../kube/object.ts'
import type { AccessRequest } from '../objects/caller.ts'
import type { Kind } from '../objects/kind.ts'
import type { Writer } from '../objects/writer.ts'
import type { Change, Collection, ObjectView } from '../state/object-view.ts'
import type { Placement, PlacementSpec } from './placement.ts'
import type { Summary } from './summary.ts'

/** A kind whose objects define placements. Its functions are pure. */
export type PlacementSource = {
  collection: Collection
  compile(object: KubeObject): PlacementSpec
  /** The object's `status`. The summary's lists are cut short for storing, and whole for a reader. */
  status(object: KubeObject, summary: Summary, now: number): unknown
  /** The length of the longest list in the stored status, which tells whether any was cut short. */
  longestList(object: KubeObject): number
}

/** An outside API that the hub serves. */
export type Dialect = {
  /** What a member's credential may do on the Kubernetes API. Nothing, unless a dialect has a view of its lease. */
  memberMay?(member: string, request: AccessRequest): boolean
  kinds: Kind[]
  sources: PlacementSource[]
  /** A write of the dialect's own that must follow this change. It may run twice, or late. */
  followUp?(change: Change): ((writer: Writer) => void) | undefined
}

export type Defined = { source: PlacementSource; object: KubeObject; placement: Placement }

export const placementName = (collection: Collection, { metadata: { namespace, name } }: KubeObject): string =>
  namespace ? `${collection}/${namespace}/${name}` : `${collection}/${name}`

export const sourceOf = (dialects: readonly Dialect[], collection: Collection): PlacementSource | undefined =>
  dialects.flatMap(({ sources }) => sources).find((source) => source.collection === collection)

const compiled = new WeakMap<KubeObject, Defined>()

function define(source: PlacementSource, object: KubeObject): Defined {
  let defined = compiled.get(object)
  if (!defined) {
    const { uid = '', generation = 0, deletionTimestamp } = object.metadata
    const identity = {
      name: placementName(source.collection, object),
      namespace: object.metadata.namespace,
      uid,
      generation,
      deleting: deletionTimestamp !== undefined,
    }
    defined = { source, object, placement: { ...source.compile(object), ...identity } }
    compiled.set(object, defined)
  }
  return defined
}

export function findPlacement(dialects: readonly Dialect[], view: ObjectView, name: string): Defined | undefined {
  const [collection = '', first = '', second] = name.split('/')
  const source = sourceOf(dialects, collection)
  const object = second === undefined ? view.get(collection, '', first) : view.get(collection, first, second)
  return source && object && placementName(collection, object) === name ? define(source, object) : undefined
}

export const listPlacements = (dialects: readonly Dialect[], view: ObjectView): Defined[] =>
  dialects.flatMap(({ sources }) =>
    sources.flatMap((source) => view.list(source.collection).map((object) => define(source, object))),
  )
