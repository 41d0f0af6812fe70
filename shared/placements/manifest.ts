import { LAST_APPLIED } from '../kube/annotations.ts'
import { valueAt, withValueAt } from '../kube/dotted-path.ts'
import type { KubeObject, Labels } from '../kube/object.ts'

const NAMESPACE_NAME_LABEL = 'kubernetes.io/metadata.name'

const DEPLOYMENT_REVISION = 'deployment.kubernetes.io/revision'
const JOB_UID_LABELS = ['controller-uid', 'batch.kubernetes.io/controller-uid']

function without(map: Labels | undefined, ...keys: string[]): Labels | undefined {
  const rest = Object.entries(map ?? {}).filter(([each]) => !keys.includes(each))
  return rest.length ? Object.fromEntries(rest) : undefined
}

/** What a member gets of an object: what its user wrote, without what the hub added or what only holds on the hub. */
export function toManifest({ apiVersion, kind, metadata, status: _, ...content }: KubeObject): KubeObject {
  const { name, namespace, labels, finalizers } = metadata
  const kept = { name, namespace, labels, annotations: without(metadata.annotations, LAST_APPLIED), finalizers }
  return apiVersion === 'v1' && kind === 'Namespace'
    ? { apiVersion, kind, metadata: { ...kept, labels: without(labels, NAMESPACE_NAME_LABEL) } }
    : { apiVersion, kind, metadata: kept, ...content }
}

function dropKeys(object: KubeObject, path: string, keys: string[]): KubeObject {
  const map = valueAt(object, path) as Labels | undefined
  return map && keys.some((key) => Object.hasOwn(map, key)) ? withValueAt(object, path, without(map, ...keys)) : object
}

function withoutJobUid(job: KubeObject): KubeObject {
  const paths = ['spec.selector.matchLabels', 'spec.template.metadata.labels']
  const bare = paths.reduce((each, path) => dropKeys(each, path, JOB_UID_LABELS), job)
  const selects = Object.values(valueAt(bare, 'spec.selector') ?? {}).some((part) => part !== undefined)
  return bare === job || selects ? bare : withValueAt(bare, 'spec.selector', undefined)
}

/** Without what the controllers of the cluster that it was exported from wrote into it. The same object if they did not. */
export function withoutDerivedFields(object: KubeObject): KubeObject {
  const bare = dropKeys(object, 'metadata.annotations', [DEPLOYMENT_REVISION])
  const isJob = object.apiVersion === 'batch/v1' && object.kind === 'Job'
  return isJob && valueAt(object, 'spec.manualSelector') !== true ? withoutJobUid(bare) : bare
}
