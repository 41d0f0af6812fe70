import { matchesLabels } from '../kube/label-selector.ts'
import { joinApiVersion, type KubeObject, splitApiVersion } from '../kube/object.ts'
import { type Catalog, NAMESPACES } from '../objects/kind.ts'
import type { Collection, ObjectView } from '../state/object-view.ts'
import type { ResourceSelector } from './placement.ts'

/** The placement cannot be worked out. Its members keep what they have. */
export class Unplaceable extends Error {}

const RESERVED_NAMESPACE = /^(kube-|fleet-|hubless-system$)/

/** Each cluster has its own of these. */
const LOCAL_GROUPS = new Set(['events.k8s.io', 'coordination.k8s.io', 'metrics.k8s.io'])
const LOCAL_COLLECTIONS = new Set([
  'pods',
  'nodes',
  'events',
  'works.multicluster.x-k8s.io',
  'serviceimports.networking.fleet.azure.com',
])
const LOCAL_SECRET_TYPES = new Set<unknown>(['kubernetes.io/service-account-token', 'helm.sh/release.v1'])

const LOCAL_OBJECTS: Record<Collection, (object: KubeObject, view: ObjectView) => boolean> = {
  configmaps: ({ metadata }) => metadata.name === 'kube-root-ca.crt',
  serviceaccounts: ({ metadata }) => metadata.name === 'default',
  secrets: ({ type }) => LOCAL_SECRET_TYPES.has(type),
  endpoints: ({ metadata }, view) => view.get('services', metadata.namespace ?? '', metadata.name) !== undefined,
  'endpointslices.discovery.k8s.io': ({ metadata }) =>
    metadata.labels?.['endpointslice.kubernetes.io/managed-by'] !== undefined,
}

/** Cargo is what can travel to a member. The hub's own kinds cannot. */
export function isCargo(catalog: Catalog, collection: Collection, object: KubeObject): boolean {
  const { group, version } = splitApiVersion(object.apiVersion)
  if (LOCAL_GROUPS.has(group) || LOCAL_COLLECTIONS.has(collection)) return false
  return catalog.byKind(group, version, object.kind)?.fields === undefined
}

export const picks = ({ group, kind, name, labelSelector }: ResourceSelector, object: KubeObject): boolean =>
  object.kind === kind &&
  splitApiVersion(object.apiVersion).group === group &&
  (name === undefined || name === object.metadata.name) &&
  (labelSelector === undefined || matchesLabels(labelSelector, object.metadata.labels))

function collectionOf(catalog: Catalog, selector: ResourceSelector): Collection | undefined {
  const kind = catalog.byKind(selector.group, selector.version, selector.kind)
  const spelt = `${joinApiVersion(selector)} ${selector.kind}`
  if (!kind) throw new Unplaceable(`the selector for ${spelt} names a kind that the hub does not serve`)
  if (kind.fields) return undefined
  if (kind.namespaced) throw new Unplaceable(`the selector for ${spelt} names a namespaced kind: select its Namespace`)
  return kind.collection
}

/** Every object that the selectors bring, once each. */
export function selectObjects(view: ObjectView, catalog: Catalog, selectors: ResourceSelector[]): KubeObject[] {
  const selected = new Set<KubeObject>()
  const take = (collection: Collection, object: KubeObject): boolean => {
    if (selected.has(object) || object.metadata.deletionTimestamp) return false
    if (!isCargo(catalog, collection, object) || LOCAL_OBJECTS[collection]?.(object, view)) return false
    selected.add(object)
    return true
  }
  const refuseReserved = (name: string): void => {
    if (RESERVED_NAMESPACE.test(name)) throw new Unplaceable(`the namespace "${name}" is reserved and cannot be placed`)
  }

  for (const selector of selectors) {
    const collection = collectionOf(catalog, selector)
    if (!collection) continue
    if (collection === NAMESPACES && selector.name !== undefined) refuseReserved(selector.name)
    const candidates =
      selector.name === undefined ? view.list(collection, '') : [view.get(collection, '', selector.name)]

    for (const object of candidates) {
      if (!object || !picks(selector, object) || !take(collection, object) || collection !== NAMESPACES) continue
      refuseReserved(object.metadata.name)
      for (const inner of view.collections()) {
        for (const content of view.list(inner, object.metadata.name)) take(inner, content)
      }
    }
  }
  return [...selected]
}
