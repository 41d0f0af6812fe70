import { listAt, valueAt, withValueAt } from '../kube/dotted-path.ts'
import type { KubeObject } from '../kube/object.ts'

// HorizontalPodAutoscaler is the one built-in kind with two versions. v1 knows only a CPU target.

export const AUTOSCALERS = 'horizontalpodautoscalers.autoscaling'

const CPU = [
  { v1: 'spec.targetCPUUtilizationPercentage', v2: 'spec.metrics', side: 'target', type: { type: 'Utilization' } },
  { v1: 'status.currentCPUUtilizationPercentage', v2: 'status.currentMetrics', side: 'current', type: {} },
]
const ONLY_IN_V2 = ['spec.behavior', 'status.conditions']

const cpuPercentage = (metric: unknown, side: string): unknown =>
  valueAt(metric, 'resource.name') === 'cpu' ? valueAt(metric, `resource.${side}.averageUtilization`) : undefined

export function autoscalerToV1(v2: KubeObject): KubeObject {
  let v1: KubeObject = { ...v2, apiVersion: 'autoscaling/v1' }
  for (const field of CPU) {
    const percentage = listAt(v2, field.v2)
      .map((metric) => cpuPercentage(metric, field.side))
      .find((each) => each !== undefined)
    v1 = withValueAt(withValueAt(v1, field.v2, undefined), field.v1, percentage)
  }
  return ONLY_IN_V2.reduce((object, path) => withValueAt(object, path, undefined), v1)
}

/** What v1 cannot say is taken from `previous`, which is in v2. */
export function autoscalerToV2(v1: KubeObject, previous?: KubeObject): KubeObject {
  let v2: KubeObject = { ...v1, apiVersion: 'autoscaling/v2' }
  for (const { side, type, ...field } of CPU) {
    const averageUtilization = valueAt(v1, field.v1)
    const cpu = { type: 'Resource', resource: { name: 'cpu', [side]: { ...type, averageUtilization } } }
    const before = listAt(previous, field.v2)
    const at = before.findIndex((metric) => cpuPercentage(metric, side) !== undefined)
    const metrics = before.toSpliced(at < 0 ? before.length : at, 1, ...(averageUtilization === undefined ? [] : [cpu]))
    v2 = withValueAt(withValueAt(v2, field.v1, undefined), field.v2, metrics.length ? metrics : undefined)
  }
  return ONLY_IN_V2.reduce((object, path) => withValueAt(object, path, valueAt(previous, path)), v2)
}
