import { type Cause, StatusError } from '../../kube/errors.ts'
import type { KubeObject } from '../../kube/object.ts'
import { parseLabelSelector } from '../../kube/query-selectors.ts'
import { sameJson } from '../../objects/content.ts'
import type { Admission } from '../../objects/kind.ts'
import { refuseInvalid } from '../../objects/refusals.ts'
import { whyReserved } from '../../placements/select.ts'
import { FEDERATED_CLONE_SET, specOf } from './schema.ts'

export const CLUSTER_SELECTOR = 'hubless.dev/cluster-selector'

export const selectorText = ({ metadata }: KubeObject): string => metadata.annotations?.[CLUSTER_SELECTOR]?.trim() ?? ''

type Check = (object: KubeObject, previous?: KubeObject) => Cause | undefined

const clusterSelector: Check = (object) => {
  const field = `metadata.annotations[${CLUSTER_SELECTOR}]`
  if (specOf(object).intersectWithClusterSelector && !selectorText(object)) {
    return { field, message: 'must hold a label selector, such as env=prod, with spec.intersectWithClusterSelector' }
  }
  try {
    return void parseLabelSelector(selectorText(object))
  } catch (error) {
    if (!(error instanceof StatusError)) throw error
    return { field, message: error.message }
  }
}

const namespace: Check = ({ metadata }) => {
  const message = whyReserved(metadata.namespace ?? '')
  return message ? { field: 'metadata.namespace', message } : undefined
}

const podSelector: Check = (object, previous) => {
  const [now, before] = [object, previous].map((each) => each && specOf(each).cloneSetSpec?.selector)
  return now && before && !sameJson(now, before)
    ? { field: 'spec.cloneSetSpec.selector', message: 'field is immutable' }
    : undefined
}

export function admit(object: KubeObject, { previous }: Admission): KubeObject {
  const causes = [clusterSelector, namespace, podSelector].flatMap((check) => check(object, previous) ?? [])
  refuseInvalid(FEDERATED_CLONE_SET, object.metadata.name, causes)
  return object
}
