import { afterAll, expect, test } from 'vitest'
import { startClusters } from '../support/clusters.ts'
import { kubectl } from '../support/kubectl.ts'

const { clusters, stop } = await startClusters(['one'], { auditLog: true })
const [cluster] = clusters
const run = kubectl(cluster.kubeconfig)
afterAll(stop)

const readyReplicas = async (name: string) =>
  (await cluster.get(`/apis/apps/v1/namespaces/default/deployments/${name}`)).status.readyReplicas

test("kubectl trusts the certificates of the hub's CA, which the test clusters serve", async () => {
  expect(await run(['get', 'nodes', '-o', 'name'])).toBe('node/node-1\nnode/node-2\n')
  await expect(run(['get', 'nodes', '--tls-server-name', 'other.example'])).rejects.toThrow('x509')
})

test('pods become ready unless their image is broken, also after a restart of the API server', async () => {
  await run(['create', 'deployment', 'bad', '--image', 'broken:1'])
  await cluster.stopApiServer()
  expect(await run.try(['get', 'nodes'])).toMatchObject({ code: 1, stdout: '' })
  await cluster.startApiServer()
  await run(['create', 'deployment', 'good', '--image', 'web:1'])

  await expect.poll(() => readyReplicas('good'), { timeout: 90_000 }).toBe(1)
  expect(await readyReplicas('bad')).toBeUndefined()
})

test('the audit log tells writers apart', async () => {
  const manifest = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'audited' } }
  const path = '/api/v1/namespaces/default/configmaps/audited'
  await run(['create', '-f', '-'], { input: JSON.stringify(manifest) })
  await cluster.request('DELETE', path)

  const verbsBy = async (who: string) =>
    (await cluster.writesBy(who)).filter(({ name }) => name === 'audited').map(({ verb }) => verb)
  await expect.poll(() => verbsBy('admin')).toEqual(['create', 'delete'])
  expect(await verbsBy('kubectl')).toEqual(['create'])
  expect(await cluster.get(path)).toBeUndefined()
})
