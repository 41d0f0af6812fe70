// `hubless join --push` on a real API server, and real sockets that never answer.
import { readdirSync, readFileSync } from 'node:fs'
import type { Socket } from 'node:net'
import { join } from 'node:path'
import pLimit from 'p-limit'
import { expect, test } from 'vitest'
import { parse } from 'yaml'
import { adminKubeconfig } from '../../shared/kube/admin-kubeconfig.ts'
import { apiClient, type Json } from '../support/api-client.ts'
import { spawnHubless } from '../support/hub-process.ts'
import { aConfigMap, aDeployment, aNamespace, aPlacement } from '../support/objects.ts'
import { freePort } from '../support/processes.ts'
import {
  adminOf,
  eventually,
  expectAbsent,
  hubForTest,
  joinByAgent,
  joinByPush,
  liveOn,
  remember,
  SYSTEM,
  sharedClusters,
  startAgent,
} from '../support/real-fleet.ts'
import { httpsServer } from '../unit/agent/https-server.ts'

const BINDINGS = '/apis/rbac.authorization.k8s.io/v1/clusterrolebindings'
const AGENT = '/apis/apps/v1/namespaces/hubless-system/deployments/hubless-agent'

const [edge, other] = await sharedClusters(['edge', 'other'], { auditLog: true })
const { server, 'certificate-authority-data': caData } = parse(readFileSync(edge.kubeconfig, 'utf8')).clusters[0]
  .cluster
const JOIN = ['join', 'edge', '--member-kubeconfig', edge.kubeconfig]

async function pushTokens(): Promise<string[]> {
  const { items } = await edge.get(`${SYSTEM}/secrets?fieldSelector=type=kubernetes.io/service-account-token`)
  return items.map(({ data }: Json) => atob(data.token))
}

async function statusWith(token = ''): Promise<number> {
  const api = apiClient({ server, ca: atob(caData), token })
  return (await api.request('GET', '/api/v1/nodes').finally(api.close)).status
}

test('an address that the hub cannot use is refused with the cause, and leaves no account behind', async () => {
  const hub = await hubForTest()
  for (const [address, cause] of [
    [`https://127.0.0.1:${await freePort()}`, 'ECONNREFUSED'],
    [server.replace('https', 'http'), 'clusters[0].cluster.server: must be an https:// URL'],
  ]) {
    const { code, stderr } = await hub.cli.try([...JOIN, '--push', '--member-server', address])
    expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining(cause) })
    expect([await pushTokens(), await edge.get(`${BINDINGS}/hubless-push`)]).toEqual([[], undefined])
  }
  expect(await adminOf(hub).member('edge')).toBeUndefined()
})

test('the hub applies as a ServiceAccount, outlives a kill and an outage, and never shows the token', async () => {
  const hub = await hubForTest()
  const { apply, untilPlaced, untilHealth, placement, kubectl } = adminOf(hub)
  const objects = [aNamespace('shop'), aConfigMap('shop', 'settings'), aDeployment('shop', 'web')]
  const printed = await hub.cli([...JOIN, '--push', '--heartbeat', '1s', '-o', 'json'])
  expect(JSON.parse(printed)).toMatchObject({ state: 'Joined', pushesTo: server, resources: { nodes: 2 } })
  await apply(...objects, aPlacement('shop'))
  await eventually(async () => expect((await placement('shop')).status.clusterCounts).toMatchObject({ ready: 1 }))
  expect(await edge.writesBy('system:serviceaccount:hubless-system:hubless-push')).toContainEqual(
    expect.objectContaining({ resource: 'deployments', code: 201 }),
  )

  // A refused join leaves the token in use alone. One that succeeds replaces it.
  const [first] = await pushTokens()
  await expect(joinByPush(hub, edge, { name: 'second' })).rejects.toThrow('already joined as "edge"')
  expect([await pushTokens(), await statusWith(first)]).toEqual([[first], 200])
  await joinByPush(hub, edge)
  const [token = ''] = await pushTokens()
  await eventually(async () => expect([await statusWith(first), await statusWith(token)]).toEqual([401, 200]))

  await hub.restart()
  await edge.stopApiServer()
  expect((await untilHealth('edge', 'MemberUnreachable')).health.message).toContain(server)
  const edited = aConfigMap('shop', 'settings', { a: '2' })
  await apply(edited)
  await edge.startApiServer()
  await untilPlaced('shop', [edge])
  expect(await liveOn(edge, edited)).toMatchObject(edited)

  const files = readdirSync(hub.dir, { withFileTypes: true }).filter((entry) => entry.isFile())
  const seen = [
    printed,
    hub.process().output(),
    await kubectl(['get', 'members,memberclusters,events', '-A', '-oyaml']),
  ]
  for (const text of [...seen, ...files.map(({ name }) => readFileSync(join(hub.dir, name), 'latin1'))]) {
    expect(text.includes(token)).toBe(false)
  }

  await hub.cli(['leave', 'edge', '--remove-workloads'])
  await expectAbsent(edge, objects)
})

test('joining the other way switches the mode, removes what the old one used, and keeps the objects', async () => {
  const hub = await hubForTest()
  const { apply, untilPlaced, member } = adminOf(hub)
  await joinByPush(hub, edge)
  await apply(aNamespace('blog'), aDeployment('blog', 'web'), aPlacement('blog'))
  await untilPlaced('blog', [edge])
  const untouched = await remember(edge, [aNamespace('blog'), aDeployment('blog', 'web')])

  // These clusters run no containers, so a process stands in for the agent's pod.
  const joining = spawnHubless(JOIN, { KUBECONFIG: hub.kubeconfig })
  await joining.until(/waiting for its heartbeat/)
  startAgent(atob((await edge.get(`${SYSTEM}/secrets/hubless-agent-token`)).data.token), edge)
  expect(await joining.closed).toBe(0)
  expect([(await member('edge')).pushesTo, await pushTokens()]).toEqual([undefined, []])

  await joinByPush(hub, edge)
  expect([await edge.get(AGENT), await edge.get(`${BINDINGS}/hubless-agent`)]).toEqual([undefined, undefined])
  await apply(aConfigMap('blog', 'extra'))
  await untilPlaced('blog', [edge])
  expect(await liveOn(edge, aConfigMap('blog', 'extra'))).toBeDefined()
  await untouched()
})

test('a push and a pull member are served among 100 that accept a connection and never answer', async () => {
  const hub = await hubForTest()
  const { apply, placement, member } = adminOf(hub)
  await Promise.all([joinByPush(hub, edge), joinByAgent(hub, other)])

  let hanging = false
  const waiting = new Set<Socket>()
  const { url, caPem } = await httpsServer(({ url: path = '', socket }, response) => {
    if (hanging) {
      waiting.add(socket)
      return
    }
    const object = { metadata: { name: 'kube-system', uid: path.split('/')[1] }, items: [] }
    response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(object))
  })
  const names = Array.from({ length: 100 }, (_, at) => `hang-${at}`)
  await pLimit(4).map(names, async (name) => {
    const kubeconfig = adminKubeconfig({ server: `${url}/${name}`, caPem, token: 'token' })
    const request = { name, clusterUid: name, kubeconfig, heartbeatSeconds: 600 }
    expect((await hub.api.request('POST', '/v1/push-members', request)).status).toBe(201)
  })
  const edit = (value: string) => aConfigMap('news', 'settings', { value })
  async function expectDelivered(value: string) {
    await hub.api.request('POST', '/v1/apply', { objects: [edit(value)], force: true })
    for (const cluster of [edge, other]) {
      await eventually(async () => expect(await liveOn(cluster, edit(value))).toMatchObject(edit(value)))
    }
  }
  await apply(aNamespace('news'), aPlacement('news', { clusterNames: ['edge', 'other'] }))
  await expectDelivered('v1')
  await eventually(async () => expect((await member('hang-99')).health.reason).toBe('Healthy'))

  hanging = true
  await apply(aNamespace('all'), aPlacement('all'))
  await eventually(() => expect(waiting.size).toBeGreaterThanOrEqual(names.length))
  await expectDelivered('v2')

  await eventually(async () =>
    expect((await placement('all')).status.clusterCounts).toMatchObject({ ready: 2, unknown: names.length }),
  )
  expect((await member('hang-0')).health.message).toContain('no answer within 5 s')
  await expectDelivered('v3')
})
