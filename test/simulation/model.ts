// What users write in each dialect, and what members should then hold. It shares no code with the hub.
import { aConfigMap, aDeployment, aNamespace, aPlacement, onLabels, selectingNamespace } from '../support/objects.ts'

export const SITES = ['a', 'b', 'c']
/** The one member of the workspace in which kcp places every namespace. */
export const LAB = 'lab'

export const DIALECTS = [
  'fleet',
  'budget',
  'clash',
  'kubefleet',
  'evict',
  'staged',
  'kruise',
  'crossplane',
  'kcp',
  'liqo',
  'native',
] as const
export type Dialect = (typeof DIALECTS)[number]

/** An app has the name of its dialect, and so has its namespace. */
export type App = {
  name: Dialect
  isPlaced: boolean
  version: number
  hasExtra: boolean
  isBroken: boolean
  hasOverride: boolean
  env: string
}
export type Fleet = Record<string, { env: string; isDrained: boolean }>

/** The apps whose settings an override may mark with each member's name and label. */
export const OVERRIDABLE: Dialect[] = ['fleet', 'budget', 'evict', 'staged', 'native']
/** The first stage of `staged`. */
export const CANARY = 'a'

export const imageOf = ({ version, isBroken }: App) => `web:${version}${isBroken ? '-broken' : ''}`
export const FEWEST_REPLICAS = 3
export const totalOf = ({ version }: App) => FEWEST_REPLICAS + (version % 5)

export const settingsOf = ({ name, version }: App) => aConfigMap(name, 'settings', { version: `${version}` })
export const extraOf = ({ name }: App) => aConfigMap(name, 'extra')
const webOf = (app: App) => aDeployment(app.name, 'web', { image: imageOf(app) })
const cargoOf = (app: App) => [
  aNamespace(app.name),
  settingsOf(app),
  webOf(app),
  ...(app.hasExtra ? [extraOf(app)] : []),
]

const object = (apiVersion: string, kind: string, metadata: object, spec: object) => ({
  apiVersion,
  kind,
  metadata,
  spec,
})
const KUBEFLEET = 'placement.kubernetes-fleet.io/v1beta1'
const CROSSPLANE = 'workload.crossplane.io/v1alpha1'

const overrideOf = ({ name }: App) =>
  object(
    KUBEFLEET,
    'ResourceOverride',
    { namespace: name, name: 'mark' },
    {
      resourceSelectors: [{ group: '', version: 'v1', kind: 'ConfigMap', name: 'settings' }],
      policy: {
        overrideRules: [
          {
            clusterSelector: { clusterSelectorTerms: [] },
            jsonPatchOverrides: [
              { op: 'add', path: '/data/mark', value: `\${MEMBER-CLUSTER-NAME} \${MEMBER-CLUSTER-LABEL-KEY-env}` },
            ],
          },
        ],
      },
    },
  )

export const budgetOf = (minAvailable: number) =>
  object(KUBEFLEET, 'ClusterResourcePlacementDisruptionBudget', { name: 'evict' }, { minAvailable })

export const evictionOf = (clusterName: string, name: string) =>
  object(KUBEFLEET, 'ClusterResourcePlacementEviction', { name }, { placementName: 'evict', clusterName })

const sharing = (name: string) =>
  object(
    'config.liqo.io/v1alpha1',
    'ClusterConfig',
    { name },
    {
      discoveryConfig: {
        name,
        service: '_liqo_api._tcp',
        domain: 'local.',
        port: 6443,
        ttl: 90,
        enableDiscovery: true,
        enableAdvertisement: true,
        autojoin: true,
      },
      authConfig: { enableAuthentication: false },
      resourceSharingConfig: {
        outgoingConfig: { resourceSharingPercentage: 30, enableBroadcaster: true },
        ingoingConfig: { acceptPolicy: 'AutoAcceptMax', maxAcceptableAdvertisement: 5 },
      },
      liqonetConfig: {
        podCIDR: '10.244.0.0/16',
        serviceCIDR: '10.96.0.0/12',
        reservedSubnets: [],
        additionalPools: [],
      },
    },
  )

/** The last is the one that places. */
const PLACING: Record<Dialect, (app: App) => object[]> = {
  fleet: ({ name, env }) => [aPlacement(name, onLabels({ env }))],
  budget: ({ name }) => [
    { ...aPlacement(name), metadata: { name, annotations: { 'hubless.dev/min-available': '2' } } },
  ],
  clash: ({ name }) => [aPlacement(name)],
  kubefleet: ({ name }) => [
    object(
      KUBEFLEET,
      'ClusterResourcePlacement',
      { name },
      {
        resourceSelectors: [selectingNamespace(name)],
        strategy: { rollingUpdate: { maxUnavailable: 1, unavailablePeriodSeconds: 1 } },
      },
    ),
  ],
  evict: ({ name }) => [
    budgetOf(2),
    object(
      KUBEFLEET,
      'ClusterResourcePlacement',
      { name },
      {
        resourceSelectors: [selectingNamespace(name)],
        strategy: { rollingUpdate: { unavailablePeriodSeconds: 1 } },
      },
    ),
  ],
  staged: ({ name }) => [
    object(
      KUBEFLEET,
      'ClusterStagedUpdateStrategy',
      { name },
      {
        stages: [
          { name: 'canary', labelSelector: { matchLabels: { site: CANARY } } },
          { name: 'rest', labelSelector: {} },
        ],
      },
    ),
    {
      ...aPlacement(name),
      metadata: {
        name,
        annotations: {
          'hubless.dev/rollout-strategy': name,
          'hubless.dev/rollback': 'true',
          'hubless.dev/progress-deadline': '1m',
        },
      },
    },
  ],
  kruise(app) {
    const { selector, template } = webOf(app).spec
    const spec = { totalReplicas: totalOf(app), rebalance: true, cloneSetSpec: { selector, template } }
    return [object('federation.kruise.io/v1alpha1', 'FederatedCloneSet', { namespace: app.name, name: 'web' }, spec)]
  },
  crossplane: (app) => [
    object(CROSSPLANE, 'KubernetesTarget', { namespace: app.name, name: 'b' }, { clusterRef: { name: 'b' } }),
    object(
      CROSSPLANE,
      'KubernetesApplication',
      { namespace: app.name, name: 'web' },
      {
        resourceSelector: { matchLabels: { app: 'web' } },
        targetSelector: {},
        resourceTemplates: cargoOf(app).map((template) => ({
          metadata: { name: `web-${template.metadata.name}`, labels: { app: 'web' } },
          spec: { template },
        })),
      },
    ),
  ],
  kcp: () => [{ apiVersion: 'workload.kcp.dev/v1alpha1', kind: 'WorkloadCluster', metadata: { name: LAB } }],
  liqo: ({ name }) => [
    ...['a', 'b'].map(sharing),
    aPlacement(name, { clusterNames: ['a'] }),
    object(
      'offloading.liqo.io/v1alpha1',
      'NamespaceOffloading',
      { namespace: name, name: 'offloading', labels: { 'hubless.dev/member': 'a' } },
      {},
    ),
  ],
  native: (app) => [
    object(
      'hubless.dev/v1alpha1',
      'Placement',
      { name: app.name },
      {
        objects: cargoOf(app).map(({ apiVersion, kind, metadata: { name, namespace } }) => ({
          apiVersion,
          kind,
          name,
          namespace,
        })),
        memberSelector: { matchLabels: { env: app.env } },
      },
    ),
  ],
}

export const manifestsOf = (app: App): object[] => [
  ...cargoOf(app),
  ...(app.hasOverride ? [overrideOf(app)] : []),
  ...(app.isPlaced ? PLACING[app.name](app) : []),
]
export const placementOf = (app: App): object => PLACING[app.name](app).at(-1) as object

/** Where `namespace/settings`, `namespace/extra` and the workload `web` belong, as `member namespace`. */
export function placesOf(app: App, fleet: Fleet): string[] {
  const { name, isPlaced, env } = app
  const on = (sites: string[]) => sites.flatMap((site) => (fleet[site]?.isDrained ? [] : `${site} ${name}`))
  if (name === 'liqo')
    return fleet.a.isDrained ? [] : [...on(['a']), ...(isPlaced && !fleet.b.isDrained ? ['b liqo-a'] : [])]
  if (!isPlaced) return []
  if (name === 'fleet' || name === 'native') return on(SITES.filter((site) => fleet[site].env === env))
  return on(name === 'crossplane' ? ['b'] : name === 'kcp' ? [LAB] : SITES)
}

/** As `member Kind/namespace/name`. */
export const wantedOf = (app: App, fleet: Fleet): string[] =>
  placesOf(app, fleet).flatMap((place) => {
    const [site, namespace] = place.split(' ')
    const ids =
      app.name === 'kruise'
        ? ['CloneSet/web']
        : ['Deployment/web', 'ConfigMap/settings', ...(app.hasExtra ? ['ConfigMap/extra'] : [])]
    return ids.map((id) => `${site} ${id.replace('/', `/${namespace}/`)}`)
  })
