import { badRequest, causesOf } from './errors.ts'
import { type LabelSelector, labelSelector } from './label-selector.ts'

export type FieldRequirement = { field: string; value: string; equal: boolean }

const MAX_LENGTH = 8192
const LABEL_TERMS = /,((?:[^,(]|\([^)]*\)?)*)/g
const SET_TERM = /^([^\s=!(]+)\s+(in|notin)\s*\(([^()]*)\)$/
const VALUE_TERM = /^([^\s=!]+)\s*(==|!=|=)\s*(\S*)$/
const KEY_TERM = /^(!?)\s*([^\s=!]+)$/
const FIELD_TERM = /^([^=!]+)(==|!=|=)((?:\\[\\,=]|[^\\,=])*)(?:,|$)/

function refuseIfLong(parameter: string, text: string): void {
  if (text.length > MAX_LENGTH) throw badRequest(`${parameter} is longer than ${MAX_LENGTH} characters`)
}

function labelRequirement(term: string): unknown {
  const set = SET_TERM.exec(term)
  if (set) {
    const values = set[3]?.split(',').map((value) => value.trim())
    return { key: set[1], operator: set[2] === 'in' ? 'In' : 'NotIn', values }
  }
  const value = VALUE_TERM.exec(term)
  if (value) return { key: value[1], operator: value[2] === '!=' ? 'NotIn' : 'In', values: [value[3]] }
  const key = KEY_TERM.exec(term)
  if (key) return { key: key[2], operator: key[1] ? 'DoesNotExist' : 'Exists' }
  throw badRequest(`labelSelector: "${term}" is none of k=v, k!=v, k in (v), k notin (v), k and !k`)
}

/** Reads `tier=web,env in (a,b),!canary`. */
export function parseLabelSelector(text: string): LabelSelector {
  refuseIfLong('labelSelector', text)
  if (text.trim() === '') return {}
  const terms = [...`,${text}`.matchAll(LABEL_TERMS)].map(([, term = '']) => term.trim())
  const parsed = labelSelector.safeParse({ matchExpressions: terms.map(labelRequirement) })
  if (parsed.success) return parsed.data
  const [, at, part] = parsed.error.issues[0]?.path ?? []
  const what = part === 'key' ? 'key' : 'value'
  throw badRequest(`labelSelector: the ${what} in "${terms[Number(at)]}" ${causesOf(parsed.error)[0]?.message}`)
}

/** The inverse of `parseLabelSelector`. */
export function formatLabelSelector({ matchLabels = {}, matchExpressions = [] }: LabelSelector): string {
  const expressions = matchExpressions.map(({ key, operator, values }) =>
    values?.length
      ? `${key} ${operator.toLowerCase()} (${values.join(',')})`
      : `${operator === 'Exists' ? '' : '!'}${key}`,
  )
  return [...Object.entries(matchLabels).map(([key, value]) => `${key}=${value}`), ...expressions].join(',')
}

/** Reads `metadata.name=web,type!=Normal`. */
export function parseFieldSelector(text: string): FieldRequirement[] {
  refuseIfLong('fieldSelector', text)
  const requirements: FieldRequirement[] = []
  for (let rest = text; rest !== ''; ) {
    const [term, field = '', operator, value = ''] = FIELD_TERM.exec(rest) ?? []
    if (!term) throw badRequest(`fieldSelector: "${rest}" is neither field=value nor field!=value`)
    requirements.push({ field: field.trim(), value: value.replace(/\\(.)/g, '$1'), equal: operator !== '!=' })
    rest = rest.slice(term.length)
  }
  return requirements
}
