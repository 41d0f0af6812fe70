import * as z from 'zod'
import { listAt } from './dotted-path.ts'
import { ownField } from './json.ts'
import { type KubeObject, timestamp } from './object.ts'

export const condition = z.strictObject({
  type: z.string().min(1).max(316),
  status: z.enum(['True', 'False', 'Unknown']),
  reason: z.string().max(1024),
  message: z.string().max(32_768).default(''),
  lastTransitionTime: z.string().max(40),
  observedGeneration: z.int().min(0).optional(),
})
export type Condition = z.infer<typeof condition>

/** What a condition says, before it has a type and a time. */
export type Verdict = Pick<Condition, 'status' | 'reason' | 'message'>

export const findCondition = (conditions: readonly Condition[] | undefined, type: string): Condition | undefined =>
  conditions?.find((each) => each.type === type)

/** One condition per verdict. Its time moves only when its status does. */
export function stampConditions(
  verdicts: Record<string, Verdict | undefined>,
  { previous, now, generation }: { previous?: readonly Condition[]; now: number; generation?: number },
): Condition[] {
  return Object.entries(verdicts).flatMap(([type, verdict]) => {
    if (!verdict) return []
    const before = findCondition(previous, type)
    const lastTransitionTime = before?.status === verdict.status ? before.lastTransitionTime : timestamp(now)
    return [{ type, ...verdict, lastTransitionTime, observedGeneration: generation }]
  })
}

export const conditionsOf = ({ status }: KubeObject): Condition[] | undefined =>
  (status as { conditions?: Condition[] } | undefined)?.conditions

/** Also for a member's object, whose status may have any shape. */
export const conditionOf = (object: KubeObject, type: string): Condition | undefined =>
  listAt(object, 'status.conditions').find((each): each is Condition => ownField(each, 'type') === type)

/** The condition under upstream's reason, where upstream has one for that status. */
export const withReasons = <C extends Pick<Condition, 'status' | 'reason'>>(
  condition: C,
  reasons: Partial<Record<Condition['status'], string>>,
): C => ({ ...condition, reason: reasons[condition.status] ?? condition.reason })
