// The shapes of the *.generated.json files, which infra/build/kube-facts.ts writes.

export type BuiltinResource = {
  group: string
  version: string
  kind: string
  plural: string
  namespaced: boolean
  shortNames: string[]
  categories: string[]
  hasStatus: boolean
  hasScale: boolean
}

/** A string names a primitive (`string`, `int32`) or a definition (`core.v1.PodSpec`). */
export type TypeFact = string | DetailedFact

export type DetailedFact = {
  is?: string
  list?: TypeFact
  map?: TypeFact
  fields?: Record<string, TypeFact>
  required?: string[]
  /** Only of a field that keys a list. */
  default?: unknown
  listType?: string
  listKeys?: string[]
  mapType?: string
  mergeKey?: string
  strategy?: string
}

export type SchemaFacts = {
  /** The full OpenAPI name of each short package name. */
  packages: Record<string, string>
  /** The definition of each kind, by apiVersion. */
  kinds: Record<string, Record<string, string>>
  definitions: Record<string, TypeFact>
}

export const EXTENSIONS = {
  listType: 'x-kubernetes-list-type',
  listKeys: 'x-kubernetes-list-map-keys',
  mapType: 'x-kubernetes-map-type',
  mergeKey: 'x-kubernetes-patch-merge-key',
  strategy: 'x-kubernetes-patch-strategy',
} as const

/**
 * - `value`: Go always encodes it, so its zero means unset.
 * - `kept`: a pointer or a required field, whose zero counts.
 * - `inline`: its fields are its parent's in JSON.
 */
export type WireRole = 'value' | 'kept' | 'inline' | 'list' | 'map'
export type WireField = [jsonName: string, type: string, role: WireRole]

/** Fields by message name and field number. A message has the name of its definition. */
export type WireFacts = Record<string, Record<number, WireField>>
