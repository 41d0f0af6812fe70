// Conditions and updates as DynamoDB evaluates them, and an item's form in a row.
import type { Condition, Item, Update, Value } from '../../shared/state/store.ts'

const attributeOf = (item: Item | undefined, name: string): Value | undefined =>
  item && Object.hasOwn(item, name) ? item[name] : undefined

export function holds(when: Condition, item: Item | undefined): boolean {
  if ('all' in when) return when.all.every((part) => holds(part, item))
  if ('any' in when) return when.any.some((part) => holds(part, item))
  const [name, test, operand] = when
  const value = attributeOf(item, name)
  switch (test) {
    case 'absent':
      return value === undefined
    case 'present':
      return value !== undefined
    case '=':
      return value === operand
    case '<':
      return compare(value, operand) < 0
    case '<=':
      return compare(value, operand) <= 0
    case '>':
      return compare(value, operand) > 0
  }
}

/** NaN, which fails every test, unless both are of one type. */
function compare(value: Value | undefined, operand: string | number): number {
  if (typeof value === 'number' && typeof operand === 'number') return value - operand
  if (typeof value === 'string' && typeof operand === 'string') return Buffer.from(value).compare(Buffer.from(operand))
  return Number.NaN
}

export function updated(before: Item, { set = {}, add = {} }: Update): Item {
  const after: Item = { ...before }
  // Not spread in: an attribute that is added only to be deleted makes every later use of the item slow.
  for (const [name, value] of Object.entries(set)) {
    if (value === undefined) delete after[name]
    else after[name] = value
  }
  for (const [name, amount] of Object.entries(add)) {
    const value = attributeOf(before, name) ?? 0
    if (typeof value !== 'number') throw new Error(`cannot add to attribute ${name}, which is not a number`)
    after[name] = value + amount
  }
  return after
}

/** Binary values lie end to end in `bytes`, and stand in the JSON as `[start, length]`. */
export type EncodedItem = [json: string, bytes: Uint8Array | null]

export function encodeItem(item: Item): EncodedItem {
  const parts: Uint8Array[] = []
  const spans: Record<string, [number, number]> = {}
  let length = 0
  for (const name in item) {
    const value = item[name]
    if (typeof value !== 'object') continue
    parts.push(value)
    spans[name] = [length, value.length]
    length += value.length
  }
  if (parts.length === 0) return [JSON.stringify(item), null]
  return [JSON.stringify({ ...item, ...spans }), Buffer.concat(parts, length)]
}

/** Puts the binary values in place of their spans. */
export function attachBytes(item: Item, bytes: Uint8Array): void {
  for (const name of Object.keys(item)) {
    const span = item[name]
    if (Array.isArray(span)) item[name] = new Uint8Array(bytes.buffer, bytes.byteOffset + span[0], span[1])
  }
}

export function decodeItem([json, bytes]: EncodedItem): Item {
  const item = JSON.parse(json)
  if (bytes) attachBytes(item, bytes)
  return item
}
