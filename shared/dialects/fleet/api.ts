import { type Condition, findCondition } from '../../kube/conditions.ts'
import type { KubeObject } from '../../kube/object.ts'

export const FLEET = { group: 'fleet.azure.com', version: 'v1alpha1' }
export const FLEET_API_VERSION = `${FLEET.group}/${FLEET.version}`

export const conditionsOf = ({ status }: KubeObject): Condition[] | undefined =>
  (status as { conditions?: Condition[] } | undefined)?.conditions

export const conditionOf = (object: KubeObject, type: string): Condition | undefined =>
  findCondition(conditionsOf(object), type)

/** The condition under upstream's reason, where upstream has one for that status. */
export const withReasons = <C extends Pick<Condition, 'status' | 'reason'>>(
  condition: C,
  reasons: Partial<Record<Condition['status'], string>>,
): C => ({ ...condition, reason: reasons[condition.status] ?? condition.reason })
