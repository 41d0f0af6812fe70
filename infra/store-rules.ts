// What DynamoDB refuses. Both adapters check it, so that what works locally works deployed.

import { sumOf } from '../shared/runtime/collections.ts'
import {
  type Condition,
  type Item,
  type Key,
  MAX_ITEM_BYTES,
  type Query,
  type Update,
  type Value,
} from '../shared/state/store.ts'

const MAX_KEY_BYTES = { pk: 2048, sk: 1024 }
/** These two keep an expression within DynamoDB's 4 KB. */
const MAX_UPDATED_ATTRIBUTES = 100
const MAX_COMPARISONS = 100

export function checkKey({ pk, sk }: Key): void {
  checkKeyPart('pk', pk)
  checkKeyPart('sk', sk)
}

function checkKeyPart(name: keyof Key, text: string): void {
  const bytes = Buffer.byteLength(text)
  if (bytes === 0 || bytes > MAX_KEY_BYTES[name]) {
    throw new Error(`key ${name} must be 1 to ${MAX_KEY_BYTES[name]} bytes, not ${bytes}`)
  }
  // UTF-8 cannot hold half a surrogate pair, so two such keys would become one.
  if (bytes !== text.length && /\p{Surrogate}/u.test(text)) throw new Error(`key ${name} is not valid Unicode`)
}

/** The item's size as DynamoDB counts it. */
export function itemBytes(item: Item): number {
  let bytes = 0
  for (const name in item) {
    const value = item[name]
    if (value !== undefined) bytes += Buffer.byteLength(name) + valueBytes(value)
  }
  return bytes
}

/** Returns the item's size. */
export function checkItem(item: Item): number {
  checkKey(item)
  for (const name in item) if (item[name] !== undefined) checkAttribute(name, item[name])
  const bytes = itemBytes(item)
  if (bytes > MAX_ITEM_BYTES) throw new Error(`item size of ${bytes} bytes is over the limit of ${MAX_ITEM_BYTES}`)
  return bytes
}

export function checkUpdate(key: Key, { set = {}, add = {}, when }: Update): void {
  checkKey(key)
  checkCondition(when)
  const changes = [...Object.entries(set), ...Object.entries(add)]
  if (changes.length > MAX_UPDATED_ATTRIBUTES) {
    throw new Error(`an update changes at most ${MAX_UPDATED_ATTRIBUTES} attributes, not ${changes.length}`)
  }
  for (const [name, value] of changes) {
    if (name === 'pk' || name === 'sk') throw new Error(`an update cannot change key ${name}`)
    if (Object.hasOwn(set, name) && Object.hasOwn(add, name))
      throw new Error(`attribute ${name} is both set and added to`)
    checkAttribute(name, value)
  }
}

export function checkCondition(when: Condition | undefined): void {
  if (when && countComparisons(when) > MAX_COMPARISONS) {
    throw new Error(`a condition has at most ${MAX_COMPARISONS} comparisons`)
  }
}

function countComparisons(when: Condition): number {
  if ('all' in when || 'any' in when) {
    const parts = 'all' in when ? when.all : when.any
    return sumOf(parts, countComparisons) || 1
  }
  checkAttribute(when[0], when[2])
  return 1
}

export function checkQuery({ pk, prefix = '', after, limit }: Query): void {
  checkKeyPart('pk', pk)
  if (prefix) checkKeyPart('sk', prefix)
  if (after !== undefined) checkKeyPart('sk', after)
  if (after?.startsWith(prefix) === false) throw new Error("a query's `after` must begin with its `prefix`")
  if (limit !== undefined && !(Number.isInteger(limit) && limit > 0)) {
    throw new Error(`a query's limit must be a positive integer, not ${limit}`)
  }
}

function checkAttribute(name: string, value: Value | undefined): void {
  if (name === '' || name === '__proto__') throw new Error(`"${name}" cannot be the name of an attribute`)
  if (value === undefined) return
  if (typeof value === 'number') {
    const magnitude = Math.abs(value)
    if (magnitude === 0 || (magnitude >= 1e-130 && magnitude < 1e126)) return
    throw new Error(`attribute ${name} is out of range: ${value}`)
  }
  if (name === 'due' || name === 'dueShard') throw new Error(`attribute ${name} must be a number`)
}

/** A number takes a byte per two significant digits, and up to three more for its exponent, alignment and sign. */
function valueBytes(value: Value): number {
  if (typeof value !== 'number') return Buffer.byteLength(value)
  return Math.ceil(mantissaLength(Math.abs(value)) / 2) + (value < 0 ? 2 : 1)
}

/** With its point. Nearly every number is whole, and counting its digits is faster than printing them. */
function mantissaLength(magnitude: number): number {
  if (!Number.isSafeInteger(magnitude)) return magnitude.toExponential().indexOf('e')
  let digits = 0
  for (let rest = magnitude, tens = 0; rest > 0; rest = tens) {
    tens = Math.floor(rest / 10)
    if (digits > 0 || rest !== tens * 10) digits++
  }
  return digits > 1 ? digits + 1 : 1
}
