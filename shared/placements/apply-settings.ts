import * as z from 'zod'
import { parseJsonPath } from '../kube/json-path.ts'
import type { ApplyRules, ReadyRule } from '../wire/works.ts'
import type { PlacementSpec } from './placement.ts'

export type Applying = Pick<PlacementSpec, 'takeOver' | 'rules'>

const MAX_READY_RULES = 50
const MAX_READY_RULE_LENGTH = 512
const READY_RULE = /^([A-Z][A-Za-z0-9]*)(?:\.([a-z0-9.-]+))?\s*:\s*(\S.*)$/
/** A type has dots only in its prefix, so a path that lacks its first dot is not taken for one. */
const CONDITION_TEST = /^((?:[a-z0-9.-]+\/)?[A-Za-z][\w-]*)(?:\s*=\s*(True|False|Unknown))?$/
/** A `=` inside brackets belongs to a filter. */
const PATH_TEST = /^(\.(?:\[[^\]]*\]|[^=[])+)(?:=\s*([^=\s].*))?$/

function parseReadyRule(text: string): ReadyRule | undefined {
  const [, kind, group = '', test = ''] = READY_RULE.exec(text) ?? []
  if (!kind) return undefined
  const [, condition, status = 'True'] = CONDITION_TEST.exec(test) ?? []
  if (condition) return { group, kind, condition, equals: status }
  const [, path, equals] = PATH_TEST.exec(test) ?? []
  if (!path || !parseJsonPath(path) || (equals?.startsWith('.') && !parseJsonPath(equals))) return undefined
  return { group, kind, path: path.trim(), ...(equals && { equals }) }
}

const readyRules = z.string().transform((text, context): ReadyRule[] => {
  const parts = text.split(/[;\n]/).flatMap((part) => part.trim() || [])
  const refuse = (message: string): never => {
    context.addIssue({ code: 'custom', message })
    return z.NEVER
  }
  if (!parts.length || parts.length > MAX_READY_RULES) return refuse(`must have 1 to ${MAX_READY_RULES} rules`)
  const long = parts.findIndex(({ length }) => length > MAX_READY_RULE_LENGTH) + 1
  if (long) return refuse(`rule ${long} must have at most ${MAX_READY_RULE_LENGTH} characters`)
  const rules = parts.map(parseReadyRule)
  const bad = rules.indexOf(undefined) + 1
  if (bad) return refuse(`rule ${bad} must be like Widget.example.com: Synced, or Widget.example.com: .status.phase=Up`)
  return rules as ReadyRule[]
})

/** The `hubless.dev` annotations that say how objects are applied, without that prefix. */
export const applySettings = z.object({
  drift: z.enum(['correct', 'report'], 'must be correct or report').optional(),
  compare: z.enum(['partial', 'full'], 'must be partial or full').optional(),
  'take-over': z
    .enum(['always', 'if-no-diff', 'adopt', 'never'], 'must be always, if-no-diff, adopt or never')
    .optional(),
  'report-only': z.enum(['true', 'false'], 'must be "true" or "false"').optional(),
  'ready-when': readyRules.optional(),
})

/** Only what is set, so that equal rules make equal works. */
export function tidyRules(rules: ApplyRules): ApplyRules | undefined {
  const set = Object.entries(rules).filter(([, value]) => value)
  return set.length ? Object.fromEntries(set) : undefined
}

/** An annotation wins over the dialect, but cannot make a placement write that its own spec says only compares. */
export function withApplySettings({ takeOver, rules }: Applying, set: z.infer<typeof applySettings>): Applying {
  const { drift, compare, 'take-over': takingOver } = set
  return {
    takeOver: takingOver ? takingOver === 'always' : takeOver,
    rules: tidyRules({
      ...rules,
      ...(drift && { keepDrift: drift === 'report' }),
      ...(compare && { compareAll: compare === 'full' }),
      ...(takingOver && { takeOverIfSame: takingOver === 'if-no-diff', adopt: takingOver === 'adopt' }),
      ...(set['report-only'] === 'true' && { reportOnly: true }),
      ...(set['ready-when'] && { readyWhen: set['ready-when'] }),
    }),
  }
}
