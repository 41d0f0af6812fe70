import { listAt, valueAt, withValueAt } from '../kube/dotted-path.ts'
import { joinApiVersion, type KubeObject } from '../kube/object.ts'
import { conform } from '../kube/schema/conform.ts'
import type { ObjectView } from '../state/object-view.ts'
import { AUTOSCALERS, autoscalerToV1, autoscalerToV2 } from './autoscalers.ts'
import { type Kind, NAMESPACES } from './kind.ts'

/** The `spec.finalizers` entry that holds a namespace until it is empty. */
export const NAMESPACE_FINALIZER = 'kubernetes'

const ONE_REPLICA = { 'spec.replicas': 1 }
const ROLLING = { 'spec.updateStrategy.type': 'RollingUpdate' }

/** What kubectl's `describe`, `get` and `rollout status` rely on. */
const DISPLAY_DEFAULTS: Record<string, Record<string, unknown>> = {
  'deployments.apps': { ...ONE_REPLICA, 'spec.strategy.type': 'RollingUpdate' },
  'statefulsets.apps': { ...ONE_REPLICA, ...ROLLING },
  'daemonsets.apps': ROLLING,
  'replicasets.apps': ONE_REPLICA,
  replicationcontrollers: ONE_REPLICA,
  secrets: { type: 'Opaque' },
  services: { 'spec.type': 'ClusterIP' },
  namespaces: { 'status.phase': 'Active' },
  'priorityclasses.scheduling.k8s.io': { preemptionPolicy: 'PreemptLowerPriority' },
}

export const displayDefaultsOf = ({ builtIn, collection }: Kind): [path: string, value: unknown][] =>
  Object.entries((builtIn && DISPLAY_DEFAULTS[collection]) || {})

export function inVersion(kind: Kind, object: KubeObject, apiVersion: string): KubeObject {
  if (object.apiVersion === apiVersion) return object
  if (kind.collection !== AUTOSCALERS) return { ...object, apiVersion }
  return apiVersion === 'autoscaling/v1' ? autoscalerToV1(object) : autoscalerToV2(object)
}

/** A stored object as `kind` serves it, without display defaults. */
export const presentAs = (kind: Kind, stored: KubeObject): KubeObject =>
  kind.facade ? kind.facade.present(stored) : inVersion(kind, stored, joinApiVersion(kind))

export function withNamespaceFinalizer(namespace: KubeObject): KubeObject {
  const finalizers = new Set([...listAt(namespace, 'spec.finalizers'), NAMESPACE_FINALIZER])
  return withValueAt(namespace, 'spec.finalizers', [...finalizers])
}

const defaulting = new WeakMap<Kind, boolean>()

function hasSchemaDefaults(kind: Kind): boolean {
  const found = defaulting.get(kind) ?? JSON.stringify(kind.definition?.spec).includes('"default":')
  defaulting.set(kind, found)
  return found
}

/** Adds the defaults that are served but never stored, because stored objects go to members as they are. */
export function withDisplayDefaults(kind: Kind, object: KubeObject): KubeObject {
  if (kind.definition && kind.schema && hasSchemaDefaults(kind)) {
    return conform(object, kind.schema(), { applyDefaults: true }).object
  }
  const isActiveNamespace = kind.collection === NAMESPACES && !object.metadata.deletionTimestamp
  return displayDefaultsOf(kind).reduce(
    (shown, [path, value]) => withValueAt(shown, path, valueAt(shown, path) ?? value),
    isActiveNamespace ? withNamespaceFinalizer(object) : object,
  )
}

/** What a client sees of a stored object. */
export const display = (kind: Kind, stored: KubeObject): KubeObject =>
  withDisplayDefaults(kind, presentAs(kind, stored))

/** The stored object that `kind` serves under this namespace and name. */
export function findStored(view: ObjectView, kind: Kind, namespace: string, name: string): KubeObject | undefined {
  if (!kind.facade?.storedWithoutNamespace) return view.get(kind.collection, kind.namespaced ? namespace : '', name)
  const stored = view.get(kind.collection, '', name)
  return stored && presentAs(kind, stored).metadata.namespace === namespace ? stored : undefined
}
