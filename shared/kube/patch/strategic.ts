import { badRequest, fieldPath, type StatusError } from '../errors.ts'
import { canonicalJson, ownField, setField } from '../json.ts'
import { isRecord } from '../object.ts'
import { fieldSchema, itemSchema, type Schema } from '../schema/schema.ts'

type Fields = Record<string, unknown>
type Path = (string | number)[]
type Identify = (item: unknown) => string

const SET_ORDER = '$setElementOrder/'
const DELETE_VALUES = '$deleteFromPrimitiveList/'

const isDirective = (name: string): boolean =>
  name === '$patch' || name === '$retainKeys' || name.startsWith(SET_ORDER) || name.startsWith(DELETE_VALUES)

const hasStrategy = (schema: Schema | undefined, strategy: string): boolean =>
  schema?.['x-kubernetes-patch-strategy']?.split(',').includes(strategy) ?? false

const malformed = (path: Path, problem: string): StatusError =>
  badRequest(`strategic merge patch: ${path.length ? `${fieldPath(path)}: ` : ''}${problem}`)

/** The result is unchecked: conform it. */
export function applyStrategicPatch<T>(object: T, patch: unknown, schema: Schema | undefined): T {
  if (!isRecord(patch)) throw badRequest('a strategic merge patch must be an object')
  return mergeMap(object, patch, schema, []) as T
}

function mergeValue(live: unknown, patch: unknown, schema: Schema | undefined, path: Path): unknown {
  if (Array.isArray(patch)) return mergeList(Array.isArray(live) ? live : [], patch, schema, path)
  return isRecord(patch) ? mergeMap(hasStrategy(schema, 'replace') ? {} : live, patch, schema, path) : patch
}

function listDirective(patch: Fields, name: string, path: Path): unknown[] {
  const list = patch[name]
  if (!Array.isArray(list)) throw malformed(path, `${name} must be a list`)
  return list
}

/** The live fields that the patch is merged into. */
function retained(live: unknown, patch: Fields, path: Path): Fields {
  if (patch.$patch !== undefined && patch.$patch !== 'replace')
    throw malformed(path, '$patch must be replace or delete')
  const fields = isRecord(live) && !patch.$patch ? live : {}
  if (patch.$retainKeys === undefined) return { ...fields }
  const keys = new Set(listDirective(patch, '$retainKeys', path))
  const stray = Object.keys(patch).find((name) => patch[name] !== null && !isDirective(name) && !keys.has(name))
  if (stray !== undefined) throw malformed([...path, stray], 'is set, but missing from $retainKeys')
  return Object.fromEntries(Object.entries(fields).filter(([name]) => keys.has(name)))
}

function mergeMap(live: unknown, patch: Fields, schema: Schema | undefined, path: Path): Fields {
  if (patch.$patch === 'delete') return {}
  const result = retained(live, patch, path)
  for (const [name, value] of Object.entries(patch)) {
    if (isDirective(name)) continue
    const present = ownField(result, name)
    if (value === null || (present === undefined && ownField(value, '$patch') === 'delete')) delete result[name]
    else setField(result, name, mergeValue(present, value, fieldSchema(schema, name), [...path, name]))
  }

  for (const directive of Object.keys(patch)) {
    if (!directive.startsWith(SET_ORDER) && !directive.startsWith(DELETE_VALUES)) continue
    const name = directive.slice(directive.indexOf('/') + 1)
    const [listed, list] = [listDirective(patch, directive, path), ownField(result, name)]
    if (!Array.isArray(list)) continue
    const identify = identifier(fieldSchema(schema, name), [...path, name])
    const keys = new Set(listed.map(identify))
    if (directive.startsWith(DELETE_VALUES)) {
      setField(
        result,
        name,
        list.filter((item) => !keys.has(identify(item))),
      )
      continue
    }
    const [before, patched] = [ownField(live, name), ownField(patch, name)]
    if (
      keys.size &&
      Array.isArray(patched) &&
      patched.some((item) => !directiveOf(item) && !keys.has(identify(item)))
    ) {
      throw malformed([...path, name], `has an item that is missing from ${directive}`)
    }
    setField(result, name, arrange(list, listed, Array.isArray(before) ? before : [], identify))
  }
  return result
}

const directiveOf = (item: unknown): unknown => ownField(item, '$patch')

function identifier(list: Schema | undefined, path: Path): Identify {
  const mergeKey = list?.['x-kubernetes-patch-merge-key']
  if (!mergeKey) return canonicalJson
  return (item) => {
    const key = ownField(item, mergeKey)
    if (key === undefined) throw malformed(path, `an item lacks the merge key "${mergeKey}"`)
    return canonicalJson(key)
  }
}

function mergeList(live: unknown[], patch: unknown[], schema: Schema | undefined, path: Path): unknown[] {
  if (patch.some((item) => ![undefined, 'delete', 'replace'].includes(directiveOf(item) as string))) {
    throw malformed(path, '$patch must be replace or delete')
  }
  const items = patch.filter((item) => !directiveOf(item))
  const mergeItem = (present: unknown, item: unknown, at: number): unknown =>
    mergeValue(present, item, itemSchema(schema), [...path, at])
  const merges = hasStrategy(schema, 'merge')
  if (!merges && patch.some((item) => directiveOf(item) === 'delete')) {
    throw malformed(path, 'has no merge key, so send the whole list instead of "$patch: delete"')
  }
  if (!merges || live.length === 0 || patch.some((item) => directiveOf(item) === 'replace')) {
    return items.map((item, at) => mergeItem(undefined, item, at))
  }

  const identify = identifier(schema, path)
  const deleted = new Set(patch.filter(directiveOf).map(identify))
  const kept = live.filter((item) => !deleted.has(identify(item)))
  const merged = [...kept]
  const positions = firstPositions(kept, identify)
  for (const [at, item] of items.entries()) {
    const position = positions.get(identify(item)) ?? merged.length
    positions.set(identify(item), position)
    merged[position] = mergeItem(merged[position], item, at)
  }
  return arrange(merged, items, kept, identify)
}

function firstPositions(list: unknown[], identify: Identify): Map<string, number> {
  return new Map(list.map((item, at) => [identify(item), at] as const).reverse())
}

/** Items that `order` names follow it. Each of the others stays ahead of the items that it was ahead of in `live`. */
function arrange(list: unknown[], order: unknown[], live: unknown[], identify: Identify): unknown[] {
  const [wanted, before] = [firstPositions(order, identify), firstPositions(live, identify)]
  const ranked = list.map((item) => ({ item, wanted: wanted.get(identify(item)), before: before.get(identify(item)) }))
  const named = ranked.filter((each) => each.wanted !== undefined).sort((a, b) => (a.wanted ?? 0) - (b.wanted ?? 0))
  const others = ranked.filter((each) => each.wanted === undefined).sort((a, b) => (a.before ?? 0) - (b.before ?? 0))

  const result: unknown[] = []
  let next = 0
  for (const { item, before = -1 } of named) {
    while ((others[next]?.before ?? Infinity) < before) result.push(others[next++]?.item)
    result.push(item)
  }
  return result.concat(others.slice(next).map(({ item }) => item))
}
