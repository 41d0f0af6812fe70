import { isRecord } from '../object.ts'

/** The part of OpenAPI v3 that CRDs use, widened to what zod's toJSONSchema writes. May be cyclic. */
export type Schema = {
  type?: string | string[]
  format?: string
  description?: string
  nullable?: boolean
  default?: unknown
  enum?: unknown[]
  const?: unknown

  properties?: Record<string, Subschema>
  additionalProperties?: Subschema
  propertyNames?: Subschema
  required?: string[]
  minProperties?: number
  maxProperties?: number

  items?: Subschema | Subschema[]
  minItems?: number
  maxItems?: number

  minLength?: number
  maxLength?: number
  pattern?: string

  minimum?: number
  maximum?: number
  exclusiveMinimum?: boolean | number
  exclusiveMaximum?: boolean | number
  multipleOf?: number

  allOf?: Subschema[]
  anyOf?: Subschema[]
  oneOf?: Subschema[]
  not?: Subschema

  'x-kubernetes-int-or-string'?: boolean
  'x-kubernetes-preserve-unknown-fields'?: boolean
  'x-kubernetes-embedded-resource'?: boolean
  'x-kubernetes-list-type'?: string
  'x-kubernetes-list-map-keys'?: string[]
  'x-kubernetes-map-type'?: string
  'x-kubernetes-patch-merge-key'?: string
  'x-kubernetes-patch-strategy'?: string
  /** Describes a Go type. A real server decodes those, which is laxer than how it checks a custom kind. */
  'x-hubless-builtin'?: boolean
  [keyword: string]: unknown
}

/** JSON Schema lets `true` stand for "anything" and `false` for "nothing". */
export type Subschema = Schema | boolean

export const ANYTHING: Schema = { 'x-kubernetes-preserve-unknown-fields': true }

export const asSchema = (schema: Subschema | Subschema[] | undefined): Schema | undefined =>
  schema === true ? ANYTHING : isRecord(schema) ? schema : undefined

export const declaredField = (schema: Schema | undefined, name: string): Schema | undefined =>
  schema?.properties && Object.hasOwn(schema.properties, name) ? asSchema(schema.properties[name]) : undefined

/** The schema of a struct's field or of a map's value. */
export const fieldSchema = (schema: Schema | undefined, name: string): Schema | undefined =>
  declaredField(schema, name) ?? asSchema(schema?.additionalProperties)

export const itemSchema = (schema: Schema | undefined): Schema | undefined => asSchema(schema?.items)
