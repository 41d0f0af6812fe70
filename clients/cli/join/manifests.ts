import { brotliCompressSync, constants } from 'node:zlib'
import { SYSTEM_NAMESPACE } from '../../../shared/applier/member-api.ts'
import type { KubeObject, Labels, ObjectMeta } from '../../../shared/kube/object.ts'
import { digest } from '../../../shared/runtime/digest.ts'
import { JOIN_TOKEN_VARIABLE } from '../../agent/options.ts'

export type Installation = {
  name: string
  token: string
  labels: Labels
  heartbeatSeconds?: number
  /** An image built from the agent's Dockerfile, or the text of the bundle for the Node image to run. */
  code: { image: string } | { bundle: string }
}

export type Placed = { path: string; object: KubeObject }

const AGENT = 'hubless-agent'
const TOKEN_SECRET = `${AGENT}-token`
const NODE_IMAGE = 'docker.io/library/node:24-alpine'
const PACKED = '/var/run/hubless/packed'
const UNPACKED = '/var/run/hubless/unpacked'
const NOBODY = 65532
/** Higher takes seconds longer for a few percent. */
const BROTLI_QUALITY = 9

export const NAMESPACE_PATH = `/api/v1/namespaces/${SYSTEM_NAMESPACE}`
export const TOKEN_PATH = `${NAMESPACE_PATH}/secrets/${TOKEN_SECRET}`
export const DEPLOYMENT_PATH = `/apis/apps/v1/namespaces/${SYSTEM_NAMESPACE}/deployments/${AGENT}`
export const LOGS_COMMAND = `kubectl -n ${SYSTEM_NAMESPACE} logs deployment/${AGENT}`

export const PUSH_ACCOUNT = 'hubless-push'

const labelsOf = (name: string): Labels => ({ 'app.kubernetes.io/name': name })
const metadataOf = (name: string): ObjectMeta => ({ name, namespace: SYSTEM_NAMESPACE, labels: labelsOf(name) })
const labels = labelsOf(AGENT)
const metadata = metadataOf(AGENT)

/** It changes with anything that the pod reads only at its start, and so replaces the pod. */
const FINGERPRINT_LABEL = 'hubless.dev/installation'
const fingerprint = ({ name, token, labels, heartbeatSeconds, code }: Installation): string =>
  Buffer.from(digest(JSON.stringify([name, token, labels, heartbeatSeconds, code])), 'base64url').toString('hex')

export const podSelector = (installation: Installation): string => `${FINGERPRINT_LABEL}=${fingerprint(installation)}`

const START_SCRIPT = `import { readFileSync, writeFileSync } from 'node:fs'
import { brotliDecompressSync } from 'node:zlib'
writeFileSync('${UNPACKED}/agent.mjs', brotliDecompressSync(readFileSync('${PACKED}/agent.mjs.br')))
await import('${UNPACKED}/agent.mjs')
`

/** A placement may hold any kind, roles included, so no narrower role would do. */
const roleBindingFor = (account: string): Placed => ({
  path: `/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/${account}`,
  object: {
    apiVersion: 'rbac.authorization.k8s.io/v1',
    kind: 'ClusterRoleBinding',
    metadata: { name: account, labels: labelsOf(account) },
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'cluster-admin' },
    subjects: [{ kind: 'ServiceAccount', name: account, namespace: SYSTEM_NAMESPACE }],
  },
})

export const roleBinding = roleBindingFor(AGENT)

export function accountManifests(account: string): Placed[] {
  const namespace = { name: SYSTEM_NAMESPACE, labels: { 'pod-security.kubernetes.io/enforce': 'restricted' } }
  return [
    { path: NAMESPACE_PATH, object: { apiVersion: 'v1', kind: 'Namespace', metadata: namespace } },
    {
      path: `${NAMESPACE_PATH}/serviceaccounts/${account}`,
      object: { apiVersion: 'v1', kind: 'ServiceAccount', metadata: metadataOf(account) },
    },
    roleBindingFor(account),
  ]
}

/** The member's token controller fills it. The token lasts until the Secret is deleted. */
export function pushToken(suffix: string): Placed {
  const name = `${PUSH_ACCOUNT}-${suffix}`
  const annotations = { 'kubernetes.io/service-account.name': PUSH_ACCOUNT }
  const own = { ...metadataOf(PUSH_ACCOUNT), name, annotations }
  return {
    path: `${NAMESPACE_PATH}/secrets/${name}`,
    object: { apiVersion: 'v1', kind: 'Secret', type: 'kubernetes.io/service-account-token', metadata: own },
  }
}

/** All but the agent's identity, which keeps its old join tokens from joining again. */
export const AGENT_PATHS = [
  DEPLOYMENT_PATH,
  `${NAMESPACE_PATH}/configmaps/${AGENT}`,
  TOKEN_PATH,
  roleBinding.path,
  `${NAMESPACE_PATH}/serviceaccounts/${AGENT}`,
]

function bundleMap(bundle: string): Placed {
  const packed = brotliCompressSync(bundle, { params: { [constants.BROTLI_PARAM_QUALITY]: BROTLI_QUALITY } })
  const content = { data: { 'start.mjs': START_SCRIPT }, binaryData: { 'agent.mjs.br': packed.toString('base64') } }
  return {
    path: `${NAMESPACE_PATH}/configmaps/${AGENT}`,
    object: { apiVersion: 'v1', kind: 'ConfigMap', metadata, ...content },
  }
}

const BUNDLE_CONTAINER = {
  image: NODE_IMAGE,
  command: ['node', `${PACKED}/start.mjs`],
  volumeMounts: [
    { name: 'packed', mountPath: PACKED, readOnly: true },
    { name: 'unpacked', mountPath: UNPACKED },
  ],
}

const BUNDLE_VOLUMES = [
  { name: 'packed', configMap: { name: AGENT } },
  { name: 'unpacked', emptyDir: { sizeLimit: '16Mi' } },
]

function podSpec({ name, labels, heartbeatSeconds, code }: Installation): unknown {
  const container = {
    name: 'agent',
    ...('image' in code ? code : BUNDLE_CONTAINER),
    args: [
      `--name=${name}`,
      ...Object.entries(labels).map(([key, value]) => `--label=${key}=${value}`),
      ...(heartbeatSeconds ? [`--heartbeat=${heartbeatSeconds}s`] : []),
    ],
    env: [{ name: JOIN_TOKEN_VARIABLE, valueFrom: { secretKeyRef: { name: TOKEN_SECRET, key: 'token' } } }],
    // No memory limit: what it needs grows with what is placed.
    resources: { requests: { cpu: '20m', memory: '96Mi' } },
    securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ['ALL'] } },
    terminationMessagePolicy: 'FallbackToLogsOnError',
  }
  return {
    serviceAccountName: AGENT,
    nodeSelector: { 'kubernetes.io/os': 'linux' },
    enableServiceLinks: false,
    securityContext: {
      runAsNonRoot: true,
      runAsUser: NOBODY,
      runAsGroup: NOBODY,
      seccompProfile: { type: 'RuntimeDefault' },
    },
    containers: [container],
    ...('bundle' in code && { volumes: BUNDLE_VOLUMES }),
  }
}

/** In the order to apply them. */
export function agentManifests(installation: Installation): Placed[] {
  const { token, code } = installation
  const secret = { metadata: { ...metadata, name: TOKEN_SECRET }, data: { token: btoa(token) } }
  const spec = {
    replicas: 1,
    // Two agents at once would share one identity, and race for the same objects.
    strategy: { type: 'Recreate' },
    selector: { matchLabels: labels },
    template: {
      metadata: { labels: { ...labels, [FINGERPRINT_LABEL]: fingerprint(installation) } },
      spec: podSpec(installation),
    },
  }
  return [
    ...accountManifests(AGENT),
    { path: TOKEN_PATH, object: { apiVersion: 'v1', kind: 'Secret', ...secret } },
    ...('bundle' in code ? [bundleMap(code.bundle)] : []),
    { path: DEPLOYMENT_PATH, object: { apiVersion: 'apps/v1', kind: 'Deployment', metadata, spec } },
  ]
}
