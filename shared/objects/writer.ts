import type { KubeObject } from '../kube/object.ts'
import type { Draft, ObjectView } from '../state/object-view.ts'
import type { Catalog, Subresource } from './kind.ts'

export type CatalogOf = (view: ObjectView) => Catalog

/** All that a write needs. `manager` is who owns the written fields in `managedFields`. */
export type Writer = { draft: Draft; catalogOf: CatalogOf; now: number; uuid(): string; manager: string }

export type FieldValidation = 'Strict' | 'Warn' | 'Ignore'

export type WriteOptions = {
  subresource?: Subresource
  /** What to do about unknown fields; `Strict` by default. Unless refused, they are dropped. */
  fieldValidation?: FieldValidation
  warn?(message: string): void
  /** The stored object as the overlay shows it. What the overlay added is kept out of the write. */
  overlaid?: KubeObject
}
