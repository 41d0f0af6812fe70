// A placement's own word on what ready means for a kind.
import { conditionOf } from '../kube/conditions.ts'
import { ownField } from '../kube/json.ts'
import { parseJsonPath } from '../kube/json-path.ts'
import type { KubeObject, ObjectRef } from '../kube/object.ts'
import type { ApplyRules, ReadyRule } from '../wire/works.ts'
import { groupKind } from './order.ts'

export const readyRulesFor = (ref: ObjectRef, { readyWhen = [] }: ApplyRules): ReadyRule[] =>
  readyWhen.filter(({ group, kind }) => `${group}/${kind}` === groupKind(ref))

const textsAt = (live: KubeObject, path: string): string[] =>
  (parseJsonPath(path)?.(live) ?? [])
    .filter((value) => value !== null && value !== '')
    .map((value) => (typeof value === 'string' ? value : JSON.stringify(value)))

/** Why the rule does not hold, or nothing if it does. */
export function unmet(rule: ReadyRule, live: KubeObject): string | undefined {
  if ('condition' in rule) {
    const condition = conditionOf(live, rule.condition)
    const [status, ...why] = ['status', 'reason', 'message'].map((field) => ownField(condition, field))
    if (status === rule.equals) return undefined
    if (typeof status !== 'string') return `it has no condition ${rule.condition} yet`
    return [`${rule.condition}=${status}`, ...why.filter((text) => text && typeof text === 'string')].join(': ')
  }
  const { path, equals } = rule
  const found = textsAt(live, path)
  if (!found.length) return `${path} is not set yet`
  const wanted = equals?.startsWith('.') ? textsAt(live, equals)[0] : equals
  const other = equals === undefined ? undefined : found.find((text) => text !== wanted)
  if (other === undefined) return undefined
  // Only a status is sure to hold no secret.
  return path.startsWith('.status.') ? `${path} is ${other}, not ${equals}` : `${path} is not ${equals}`
}
