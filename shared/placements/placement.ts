import type { LabelSelector } from '../kube/label-selector.ts'

/** Cluster-scoped objects: one by `name`, some by labels, or else the whole kind. A Namespace brings all that is in it. */
export type ResourceSelector = {
  group: string
  version: string
  kind: string
  name?: string
  labelSelector?: LabelSelector
}

export type MemberPolicy = {
  /** Only these members. */
  names?: string[]
  /** Only members that match one of these. An empty list matches none. */
  anyOf?: LabelSelector[]
}

/** What every dialect compiles to. */
export type PlacementSpec = {
  resources: ResourceSelector[]
  members: MemberPolicy
  /** Whether objects that hubless did not create may be taken over. */
  takeOver: boolean
}

export type Placement = PlacementSpec & {
  /** `collection/name` of the object that defines it. Works carry the same name. */
  name: string
  uid: string
  generation: number
  deleting: boolean
}

/** Holds a placement's object until every member has confirmed the removal. */
export const PLACEMENT_FINALIZER = 'hubless.dev/remove-from-members'
