import type { Json } from './api-client.ts'

export const FLEET = '/apis/fleet.azure.com/v1alpha1'
export const MEMBER_CLUSTERS = `${FLEET}/memberclusters`
export const PLACEMENTS = `${FLEET}/clusterresourceplacements`

export const aNamespace = (name: string, labels?: object) => ({
  apiVersion: 'v1',
  kind: 'Namespace',
  metadata: { name, labels },
})

export const aConfigMap = (namespace: string, name: string, data: object = { a: '1' }) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { namespace, name },
  data,
})

export const aDeployment = (namespace: string, name: string, { image = 'nginx:1', replicas = 1 } = {}) => ({
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { namespace, name },
  spec: {
    replicas,
    selector: { matchLabels: { app: name } },
    template: { metadata: { labels: { app: name } }, spec: { containers: [{ name, image }] } },
  },
})

export const onLabels = (matchLabels: object) => ({
  affinity: { clusterAffinity: { clusterSelectorTerms: [{ labelSelector: { matchLabels } }] } },
})

export const selectingNamespace = (name: string) => ({ group: '', version: 'v1', kind: 'Namespace', name })

/** By default, the namespace of the same name on every member. */
export const aPlacement = (
  name: string,
  policy?: object,
  resourceSelectors: object[] = [selectingNamespace(name)],
) => ({
  apiVersion: 'fleet.azure.com/v1alpha1',
  kind: 'ClusterResourcePlacement',
  metadata: { name },
  spec: { resourceSelectors, policy },
})

export const aMemberCluster = (name: string, spec: object = {}, labels?: object) => ({
  apiVersion: 'fleet.azure.com/v1alpha1',
  kind: 'MemberCluster',
  metadata: { name, labels },
  spec: { state: 'Join', identity: { kind: 'ServiceAccount', name: 'agent', namespace: 'fleet-system' }, ...spec },
})

export const conditionIn = (object: Json, type: string): Json =>
  object?.status?.conditions?.find((each: Json) => each.type === type)

/** The objects as one JSON document, for `apply -f -`. */
export const listOf = (...items: object[]): string => JSON.stringify({ apiVersion: 'v1', kind: 'List', items })
