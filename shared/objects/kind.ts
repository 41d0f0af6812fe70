import type * as z from 'zod'
import type { KubeObject } from '../kube/object.ts'
import type { Collection, ObjectView } from '../state/object-view.ts'

export type Verb = 'create' | 'delete' | 'deletecollection' | 'get' | 'list' | 'patch' | 'update' | 'watch'

/** A table column after Name. */
export type Column = {
  name: string
  type: 'string' | 'integer' | 'number' | 'boolean' | 'date'
  /** 1 shows it only with `-o wide`. */
  priority?: number
  /** For `date`, the timestamp; the table shows its age. */
  cell(object: KubeObject): unknown
}

/** Serves stored objects as another kind. Both directions are pure. */
export type Facade = {
  /** May move the object into a namespace, but keeps its name. */
  present(stored: KubeObject): KubeObject
  /** `stored` is the object that is being replaced, so that fields which this kind lacks survive. */
  store(served: KubeObject, stored: KubeObject | undefined): KubeObject
  /** True if a namespaced kind presents cluster-scoped objects. */
  storedWithoutNamespace?: boolean
}

export type Admission = { previous: KubeObject | undefined; view: ObjectView; now: number; subresource?: string }

/** One version of a kind that the API serves. */
export type Kind = {
  group: string
  version: string
  kind: string
  plural: string
  namespaced: boolean
  collection: Collection
  shortNames?: string[]
  categories?: string[]
  /** All of them by default. `/status` takes `get`, `patch` and `update` whatever stands here. */
  verbs?: Verb[]
  hasStatus?: boolean
  /** Age alone by default. */
  columns?: Column[]
  /**
   * For hubless's own kinds: the served object's top-level fields (`spec`, `status`). It fills in defaults, and it
   * refuses unknown fields whatever `fieldValidation` asks for.
   */
  fields?: z.ZodType<Record<string, unknown>>
  facade?: Facade
  /** Put on every new object, and on any that lost it without being deleted. Its controller takes it off. */
  finalizer?: string
  /** The last word on a create or update, with both objects in their stored form. It throws to refuse. */
  admit?(object: KubeObject, admission: Admission): KubeObject
}

/** Adds what is kept off the log to stored objects that a get or list is about to serve, keeping their order. */
export type Overlay = (kind: Kind, stored: KubeObject[]) => Promise<KubeObject[]>

/** The kinds of one workspace: built in, hubless's own, and those of its CRDs. */
export type Catalog = {
  kinds: readonly Kind[]
  byPlural(group: string, version: string, plural: string): Kind | undefined
  byKind(group: string, version: string, kind: string): Kind | undefined
}
