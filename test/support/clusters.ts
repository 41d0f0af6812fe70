// Real Kubernetes control planes on loopback. The clusters of one call share an etcd, each under its own prefix.
import { randomUUID } from 'node:crypto'
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { stringify } from 'yaml'
import { ensureCertificates } from '../../infra/local/certificates.ts'
import { systemClock } from '../../shared/runtime/clock.ts'
import { type ApiClient, apiClient } from './api-client.ts'
import { registerNodes, runKubelet } from './kubelet.ts'
import { type Daemon, freePort, startDaemon } from './processes.ts'
import { type Program, programPath } from './programs.ts'

export type ClusterOptions = {
  /** On by default. Without the controller manager no pods are made, and a deleted namespace stays Terminating. */
  controllers?: boolean
  /** Needed for `writesBy`. */
  auditLog?: boolean
}

export type Write = { verb: string; uri: string; code: number; resource?: string; namespace?: string; name?: string }

export type Cluster = Pick<ApiClient, 'request' | 'get'> & {
  name: string
  /** The path of a kubeconfig for the user `admin`. */
  kubeconfig: string
  stopApiServer(): Promise<void>
  /** On the same port, with the same objects. */
  startApiServer(): Promise<void>
  /** The write requests so far, refused ones too, of the user with this name or of user agents that start with it. */
  writesBy(userAgentOrUser: string): Promise<Write[]>
}

type Site = {
  dir: string
  etcd: string
  ca: string
  token: string
  stopped: AbortSignal
  run(program: Program, flags: Record<string, string | number | boolean>): Daemon
}

const AUDIT_POLICY = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['RequestReceived'],
  rules: [{ level: 'Metadata', verbs: ['create', 'update', 'patch', 'delete', 'deletecollection'] }],
}

export async function startClusters<const Names extends readonly string[]>(names: Names, options: ClusterOptions = {}) {
  const dir = await mkdtemp(join(tmpdir(), 'hubless-clusters-'))
  const stopping = new AbortController()
  const daemons: Daemon[] = []

  const run: Site['run'] = (program, flags) => {
    stopping.signal.throwIfAborted()
    const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`)
    const daemon = startDaemon(programPath(program), args, { cwd: dir })
    daemons.push(daemon)
    return daemon
  }

  async function stop(): Promise<void> {
    stopping.abort()
    await Promise.all(daemons.map((daemon) => daemon.kill()))
    await rm(dir, { recursive: true, force: true })
  }

  try {
    const site = { dir, run, stopped: stopping.signal, ...(await writeSharedFiles(dir)), etcd: await startEtcd(run) }
    const clusters = await Promise.all(names.map((name) => startCluster(site, name, options)))
    return { clusters: clusters as { -readonly [Index in keyof Names]: Cluster }, stop }
  } catch (error) {
    await stop()
    throw error
  }
}

async function writeSharedFiles(dir: string) {
  const { caPem, certPem, keyPem } = await ensureCertificates(join(dir, 'ca'), ['127.0.0.1'], systemClock)
  const token = randomUUID()
  const files = {
    'ca.pem': caPem,
    'cert.pem': certPem,
    'key.pem': keyPem,
    'tokens.csv': `${token},admin,admin,system:masters\n${token}-controllers,controllers,controllers,system:masters\n`,
    'audit-policy.yaml': stringify(AUDIT_POLICY),
  }
  for (const [name, content] of Object.entries(files)) await writeFile(join(dir, name), content)
  return { ca: caPem, token }
}

async function startEtcd(run: Site['run']): Promise<string> {
  const url = `http://127.0.0.1:${await freePort()}`
  await run('etcd', {
    'data-dir': 'etcd',
    'listen-client-urls': url,
    'advertise-client-urls': url,
    'listen-peer-urls': `http://127.0.0.1:${await freePort()}`,
  }).until(async () => (await fetch(`${url}/health`)).ok)
  return url
}

async function startCluster(site: Site, name: string, options: ClusterOptions): Promise<Cluster> {
  const port = await freePort()
  const access = { server: `https://127.0.0.1:${port}`, ca: site.ca, token: site.token }
  const api = apiClient(access)
  site.stopped.addEventListener('abort', api.close)
  const auditLog = join(site.dir, `${name}.audit`)

  let apiServer: Daemon | undefined
  async function startApiServer(): Promise<void> {
    apiServer ??= site.run('kube-apiserver', {
      'bind-address': '127.0.0.1',
      'advertise-address': '127.0.0.1',
      'secure-port': port,
      'endpoint-reconciler-type': 'none',
      'etcd-servers': site.etcd,
      'etcd-prefix': `/${name}`,
      'tls-cert-file': 'cert.pem',
      'tls-private-key-file': 'key.pem',
      'token-auth-file': 'tokens.csv',
      'authorization-mode': 'RBAC',
      'service-account-issuer': `https://${name}.invalid`,
      'service-account-key-file': 'cert.pem',
      'service-account-signing-key-file': 'key.pem',
      'service-cluster-ip-range': '10.96.0.0/16',
      'allow-privileged': true,
      // conda-forge's etcd 3.4.16 lacks the progress reports that streamed lists rely on.
      'feature-gates': 'WatchList=false',
      ...(options.auditLog && { 'audit-policy-file': 'audit-policy.yaml', 'audit-log-path': auditLog }),
    })
    await apiServer.until(async () => (await api.get('/readyz')) && api.get('/api/v1/namespaces/default'))
  }

  await startApiServer()
  await registerNodes(api)
  void runKubelet(api, site.stopped)
  if (options.controllers ?? true) {
    const ownAccess = { ...access, token: `${site.token}-controllers` }
    const controllers = site.run('kube-controller-manager', {
      kubeconfig: await writeKubeconfig(site.dir, `${name}.controllers`, ownAccess),
      'secure-port': 0,
      'leader-elect': false,
      'root-ca-file': 'ca.pem',
      'service-account-private-key-file': 'key.pem',
      // No kubelet renews the nodes' leases, so this controller would declare them lost.
      controllers: '*,-node-lifecycle-controller',
    })
    await controllers.until(() => api.get('/api/v1/namespaces/default/serviceaccounts/default'))
  }

  return {
    name,
    kubeconfig: await writeKubeconfig(site.dir, name, access),
    request: api.request,
    get: api.get,
    startApiServer,
    async stopApiServer() {
      await apiServer?.kill()
      apiServer = undefined
    },
    async writesBy(who) {
      if (!options.auditLog) throw new Error('writesBy needs startClusters(names, { auditLog: true })')
      return readWrites(auditLog, who)
    },
  }
}

async function writeKubeconfig(dir: string, name: string, { server, ca, token }: Parameters<typeof apiClient>[0]) {
  const path = join(dir, `${name}.kubeconfig`)
  const config = {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': name,
    contexts: [{ name, context: { cluster: name, user: name } }],
    clusters: [{ name, cluster: { server, 'certificate-authority-data': btoa(ca) } }],
    users: [{ name, user: { token } }],
  }
  await writeFile(path, stringify(config))
  return path
}

async function readWrites(auditLog: string, who: string): Promise<Write[]> {
  // What follows the last line break is empty, or still being written.
  const lines = (await readFile(auditLog, 'utf8')).split('\n').slice(0, -1)
  return lines
    .map((line) => JSON.parse(line))
    .filter((event) => event.user.username === who || event.userAgent?.startsWith(who))
    .map(({ verb, requestURI, responseStatus, objectRef }) => ({
      verb,
      uri: requestURI,
      code: responseStatus?.code,
      resource: objectRef?.resource,
      namespace: objectRef?.namespace,
      name: objectRef?.name,
    }))
}
