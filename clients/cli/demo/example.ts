// What the demo places: something in each dialect.
import type { KubeObject, Labels } from '../../../shared/kube/object.ts'
import { HUBLESS_API_VERSION } from '../../../shared/members/member.ts'
import { SIMULATED } from './fleet.ts'

export const DEMO_NAME = 'demo-shop'
export const STAGED_NAME = 'demo-checkout'
export const LAB = 'demo-lab'
const PEERS = ['sim-eu-west-8', 'sim-eu-west-7', 'sim-us-east-8']

const KUBEFLEET = 'placement.kubernetes-fleet.io/v1beta1'
const CROSSPLANE = 'workload.crossplane.io/v1alpha1'

/** `name` may be `namespace/name`. */
function object(apiVersion: string, kind: string, name: string, rest: object = {}, more: object = {}): KubeObject {
  const [own = '', namespace] = name.split('/').reverse()
  return { apiVersion, kind, metadata: { name: own, namespace, ...more }, ...rest }
}

const namespace = (name: string): KubeObject => object('v1', 'Namespace', name)

const pods = (app: string, image: string, more: object = {}): object => ({
  selector: { matchLabels: { app } },
  template: { metadata: { labels: { app } }, spec: { containers: [{ name: app, image }], ...more } },
})

const deployment = (home: string, app: string, image: string): KubeObject =>
  object('apps/v1', 'Deployment', `${home}/${app}`, { spec: { replicas: 2, ...pods(app, image) } })

const selecting = (name: string): object[] => [{ group: '', version: 'v1', kind: 'Namespace', name }]

const simulated = (labels: Labels = {}): object => ({
  clusterSelectorTerms: [{ labelSelector: { matchLabels: { ...SIMULATED, ...labels } } }],
})

function kubeFleet(name: string, selector: object, more?: object): KubeObject {
  const policy = { affinity: { clusterAffinity: { requiredDuringSchedulingIgnoredDuringExecution: selector } } }
  const strategy = { rollingUpdate: { maxUnavailable: '100%' } }
  return object(
    KUBEFLEET,
    'ClusterResourcePlacement',
    name,
    { spec: { resourceSelectors: selecting(name), policy, strategy } },
    more,
  )
}

const SHOP_SETTINGS = object('v1', 'ConfigMap', `${DEMO_NAME}/settings`, { data: { greeting: 'hello' } })

const shop = [
  namespace(DEMO_NAME),
  SHOP_SETTINGS,
  object('v1', 'Service', `${DEMO_NAME}/web`, { spec: { selector: { app: 'web' }, ports: [{ port: 80 }] } }),
  deployment(DEMO_NAME, 'web', 'nginx:1.29'),
  object('fleet.azure.com/v1alpha1', 'ClusterResourcePlacement', DEMO_NAME, {
    spec: {
      resourceSelectors: selecting(DEMO_NAME),
      policy: { affinity: { clusterAffinity: simulated({ env: 'prod' }) } },
    },
  }),
]

const stage = (env: string, more: object = {}): object => ({
  ...{ name: env, labelSelector: { matchLabels: { env } }, maxConcurrency: '50%' },
  ...more,
})

const rings = object(KUBEFLEET, 'ClusterStagedUpdateStrategy', 'demo-rings', {
  spec: { stages: [stage('staging'), stage('canary'), stage('prod', { beforeStageTasks: [{ type: 'Approval' }] })] },
})

const outsideDev = {
  clusterSelectorTerms: [
    {
      labelSelector: { matchLabels: SIMULATED, matchExpressions: [{ key: 'env', operator: 'NotIn', values: ['dev'] }] },
    },
  ],
}

const checkout = (version: string, more?: object): KubeObject[] => [
  namespace(STAGED_NAME),
  deployment(STAGED_NAME, 'api', `example.com/checkout:${version}`),
  kubeFleet(STAGED_NAME, outsideDev, more),
]

export const LOGS_NAME = 'demo-logs'
export const LOGS = [
  namespace(LOGS_NAME),
  object('apps/v1', 'DaemonSet', `${LOGS_NAME}/collector`, {
    spec: pods('collector', 'example.com/collector:3.1', {
      volumes: [{ name: 'logs', hostPath: { path: '/var/log' } }],
    }),
  }),
  kubeFleet(LOGS_NAME, simulated()),
]

const search = [
  namespace('demo-search'),
  object(
    'federation.kruise.io/v1alpha1',
    'FederatedCloneSet',
    'demo-search/index',
    {
      spec: {
        totalReplicas: 24,
        clusters: Object.fromEntries(
          ['sim-eu-west-2', 'sim-us-east-2', 'sim-us-west-1', 'sim-ap-south-2'].map((name, at) => [
            name,
            { weight: 4 - at },
          ]),
        ),
        intersectWithClusterSelector: true,
        cloneSetSpec: pods('index', 'example.com/index:8.2'),
      },
    },
    { annotations: { 'hubless.dev/cluster-selector': 'hubless.dev/simulated=true,env=prod' } },
  ),
]

const till = [
  namespace('demo-stores'),
  object(
    CROSSPLANE,
    'KubernetesTarget',
    'demo-stores/lima',
    { spec: { clusterRef: { name: 'sim-sa-east-3' } } },
    { labels: SIMULATED },
  ),
  object(CROSSPLANE, 'KubernetesApplication', 'demo-stores/till', {
    spec: {
      resourceSelector: { matchLabels: { app: 'till' } },
      targetSelector: { matchLabels: SIMULATED },
      resourceTemplates: [namespace('demo-till'), deployment('demo-till', 'till', 'example.com/till:1.4')].map(
        (template) => ({
          metadata: { name: `till-${template.kind.toLowerCase()}`, labels: { app: 'till' } },
          spec: { template },
        }),
      ),
    },
  }),
]

const sharing = PEERS.map((name, at) =>
  object('config.liqo.io/v1alpha1', 'ClusterConfig', name, {
    spec: {
      discoveryConfig: {
        ...{ name: 'demo', service: '_liqo_api._tcp', domain: 'local.', port: 6443, ttl: 90 },
        ...{ enableDiscovery: true, enableAdvertisement: true, autojoin: at < 2 },
      },
      authConfig: { enableAuthentication: false },
      resourceSharingConfig: {
        outgoingConfig: { resourceSharingPercentage: 30, enableBroadcaster: true },
        ingoingConfig: { acceptPolicy: at ? 'Manual' : 'AutoAcceptMax', maxAcceptableAdvertisement: 5 },
      },
      liqonetConfig: {
        podCIDR: '10.244.0.0/16',
        serviceCIDR: '10.96.0.0/12',
        reservedSubnets: [],
        additionalPools: [],
      },
    },
  }),
)

// Liqo offloads what runs on a member, so a placement first puts something there.
const offloading = [
  namespace('demo-batch'),
  deployment('demo-batch', 'encoder', 'example.com/encoder:5'),
  object(KUBEFLEET, 'ClusterResourcePlacement', 'demo-batch', {
    spec: {
      resourceSelectors: selecting('demo-batch'),
      policy: { placementType: 'PickFixed', clusterNames: [PEERS[0]] },
    },
  }),
  object(
    'offloading.liqo.io/v1alpha1',
    'NamespaceOffloading',
    'demo-batch/offloading',
    { spec: {} },
    { labels: { 'hubless.dev/member': PEERS[0] } },
  ),
]

export const LAB_WORKSPACE = object(HUBLESS_API_VERSION, 'Workspace', LAB, {
  spec: { description: 'kcp places each of its namespaces on one of its own members' },
})

export const DEMO_OBJECTS = [...shop, rings, ...checkout('2.3.0'), ...search, ...till, ...sharing, ...offloading]

/** It goes through two stages, and then waits for an approval. */
export const NEXT_RELEASE = checkout('2.4.0', { annotations: { 'hubless.dev/rollout-strategy': rings.metadata.name } })

/** kcp places every namespace of a workspace, so it gets one to itself. */
export const labObjects = (members: string[]): KubeObject[] => [
  ...members.map((name) => object('workload.kcp.dev/v1alpha1', 'WorkloadCluster', name)),
  namespace('notebooks'),
  deployment('notebooks', 'jupyter', 'example.com/jupyter:7'),
]
