import { ownField } from './json.ts'
import { isRecord } from './object.ts'

// Kubernetes has its own dialect of JSONPath: `\.` escapes a dot, and a filter is one comparison, never a script.

type Step = (value: unknown) => unknown[]
export type JsonPath = (root: unknown) => unknown[]

const MAX_LENGTH = 512
const FIELD = /^\.((?:\\.|[^\\.[\]()\s])+)/
const QUOTED = /^\.?\[(?:'([^']*)'|"([^"]*)")\]/
const INDEX = /^\.?\[(-?\d+)\]/
const SLICE = /^\.?\[(?:\*|(-?\d+)?:(-?\d+)?)\]/
const FILTER = /^\.?\[\?\(\s*@([^=!<>()\s]*)\s*(?:(==|!=|<=|>=|<|>)\s*("[^"]*"|'[^']*'|[\w.+-]+)\s*)?\)\]/

const present = (value: unknown): unknown[] => (value === undefined ? [] : [value])
const itemsOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : [])

function literalOf(text: string): unknown {
  if (/^["']/.test(text)) return text.slice(1, -1)
  return text === 'true' || text === 'false' ? text === 'true' : Number(text)
}

function compare(left: unknown, operator: string, right: unknown): boolean {
  if (left === right) return operator !== '!=' && operator.includes('=')
  if (operator === '!=') return true
  if (operator === '==' || typeof left !== typeof right) return false
  return (left as number) < (right as number) === operator.startsWith('<')
}

function filterStep([, path = '', operator, literal = '']: RegExpExecArray): Step | undefined {
  const find = parseJsonPath(path)
  if (!find) return undefined
  const wanted = literalOf(literal)
  return (list) =>
    itemsOf(list).filter((item) => find(item).some((found) => !operator || compare(found, operator, wanted)))
}

function fieldStep([, name = '']: RegExpExecArray): Step {
  if (name === '*') return (value) => (isRecord(value) ? Object.values(value) : itemsOf(value))
  const key = name.replace(/\\(.)/g, '$1')
  return (value) => present(ownField(value, key))
}

const STEPS: [RegExp, (match: RegExpExecArray) => Step | undefined][] = [
  [FIELD, fieldStep],
  [QUOTED, (match) => (value) => present(ownField(value, match[1] ?? match[2] ?? ''))],
  [INDEX, (match) => (list) => present(itemsOf(list).at(Number(match[1])))],
  [SLICE, (match) => (list) => itemsOf(list).slice(Number(match[1] ?? 0), Number(match[2] ?? Infinity))],
  [FILTER, filterStep],
]

/** Fields, indexes, slices, wildcards and filters. Nothing for any other text. */
export function parseJsonPath(text: string): JsonPath | undefined {
  if (text.length > MAX_LENGTH) return undefined
  const steps: Step[] = []
  for (let rest = text.trim(); rest !== ''; ) {
    const [pattern, toStep] = STEPS.find(([each]) => each.test(rest)) ?? []
    const match = pattern?.exec(rest)
    const step = match && toStep?.(match)
    if (!step) return undefined
    steps.push(step)
    rest = rest.slice(match[0].length)
  }
  return (root) => steps.reduce((values, step) => values.flatMap((value) => step(value)), [root])
}
