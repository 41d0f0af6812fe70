// The Store's values, conditions and updates in DynamoDB's terms.
import type { AttributeValue } from '@aws-sdk/client-dynamodb'
import { type Condition, exists, type Item, isNew, type Update, type Value } from '../../shared/state/store.ts'

export type Attributes = Record<string, AttributeValue>

// The SDK's document client would read large numbers as BigInt, which is not a Value.
function toAttribute(value: Value): AttributeValue {
  if (typeof value === 'string') return { S: value }
  return typeof value === 'number' ? { N: String(value) } : { B: value }
}

const fromAttribute = ({ S, N, B }: AttributeValue): Value => S ?? (B ? new Uint8Array(B) : Number(N))

export const toAttributes = (item: Item): Attributes =>
  Object.fromEntries(
    Object.entries(item).flatMap(([name, value]) => (value === undefined ? [] : [[name, toAttribute(value)]])),
  )

export const toItem = (attributes: Attributes): Item =>
  Object.fromEntries(Object.entries(attributes).map(([name, value]) => [name, fromAttribute(value)])) as Item

/** Builds the expressions of one request. Every name and value goes in by placeholder, never as text. */
export class Expressions {
  readonly #names: string[] = []
  readonly #values: Value[] = []

  name(name: string): string {
    return `#${this.#names.push(name) - 1}`
  }

  value(value: Value): string {
    return `:${this.#values.push(value) - 1}`
  }

  condition(when: Condition): string {
    if ('all' in when) return when.all.length > 0 ? this.#join(when.all, 'AND') : this.#join([exists, isNew], 'OR')
    if ('any' in when) return when.any.length > 0 ? this.#join(when.any, 'OR') : this.#join([exists, isNew], 'AND')
    const [name, test, operand] = when
    if (operand !== undefined) return `${this.name(name)} ${test} ${this.value(operand)}`
    return `${test === 'present' ? 'attribute_exists' : 'attribute_not_exists'}(${this.name(name)})`
  }

  update({ set = {}, add = {} }: Update): string {
    const actions = { SET: [] as string[], REMOVE: [] as string[], ADD: [] as string[] }
    for (const [name, value] of Object.entries(set)) {
      if (value === undefined) actions.REMOVE.push(this.name(name))
      else actions.SET.push(`${this.name(name)} = ${this.value(value)}`)
    }
    for (const [name, amount] of Object.entries(add)) actions.ADD.push(`${this.name(name)} ${this.value(amount)}`)
    const clauses = Object.entries(actions).filter(([, parts]) => parts.length > 0)
    // Servers differ on an update with no expression. Removing an attribute that no item can have is the same on all.
    if (clauses.length === 0) return `REMOVE ${this.name('__proto__')}`
    return clauses.map(([verb, parts]) => `${verb} ${parts.join(', ')}`).join(' ')
  }

  /** Call it last. DynamoDB refuses an empty map. */
  placeholders(): { ExpressionAttributeNames?: Record<string, string>; ExpressionAttributeValues?: Attributes } {
    const names = this.#names.map((name, index) => [`#${index}`, name])
    const values = this.#values.map((value, index) => [`:${index}`, toAttribute(value)])
    return {
      ExpressionAttributeNames: names.length > 0 ? Object.fromEntries(names) : undefined,
      ExpressionAttributeValues: values.length > 0 ? Object.fromEntries(values) : undefined,
    }
  }

  /** DynamoDB refuses doubled parentheses, so a lone part gets none. */
  #join(parts: readonly Condition[], operator: string): string {
    const joined = parts.map((part) => this.condition(part)).join(` ${operator} `)
    return parts.length > 1 ? `(${joined})` : joined
  }
}
