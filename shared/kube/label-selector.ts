import * as z from 'zod'
import { labels, labelValue, qualifiedName } from './names.ts'
import type { Labels } from './object.ts'

const takesValues = (operator: string): boolean => operator === 'In' || operator === 'NotIn'

const requirement = z
  .strictObject({
    key: qualifiedName,
    operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist']),
    values: z.array(labelValue).optional(),
  })
  .refine(({ operator, values = [] }) => takesValues(operator) === values.length > 0, {
    path: ['values'],
    message: 'must have entries with In or NotIn, and none with Exists or DoesNotExist',
  })
export type Requirement = z.infer<typeof requirement>

export const labelSelector = z.strictObject({
  matchLabels: labels.optional(),
  matchExpressions: z.array(requirement).optional(),
})
export type LabelSelector = z.infer<typeof labelSelector>

function meets({ key, operator, values = [] }: Requirement, present: Labels): boolean {
  const value = Object.hasOwn(present, key) ? present[key] : undefined
  if (!takesValues(operator)) return (value !== undefined) === (operator === 'Exists')
  return (value !== undefined && values.includes(value)) === (operator === 'In')
}

/** The empty selector matches everything. */
export function matchesLabels({ matchLabels, matchExpressions }: LabelSelector, present: Labels = {}): boolean {
  for (const key in matchLabels) if (present[key] !== matchLabels[key]) return false
  return matchExpressions?.every((each) => meets(each, present)) ?? true
}
