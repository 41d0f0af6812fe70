import type { KubeObject } from '../kube/object.ts'

const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration'
const NAMESPACE_NAME_LABEL = 'kubernetes.io/metadata.name'

function without(map: Record<string, string> | undefined, key: string): Record<string, string> | undefined {
  const rest = Object.entries(map ?? {}).filter(([each]) => each !== key)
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
