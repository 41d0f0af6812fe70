import type { KubeObject } from '../../../shared/kube/object.ts'

/** The example's placement asks for this label, so it can never reach a real cluster that joins the same hub. */
export const SIMULATED = { 'hubless.dev/simulated': 'true' }

export const DEMO_MEMBERS = {
  'sim-eu-1': { env: 'prod', region: 'eu' },
  'sim-us-1': { env: 'prod', region: 'us' },
  'sim-ap-1': { env: 'prod', region: 'ap' },
  'sim-dev-1': { env: 'dev', region: 'eu' },
}

export const DEMO_NAME = 'demo-shop'

const app = { app: 'web' }
const inShop = (name: string): KubeObject['metadata'] => ({ name, namespace: DEMO_NAME })

export const DEMO_OBJECTS: KubeObject[] = [
  { apiVersion: 'v1', kind: 'Namespace', metadata: { name: DEMO_NAME } },
  { apiVersion: 'v1', kind: 'ConfigMap', metadata: inShop('settings'), data: { greeting: 'hello' } },
  { apiVersion: 'v1', kind: 'Service', metadata: inShop('web'), spec: { selector: app, ports: [{ port: 80 }] } },
  {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: inShop('web'),
    spec: {
      replicas: 2,
      selector: { matchLabels: app },
      template: { metadata: { labels: app }, spec: { containers: [{ name: 'web', image: 'nginx:1.29' }] } },
    },
  },
  {
    apiVersion: 'fleet.azure.com/v1alpha1',
    kind: 'ClusterResourcePlacement',
    metadata: { name: DEMO_NAME },
    spec: {
      resourceSelectors: [{ group: '', version: 'v1', kind: 'Namespace', name: DEMO_NAME }],
      policy: {
        affinity: {
          clusterAffinity: {
            clusterSelectorTerms: [{ labelSelector: { matchLabels: { ...SIMULATED, env: 'prod' } } }],
          },
        },
      },
    },
  },
]
