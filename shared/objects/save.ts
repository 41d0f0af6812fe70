import { listAt, withValueAt } from '../kube/dotted-path.ts'
import type { KubeObject } from '../kube/object.ts'
import type { Collection, Draft } from '../state/object-view.ts'
import { sameContent, sameJson } from './content.ts'
import { NAMESPACES } from './kind.ts'

export const finalizersOf = (collection: Collection, object: KubeObject): string[] => [
  ...(object.metadata.finalizers ?? []),
  ...(collection === NAMESPACES ? (listAt(object, 'spec.finalizers') as string[]) : []),
]

/** Being deleted, with nothing left to wait for. */
export const isFinalized = (collection: Collection, object: KubeObject): boolean =>
  object.metadata.deletionTimestamp !== undefined && finalizersOf(collection, object).length === 0

function withoutStamps({ metadata, ...object }: KubeObject): unknown {
  const managedFields = metadata.managedFields?.map((entry) => ({ ...entry, time: undefined }))
  return { ...object, metadata: { ...metadata, managedFields, resourceVersion: undefined } }
}

function withGeneration(next: KubeObject, previous: KubeObject): KubeObject {
  const { generation } = previous.metadata
  if (generation === undefined) return next
  const least = sameContent(next, previous) ? generation : generation + 1
  return withValueAt(next, 'metadata.generation', Math.max(least, next.metadata.generation ?? 0))
}

/**
 * Stores `next` as it is, with no admission, and raises its generation if its spec changed. It writes nothing if
 * nothing changed, and removes an object that is being deleted once its last finalizer is gone.
 */
export function saveObject(draft: Draft, collection: Collection, next: KubeObject): KubeObject {
  if (isFinalized(collection, next)) {
    draft.remove(collection, next)
    return next
  }
  const previous = draft.get(collection, next.metadata.namespace ?? '', next.metadata.name)
  if (!previous) return draft.put(collection, next)
  const counted = withGeneration(next, previous)
  return sameJson(withoutStamps(counted), withoutStamps(previous)) ? previous : draft.put(collection, counted)
}

export function withFinalizer(object: KubeObject, finalizer: string): KubeObject {
  const { finalizers = [] } = object.metadata
  return finalizers.includes(finalizer)
    ? object
    : withValueAt(object, 'metadata.finalizers', [...finalizers, finalizer])
}

export function removeFinalizer(
  draft: Draft,
  collection: Collection,
  object: KubeObject,
  finalizer: string,
): KubeObject {
  const others = object.metadata.finalizers?.filter((each) => each !== finalizer)
  return saveObject(draft, collection, withValueAt(object, 'metadata.finalizers', others?.length ? others : undefined))
}
