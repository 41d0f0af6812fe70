import type { LabelSelector } from '../kube/label-selector.ts'
import type { KubeObject, ObjectRef } from '../kube/object.ts'
import type { Division, Policy } from '../scheduler/inputs.ts'

/** Cluster-scoped objects: one by `name`, some by labels, or else the whole kind. A Namespace brings all that is in it. */
export type ResourceSelector = {
  group: string
  version: string
  kind: string
  name?: string
  labelSelector?: LabelSelector
}

/** How a dialect divides the `spec.replicas` of some of the objects that it generates. */
export type DialectDivision = Pick<Division, 'rule' | 'key'> & {
  objects: ObjectRef[]
  /** Whether a member with no replicas still gets the placement, scaled to 0. It does by default. */
  atZero?: 'keep' | 'withdraw'
}

/** What every dialect compiles to. The `hubless.dev` annotations are read by the engine, and go on top of it. */
export type PlacementSpec = {
  resources: ResourceSelector[]
  policy: Omit<Policy, 'division'>
  /** Whether objects that hubless did not create may be taken over. */
  takeOver: boolean
  /** Manifests that the dialect generates, placed along with what `resources` select. */
  objects?: KubeObject[]
  division?: DialectDivision
}

export type Placement = PlacementSpec & {
  /** `collection/name` of the object that defines it. Works carry the same name. */
  name: string
  /** That object's namespace, if it has one. */
  namespace?: string
  uid: string
  generation: number
  deleting: boolean
}

/** Holds a placement's object until every member has confirmed the removal. */
export const PLACEMENT_FINALIZER = 'hubless.dev/remove-from-members'
