// Values seen as server-side apply sees them: trees of separately owned parts, with atomic leaves.
import { isDeepStrictEqual } from 'node:util'
import { badRequest } from '../errors.ts'
import { ownField, setField } from '../json.ts'
import { isRecord } from '../object.ts'
import { isKeyedList, itemKey } from '../schema/list-keys.ts'
import { declaredField, fieldSchema, itemSchema, type Schema } from '../schema/schema.ts'
import { describePath, type FieldSet, isLeaf, isMember, LEAF, SELF, tidy } from './field-set.ts'

type Parts = Map<string, unknown>
export type Changes = { changed?: FieldSet; removed?: FieldSet }

/** Items that share a key. They are owned together, as one atomic value. */
class Repeated {
  constructor(readonly items: unknown[]) {}
}

const isGranularMap = (value: unknown, schema: Schema | undefined): value is Record<string, unknown> =>
  isRecord(value) && !(value instanceof Repeated) && schema?.['x-kubernetes-map-type'] !== 'atomic'

/** By FieldsV1 step; nothing for an atomic value. */
function partsOf(value: unknown, schema: Schema | undefined): Parts | undefined {
  if (isGranularMap(value, schema)) {
    const parts: Parts = new Map()
    for (const name of Object.keys(value)) if (value[name] !== undefined) parts.set(`f:${name}`, value[name])
    return parts
  }
  if (!Array.isArray(value) || !isKeyedList(schema)) return undefined
  const parts: Parts = new Map()
  for (const item of value) {
    const key = itemKey(item, schema)
    const earlier = parts.get(key)
    if (earlier instanceof Repeated) earlier.items.push(item)
    else parts.set(key, earlier === undefined ? item : new Repeated([earlier, item]))
  }
  return parts
}

const schemaAt = (schema: Schema | undefined, step: string): Schema | undefined =>
  step.startsWith('f:') ? fieldSchema(schema, step.slice(2)) : itemSchema(schema)

/** A struct's field is owned through what is in it. A map's entry or a list's item is owned in itself. */
const isStructField = (schema: Schema | undefined, step: string): boolean =>
  step.startsWith('f:') && declaredField(schema, step.slice(2)) !== undefined

/** What a manager claims by applying `value`. */
export function appliedFields(value: unknown, schema: Schema | undefined): FieldSet | undefined {
  const parts = partsOf(value, schema)
  if (!parts) return LEAF
  if (parts.size === 0) return Array.isArray(value) ? undefined : LEAF
  const set: FieldSet = {}
  for (const [step, part] of parts) {
    const below = appliedFields(part, schemaAt(schema, step))
    if (!isStructField(schema, step)) set[step] = below && !isLeaf(below) ? { [SELF]: LEAF, ...below } : LEAF
    else if (below) set[step] = below
  }
  return tidy(set)
}

const UNCHANGED: Changes = {}

export function compare(before: unknown, after: unknown, schema: Schema | undefined): Changes {
  if (before === after) return UNCHANGED
  if (after === undefined) return { removed: LEAF }
  const [old, next] = [partsOf(before, schema), partsOf(after, schema)]
  if (!next) return isDeepStrictEqual(before, after) ? UNCHANGED : { changed: LEAF }

  const changed: FieldSet = old ? {} : { [SELF]: LEAF }
  const removed: FieldSet = {}
  for (const [step, part] of next) {
    const below = compare(old?.get(step), part, schemaAt(schema, step))
    if (below.changed) changed[step] = below.changed
    if (below.removed) removed[step] = below.removed
  }
  for (const step of old?.keys() ?? []) if (!next.has(step)) removed[step] = LEAF
  return { changed: tidy(changed), removed: tidy(removed) }
}

export function merge(live: unknown, applied: unknown, schema: Schema | undefined, path: string[] = []): unknown {
  // `labels: null` says as little as `labels: {}`.
  if (applied === null && partsOf(live, schema)?.size) return live
  if (Array.isArray(applied) && isKeyedList(schema))
    return mergeList(Array.isArray(live) ? live : [], applied, schema, path)
  if (!isGranularMap(applied, schema)) return applied

  const result = isGranularMap(live, schema) ? { ...live } : {}
  for (const [name, value] of Object.entries(applied)) {
    const [present, declared] = [ownField(result, name), declaredField(schema, name)]
    if (value === undefined || (value === null && present === undefined && declared && !declared.nullable)) continue
    setField(result, name, merge(present, value, fieldSchema(schema, name), [...path, `f:${name}`]))
  }
  return result
}

/** Applied items take the applied order. The others keep their place among them as far as they can. */
function mergeList(live: unknown[], applied: unknown[], schema: Schema, path: string[]): unknown[] {
  const present = partsOf(live, schema) ?? new Map()
  const wanted = new Map<string, unknown>()
  for (const [at, item] of applied.entries()) {
    const key = itemKey(item, schema)
    if (key === 'k:{}') throw badRequest(`${describePath(path)}[${at}] lacks ${schema['x-kubernetes-list-map-keys']}`)
    if (wanted.has(key)) throw badRequest(`${describePath([...path, key])} is in the applied list twice`)
    wanted.set(key, merge(present.get(key), item, itemSchema(schema), [...path, key]))
  }

  const liveKeys = live.map((item) => itemKey(item, schema))
  const shared = [...wanted.keys()].filter((key) => present.has(key)).reverse()
  const result: unknown[] = []
  let at = 0
  for (const [key, item] of wanted) {
    for (; at < live.length && liveKeys[at] !== shared.at(-1); at++) {
      if (!wanted.has(liveKeys[at] as string)) result.push(live[at])
    }
    result.push(item)
    if (key === shared.at(-1)) shared.pop()
  }
  return result.concat(live.slice(at).filter((item) => !wanted.has(itemKey(item, schema))))
}

/** Removes what a manager applied last time (`former`) and nobody owns now, and what that leaves empty. */
export function prune(
  value: unknown,
  former: FieldSet,
  owned: FieldSet | undefined,
  schema: Schema | undefined,
): unknown {
  if (isLeaf(former)) return value
  function survivor(step: string, part: unknown): unknown {
    const [was, is] = [former[step], owned?.[step]]
    if (!was) return part
    const abandoned = isStructField(schema, step) ? !is : isMember(was) && !isMember(is)
    return abandoned ? undefined : prune(part, was, is, schemaAt(schema, step))
  }

  if (Array.isArray(value) && isKeyedList(schema)) {
    const items = value.map((item) => survivor(itemKey(item, schema), item)).filter((item) => item !== undefined)
    return items.length || !value.length ? items : undefined
  }
  if (!isGranularMap(value, schema)) return value
  const fields = Object.entries(value).map(([name, part]) => [name, survivor(`f:${name}`, part)])
  const kept = fields.filter(([, part]) => part !== undefined)
  return kept.length || !fields.length ? Object.fromEntries(kept) : undefined
}
