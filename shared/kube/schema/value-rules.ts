import { LRUCache } from 'lru-cache'
import { RE2JS, RE2JSException } from 're2js'
import * as z from 'zod'
import { canonicalJson } from '../json.ts'
import { isRecord } from '../object.ts'
import { isQuantity } from '../quantity.ts'
import type { Schema } from './schema.ts'

// No message here quotes the value: it may be a Secret's.

/** What is left of the pattern matching that one object may cost, in characters times pattern size. */
export type Budget = { steps: number }
export const MAX_PATTERN_STEPS = 50_000_000
const MAX_PATTERN_LENGTH = 10_000

/** Returns what is wrong with the value, or nothing. */
type Rule = (value: unknown, schema: Schema, budget: Budget) => string | undefined

const typeOf = (value: unknown): string => (value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value)
const isOfType = (value: unknown, type: string): boolean =>
  type === 'integer' ? Number.isInteger(value) : type === typeOf(value)

function typesOf(schema: Schema): string[] | undefined {
  if (schema['x-kubernetes-int-or-string']) return ['integer', 'string']
  if (schema['x-hubless-builtin'] && schema.format === 'quantity') return ['string', 'number']
  return typeof schema.type === 'string' ? [schema.type] : schema.type
}

export function wrongType(value: unknown, schema: Schema): string | undefined {
  const types = typesOf(schema)
  if (!types || types.some((type) => isOfType(value, type))) return undefined
  return `must be of type ${types.join(' or ')}, not ${typeOf(value)}`
}

function isBase64(text: string): boolean {
  const joined = text.replace(/[\r\n]/g, '')
  return joined.length % 4 === 0 && /^[A-Za-z0-9+/]*={0,2}$/.test(joined)
}

const FORMATS = new Map<string | undefined, [z.ZodType, string]>([
  ['byte', [z.string().refine(isBase64), 'base64']],
  ['date-time', [z.iso.datetime({ offset: true }), 'a time such as 2030-01-31T12:00:00Z']],
  ['date', [z.iso.date(), 'a date such as 2030-01-31']],
  ['ipv4', [z.ipv4(), 'an IPv4 address']],
  ['ipv6', [z.ipv6(), 'an IPv6 address']],
  ['cidr', [z.union([z.cidrv4(), z.cidrv6()]), 'an address range such as 10.0.0.0/8']],
])

const format: Rule = (value, { format, 'x-hubless-builtin': builtin }) => {
  if (builtin && format === 'quantity' && !isQuantity(String(value).trim())) {
    return 'must be a quantity such as 500m, 2 or 1.5Gi'
  }
  if (typeof value === 'number') {
    if (format === 'int64' && Math.abs(value) > 2 ** 63) return 'must fit in 64 bits'
    const isInt32 = format === 'int32' || (builtin && format === 'int-or-string')
    return isInt32 && (value < -(2 ** 31) || value >= 2 ** 31) ? 'must fit in 32 bits' : undefined
  }
  const [check, name] = FORMATS.get(format) ?? []
  return check && typeof value === 'string' && !check.safeParse(value).success ? `must be ${name}` : undefined
}

const MAX_LISTED_CHOICES = 30
const enums = new WeakMap<Schema, { texts: Set<string>; message: string }>()

const choices: Rule = (value, schema) => {
  const allowed = schema.const === undefined ? schema.enum : [schema.const]
  if (!allowed?.length) return undefined
  let known = enums.get(schema)
  if (!known) {
    const texts = allowed.map(canonicalJson)
    const listed = texts.length > MAX_LISTED_CHOICES ? [...texts.slice(0, MAX_LISTED_CHOICES), '...'] : texts
    known = { texts: new Set(texts), message: `Unsupported value: supported values: ${listed.join(', ')}` }
    enums.set(schema, known)
  }
  return known.texts.has(canonicalJson(value)) ? undefined : known.message
}

const bounds: Rule = (value, { minimum, maximum, exclusiveMinimum, exclusiveMaximum, multipleOf }) => {
  if (typeof value !== 'number') return undefined
  const above = exclusiveMinimum === true ? minimum : exclusiveMinimum
  const below = exclusiveMaximum === true ? maximum : exclusiveMaximum
  if (typeof above === 'number' && value <= above) return `must be greater than ${above}`
  if (typeof below === 'number' && value >= below) return `must be less than ${below}`
  if (minimum !== undefined && value < minimum) return `must be at least ${minimum}`
  if (maximum !== undefined && value > maximum) return `must be at most ${maximum}`
  // 0.3 / 0.1 is not quite 3.
  const factor = multipleOf ? value / multipleOf : 0
  return Math.abs(factor - Math.round(factor)) > 1e-9 ? `must be a multiple of ${multipleOf}` : undefined
}

function outside(count: () => number, unit: string, least?: number, most?: number): string | undefined {
  if (least !== undefined && count() < least) return `must have at least ${least} ${unit}`
  return most !== undefined && count() > most ? `must have at most ${most} ${unit}` : undefined
}

const size: Rule = (value, schema) => {
  if (typeof value === 'string')
    return outside(() => [...value].length, 'characters', schema.minLength, schema.maxLength)
  if (Array.isArray(value)) return outside(() => value.length, 'items', schema.minItems, schema.maxItems)
  if (!isRecord(value)) return undefined
  return outside(() => Object.keys(value).length, 'fields', schema.minProperties, schema.maxProperties)
}

const compiled = new LRUCache<string, RE2JS | false>({
  max: 500,
  memoMethod: (source) => {
    try {
      return RE2JS.compile(source)
    } catch (error) {
      // Kubernetes has no such pattern. zod writes some (lookaheads), and checks them itself.
      if (error instanceof RE2JSException) return false
      throw error
    }
  },
})

const pattern: Rule = (value, { pattern: source }, budget) => {
  if (typeof value !== 'string' || typeof source !== 'string') return undefined
  if (source.length > MAX_PATTERN_LENGTH) return `has a pattern of over ${MAX_PATTERN_LENGTH} characters in its schema`
  const expression = compiled.memo(source)
  if (!expression) return undefined
  budget.steps -= value.length * expression.programSize()
  if (budget.steps < 0)
    return `is too long to check against its pattern: the limit for one object is ${MAX_PATTERN_STEPS} steps`
  return expression.test(value) ? undefined : `must match ${source}`
}

export const VALUE_RULES: Rule[] = [format, choices, bounds, size, pattern]
