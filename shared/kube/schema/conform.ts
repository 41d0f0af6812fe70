import { type Cause, fieldPath } from '../errors.ts'
import { ownField, setField } from '../json.ts'
import { isRecord } from '../object.ts'
import { withObjectMeta } from './builtin.ts'
import { isKeyedList, itemKey } from './list-keys.ts'
import { ANYTHING, asSchema, declaredField, itemSchema, type Schema, type Subschema } from './schema.ts'
import { type Budget, MAX_PATTERN_STEPS, VALUE_RULES, wrongType } from './value-rules.ts'

export type Conformed<T> = { object: T; unknownFields: string[]; causes: Cause[] }

type Walk = Omit<Conformed<unknown>, 'object'> & {
  root: Schema
  path: (string | number)[]
  budget: Budget
  applyDefaults: boolean
  /** Off inside allOf, anyOf, oneOf and not, which name only the fields that they check. */
  prunes: boolean
}

const MAX_FINDINGS = 100

/**
 * The object as a server would store it, and what is wrong with it. Unknown fields are pruned and named; whether
 * they refuse the write is the caller's choice. Both lists stop at 100 entries. CEL rules are not evaluated.
 */
export function conform<T>(object: T, schema: Schema, { applyDefaults }: { applyDefaults: boolean }): Conformed<T> {
  const budget = { steps: MAX_PATTERN_STEPS }
  const walk: Walk = { root: schema, path: [], budget, applyDefaults, prunes: true, unknownFields: [], causes: [] }
  return { object: visit(object, schema, walk) as T, unknownFields: walk.unknownFields, causes: walk.causes }
}

function report({ causes, path }: Walk, reason: string, message: string, ...below: (string | number)[]): void {
  if (causes.length < MAX_FINDINGS) causes.push({ field: fieldPath([...path, ...below]), message, reason })
}

/** zod writes references for recursive types. CRDs have none. */
function dereference(schema: Schema, root: Schema): Schema {
  const reference = schema.$ref ?? asSchema(schema.allOf?.[0])?.$ref
  if (typeof reference !== 'string') return schema
  const target = reference.split('/').slice(1).reduce<unknown>(ownField, root)
  return isRecord(target) ? target : ANYTHING
}

function visit(value: unknown, given: Schema, walk: Walk): unknown {
  if (value === null && given.nullable) return value
  const schema = dereference(given, walk.root)
  const mismatch = wrongType(value, schema)
  if (mismatch) {
    report(walk, 'FieldValueTypeInvalid', mismatch)
    return value
  }

  let result = value
  if (Array.isArray(value)) result = visitList(value, schema, walk)
  else if (isRecord(value) && (schema.type || schema.properties || schema.required)) {
    result = visitRecord(value, schema['x-kubernetes-embedded-resource'] ? embedded(schema) : schema, walk)
  }
  for (const rule of VALUE_RULES) {
    const message = rule(result, schema, walk.budget)
    if (message) report(walk, 'FieldValueInvalid', message)
  }
  return schema['x-hubless-builtin'] ? result : visitBranches(result, schema, walk)
}

function visitAt(step: string | number, value: unknown, schema: Schema, walk: Walk): unknown {
  walk.path.push(step)
  const result = visit(value, schema, walk)
  walk.path.pop()
  return result
}

const embedded = (schema: Schema): Schema => ({
  ...withObjectMeta(schema),
  required: ['apiVersion', 'kind', ...(schema.required ?? [])],
})

const defaultOf = (schema: Schema | undefined, { applyDefaults }: Walk): unknown =>
  applyDefaults && !schema?.['x-hubless-builtin'] ? schema?.default : undefined

function allowsNull(schema: Schema): boolean {
  if (schema.nullable || schema === ANYTHING || Object.keys(schema).length === 0) return true
  const branches = schema.anyOf ?? schema.oneOf ?? []
  return [schema.type].flat().includes('null') || branches.some((branch) => asSchema(branch)?.type === 'null')
}

/** What Go makes of a null in a map or list. */
function zeroOf({ type, format }: Schema): unknown {
  if (format === 'quantity') return '0'
  return { string: '', integer: 0, boolean: false, object: {}, array: [] }[String(type)] ?? null
}

function visitRecord(record: Record<string, unknown>, schema: Schema, walk: Walk): Record<string, unknown> {
  const result: Record<string, unknown> = {}
  const keepsUnknown = !walk.prunes || schema['x-kubernetes-preserve-unknown-fields']
  for (const name of Object.keys(record)) {
    let value = record[name]
    if (value === undefined) continue
    const declared = declaredField(schema, name)
    const field = declared ?? asSchema(schema.additionalProperties)
    if (!field) {
      if (keepsUnknown) setField(result, name, value)
      else if (walk.unknownFields.length < MAX_FINDINGS) walk.unknownFields.push(fieldPath([...walk.path, name]))
      continue
    }
    if (value === null && walk.prunes && !allowsNull(field)) {
      value = !declared && field['x-hubless-builtin'] ? zeroOf(field) : defaultOf(field, walk)
      if (value === undefined) continue
    }
    setField(result, name, visitAt(name, value, field, walk))
  }

  if (walk.applyDefaults && !schema['x-hubless-builtin']) {
    for (const name in schema.properties) {
      const field = declaredField(schema, name)
      const fallback = Object.hasOwn(result, name) ? undefined : defaultOf(field, walk)
      if (field && fallback !== undefined) setField(result, name, visitAt(name, fallback, field, walk))
    }
  }
  for (const name of schema.required ?? []) {
    if (!Object.hasOwn(result, name)) report(walk, 'FieldValueRequired', 'Required value', name)
  }
  return result
}

function visitList(list: unknown[], schema: Schema, walk: Walk): unknown[] {
  const item = itemSchema(schema)
  if (!item) return list
  const builtin = schema['x-hubless-builtin']
  const forNull = (): unknown => (builtin ? zeroOf(item) : allowsNull(item) ? null : (defaultOf(item, walk) ?? null))
  const result = list.map((each, at) => visitAt(at, each ?? forNull(), item, walk))

  // Built-in kinds may repeat a key: a container can set one variable twice.
  if (!builtin && isKeyedList(schema)) {
    const seen = new Map<string, number>()
    for (const [at, each] of result.entries()) {
      const key = itemKey(each, schema)
      if (seen.has(key)) report(walk, 'FieldValueDuplicate', `Duplicate value: repeats item ${seen.get(key)}`, at)
      else seen.set(key, at)
    }
  }
  return result
}

function visitBranches(value: unknown, schema: Schema, walk: Walk): unknown {
  const { allOf, anyOf, oneOf, not } = schema
  if (!allOf && !anyOf && !oneOf && !not) return value
  // In a CRD the branches only check. A zod union has no type of its own, and its branches give the shape.
  const shapes = walk.prunes && !schema.type && !schema['x-kubernetes-preserve-unknown-fields']

  function attempt(branch: Subschema, prunes: boolean): Conformed<unknown> {
    const trial: Walk = { ...walk, prunes, applyDefaults: prunes && walk.applyDefaults, unknownFields: [], causes: [] }
    return { ...trial, object: visit(value, asSchema(branch) ?? { not: {} }, trial) }
  }
  const passing = (branches: Subschema[]): Conformed<unknown>[] =>
    branches.map((branch) => attempt(branch, shapes)).filter(({ causes }) => causes.length === 0)

  for (const branch of allOf ?? []) {
    walk.causes.push(...attempt(branch, false).causes.slice(0, MAX_FINDINGS - walk.causes.length))
  }
  if (not && attempt(not, false).causes.length === 0) report(walk, 'FieldValueInvalid', 'has a form that is ruled out')
  const [any, one] = [anyOf && passing(anyOf), oneOf && passing(oneOf)]
  if (any?.length === 0) report(walk, 'FieldValueInvalid', 'must have at least one of its allowed forms (anyOf)')
  if (one && one.length !== 1) {
    report(walk, 'FieldValueInvalid', `must have exactly one of its allowed forms (oneOf), but has ${one.length}`)
  }

  const [best] = (any ?? one ?? []).sort((a, b) => a.unknownFields.length - b.unknownFields.length)
  if (!shapes || !best) return value
  walk.unknownFields.push(...best.unknownFields.slice(0, MAX_FINDINGS - walk.unknownFields.length))
  return best.object
}
