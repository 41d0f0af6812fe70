import { canonicalJson, MAX_NESTING, nestsDeeperThan } from '../json.ts'
import { isRecord } from '../object.ts'

/**
 * A set of paths, in the FieldsV1 form itself so that a write need not decode anything. A step is `f:field`,
 * `k:{keys}` or `v:value`. A node is in the set if it has no steps, or has `.`. The empty set is `undefined`.
 */
export type FieldSet = { [step: string]: FieldSet }

export const SELF = '.'
export const LEAF: FieldSet = Object.freeze({})

export function isLeaf(set: FieldSet): boolean {
  for (const _ in set) return false
  return true
}

export const isMember = (set: FieldSet | undefined): boolean => set !== undefined && (SELF in set || isLeaf(set))

const spelledOut = (set: FieldSet): FieldSet => (isLeaf(set) ? { [SELF]: LEAF } : { ...set })

/** The normal form of a node whose own membership is spelled with `.`. */
export function tidy(set: FieldSet): FieldSet | undefined {
  for (const step in set) if (step !== SELF) return set
  return SELF in set ? LEAF : undefined
}

export function union(a: FieldSet | undefined, b: FieldSet | undefined): FieldSet | undefined {
  if (!a || !b) return a ?? b
  if (isLeaf(a) && isLeaf(b)) return a
  const result = spelledOut(a)
  for (const [step, below] of Object.entries(spelledOut(b))) result[step] = union(result[step], below) ?? below
  return result
}

/** A leaf of `paths` takes everything below it too. Returns `set` itself if it loses nothing. */
export function without(set: FieldSet | undefined, paths: FieldSet | undefined): FieldSet | undefined {
  if (!set || !paths) return set
  if (isLeaf(paths)) return undefined
  if (isLeaf(set)) return SELF in paths ? undefined : set
  let result = set
  for (const step in paths) {
    const rest = without(set[step], paths[step])
    if (rest === set[step]) continue
    if (result === set) result = { ...set }
    if (rest) result[step] = rest
    else delete result[step]
  }
  return result === set ? set : tidy(result)
}

/** The members of `paths` that `without` would take something of `set` for. */
export function overlap(set: FieldSet | undefined, paths: FieldSet | undefined, at: string[] = []): string[][] {
  if (!set || !paths) return []
  if (isLeaf(paths)) return [at]
  return Object.keys(paths)
    .sort()
    .flatMap((step) => {
      if (step === SELF) return isMember(set) ? [at] : []
      return set[step] ? overlap(set[step], paths[step], [...at, step]) : []
    })
}

export const contains = (set: FieldSet | undefined, path: string[]): boolean =>
  isMember(path.reduce((node, step) => node?.[step], set))

/** `.spec.containers[name="web"].image` */
export const describePath = (path: string[]): string => path.map(describeStep).join('')

function describeStep(step: string): string {
  const text = step.slice(2)
  if (step.startsWith('f:')) return `.${text}`
  if (step.startsWith('v:')) return `[=${text}]`
  const keys = Object.entries(JSON.parse(text)).map(([name, value]) => `${name}=${JSON.stringify(value)}`)
  return `[${keys.join(',')}]`
}

/** A set that a user wrote, with its steps in our spelling. Throws a SyntaxError if it is none. */
export function parseFieldSet(value: unknown): FieldSet {
  if (!isRecord(value)) throw new SyntaxError('a field set must be an object')
  const set: FieldSet = {}
  for (const [step, below] of Object.entries(value)) {
    if (step === SELF) set[step] = LEAF
    else if (/^[fi]:/.test(step)) set[step] = parseFieldSet(below)
    else if (/^(k:\{|v:)/.test(step)) set[step.slice(0, 2) + respell(step.slice(2))] = parseFieldSet(below)
    else throw new SyntaxError('a step must start with f:, k: or v:')
  }
  return tidy(set) ?? LEAF
}

function respell(json: string): string {
  const value: unknown = JSON.parse(json)
  if (nestsDeeperThan(MAX_NESTING, value)) throw new SyntaxError('a step nests too deeply')
  return canonicalJson(value)
}
