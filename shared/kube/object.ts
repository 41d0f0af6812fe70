export type Labels = Record<string, string>

export type OwnerReference = { apiVersion: string; kind: string; name: string; uid: string; controller?: boolean }

export type ManagedFieldsEntry = {
  manager: string
  operation: 'Apply' | 'Update'
  apiVersion: string
  time?: string
  subresource?: string
  fieldsType: 'FieldsV1'
  fieldsV1: Record<string, unknown>
}

export type ObjectMeta = {
  name: string
  namespace?: string
  generateName?: string
  uid?: string
  resourceVersion?: string
  generation?: number
  creationTimestamp?: string
  deletionTimestamp?: string
  deletionGracePeriodSeconds?: number
  labels?: Labels
  annotations?: Record<string, string>
  finalizers?: string[]
  ownerReferences?: OwnerReference[]
  managedFields?: ManagedFieldsEntry[]
}

/** Objects are shared between callers, so nobody changes one in place. */
export type KubeObject = { apiVersion: string; kind: string; metadata: ObjectMeta; [field: string]: unknown }

export type ObjectRef = { apiVersion: string; kind: string; namespace?: string; name: string }

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value)

export function splitApiVersion(apiVersion: string): { group: string; version: string } {
  const slash = apiVersion.indexOf('/')
  return { group: apiVersion.slice(0, Math.max(0, slash)), version: apiVersion.slice(slash + 1) }
}

export const joinApiVersion = ({ group, version }: { group: string; version: string }): string =>
  group ? `${group}/${version}` : version

export const refOf = ({ apiVersion, kind, metadata: { namespace, name } }: KubeObject): ObjectRef =>
  namespace ? { apiVersion, kind, namespace, name } : { apiVersion, kind, name }

/** What makes two manifests the same object. The version is no part of it. */
export const identityOf = ({ apiVersion, kind, namespace, name }: ObjectRef): string =>
  `${splitApiVersion(apiVersion).group}/${kind}/${namespace ?? ''}/${name}`

/** As people write it: `Deployment shop/web`. */
export const describeRef = ({ kind, namespace, name }: ObjectRef): string =>
  `${kind} ${namespace ? `${namespace}/` : ''}${name}`

/** Kubernetes keeps whole seconds. */
export const timestamp = (ms: number): string => `${new Date(ms).toISOString().slice(0, 19)}Z`
