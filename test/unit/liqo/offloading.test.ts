import { expect, test } from 'vitest'
import { jsonBytes } from '../../../shared/kube/json.ts'
import { SECOND } from '../../../shared/runtime/clock.ts'
import { anOffloading, offloadingsIn, selecting } from '../../support/liqo.ts'
import { aConfigMap, aDeployment, aNamespace } from '../../support/objects.ts'
import { unavailable } from '../agent/world.ts'
import { aPod, startLiqoWorld } from './world.ts'

const OFFLOADING = `${offloadingsIn('shop')}/offloading`
const WEB = aDeployment('shop', 'web', { replicas: 6 })
const SETTINGS = aConfigMap('shop', 'settings')

/** The namespace `shop` of paris, with `web` and `settings` in it, offloaded to rome and to oslo, which offers half as much. */
async function offloaded(spec: object = {}, peers = ['rome']) {
  const world = await startLiqoWorld(['paris', 'rome', 'oslo'])
  await world.configure('oslo', {
    discoveryConfig: { clusterLabels: { region: 'north' } },
    resourceSharingConfig: { outgoingConfig: { resourceSharingPercentage: 25 } },
  })
  await world.paris.create(aNamespace('shop'), WEB, SETTINGS)
  for (const peer of peers) await world.peer('paris', peer)
  await world.apply([aNamespace('shop'), anOffloading('shop', 'paris', spec)])
  const status = async () => (await world.find(OFFLOADING)).status
  return {
    ...world,
    status,
    explain: async (member: string) =>
      (await world.find(`/v1/explanations/peeringplacements.hubless.dev/shop.paris?cluster=${member}`)).items[0],
    copyOn: (peer: 'rome' | 'oslo') => world[peer].find('Deployment', undefined, 'web'),
    note: () =>
      JSON.parse(
        world.paris.find('Deployment', 'shop', 'web').metadata.annotations?.['hubless.dev/remote-status'] ?? 'null',
      ),
    untilCondition: (peer: string, wanted: object) =>
      world.until(async () => expect((await status()).remoteNamespacesConditions[peer]).toMatchObject([wanted])),
  }
}

test('replicas are divided by the offers, edits follow, status comes back, and all goes with the offloading', async () => {
  const { paris, rome, oslo, copyOn, note, ...world } = await offloaded({}, ['rome', 'oslo'])
  await world.until(() =>
    expect(note()).toMatchObject({ rome: { readyReplicas: 4, current: true }, oslo: { readyReplicas: 2 } }),
  )
  expect(await world.status()).toMatchObject({ offloadingPhase: 'Ready', remoteNamespaceName: 'shop-paris' })
  expect(oslo.find('ResourceQuota', 'shop-paris', 'liqo-offer').spec.hard).toEqual({
    'requests.cpu': '2',
    'requests.memory': '4000M',
    pods: '50',
    persistentvolumeclaims: '0',
    'services.loadbalancers': '0',
    'services.nodeports': '0',
  })
  expect(rome.find('ConfigMap', 'shop-paris', 'settings').data).toEqual(SETTINGS.data)
  expect(await world.explain('oslo')).toMatchObject({
    picked: true,
    reason: 'paris accepted its offer of 2 CPU and 4000M memory',
    replicas: [{ replicas: 2 }],
  })

  await paris.patch(WEB, aDeployment('shop', 'web', { replicas: 3, image: 'nginx:2' }))
  await paris.remove(SETTINGS)
  await world.until(() => {
    expect(copyOn('rome').spec).toMatchObject({
      replicas: 2,
      template: { spec: { containers: [{ image: 'nginx:2' }] } },
    })
    expect(rome.names('ConfigMap', 'shop-paris')).toEqual([])
  })

  // Once all is said, nothing more is written anywhere.
  await world.pass(20 * SECOND)
  const activity = async () => [
    (await world.hub().hub.open('root').log.read()).position,
    ...[paris, rome, oslo].flatMap((member) => [member.writes.length, member.sent('/v1/exports/answers').length]),
  ]
  const before = await activity()
  await world.pass(20 * SECOND)
  expect(await activity()).toEqual(before)

  await world.admin('DELETE', OFFLOADING)
  await world.until(async () => expect(await world.find(OFFLOADING)).toBeUndefined())
  expect([rome.extraNamespaces(), oslo.extraNamespaces(), note()]).toEqual([
    ['liqo-tenant-paris'],
    ['liqo-tenant-paris'],
    null,
  ])
})

test("a copy's status comes back up to 4 KiB", async () => {
  const { rome, copyOn, note, ...world } = await offloaded()
  await world.until(() => expect(note()).toMatchObject({ rome: { current: true } }))
  const { status } = copyOn('rome')
  const padTo = (bytes: number) => {
    const padding = 'x'.repeat(bytes - jsonBytes({ ...status, padding: '' }))
    copyOn('rome').status = { ...status, padding }
    return padding
  }
  const padding = padTo(4096)
  await world.until(() => expect(note().rome).toMatchObject({ padding }))
  padTo(4097)
  await world.until(() => expect(note().rome).toEqual({ unknown: 'TooLarge' }))
})

test("the selector goes by the offers' labels, and a peer that is dropped hands its replicas over", async () => {
  const { rome, oslo, copyOn, ...world } = await offloaded(selecting('region', 'In', 'north'), ['rome', 'oslo'])
  await world.until(() => expect(copyOn('oslo').spec.replicas).toBe(6))
  await world.untilCondition('rome', { type: 'OffloadingRequired', reason: 'ClusterNotSelected' })
  expect(rome.extraNamespaces()).toEqual(['liqo-tenant-paris'])
  expect((await world.explain('rome')).reason).toBe('the labels of its offer do not match the clusterSelector')

  await world.apply([anOffloading('shop', 'paris')])
  await world.until(() => expect(copyOn('rome').spec.replicas).toBe(4))
  await world.unpeer('paris', 'oslo')
  expect(oslo.extraNamespaces()).toEqual([])
  await world.until(() => expect(copyOn('rome').spec.replicas).toBe(6))
})

test('namespaces share an offer, which their own pods do not shrink', async () => {
  const { rome, ...world } = await offloaded()
  const untilQuotas = (...cpus: string[]) =>
    world.until(() =>
      expect(rome.all('ResourceQuota').flatMap(({ spec }) => spec.hard['requests.cpu'] ?? [])).toEqual(cpus),
    )
  await untilQuotas('4')
  await rome.create(aPod('shop-paris', 'web-1', '3'), aPod('default', 'own', '2'))
  await untilQuotas('3')
  await world.apply([aNamespace('blog'), anOffloading('blog', 'paris')])
  await untilQuotas('1500m', '1500m')
})

test("a peer's own namespace of that name is never touched", async () => {
  const { rome, oslo, ...world } = await offloaded({ namespaceMappingStrategy: 'EnforceSameName' }, [])
  await rome.create(aNamespace('shop'))
  for (const peer of ['rome', 'oslo']) await world.peer('paris', peer)
  await world.untilCondition('rome', { status: 'False', reason: 'CreationLoopBackOff' })
  await world.until(() => expect(oslo.names('Deployment', 'shop')).toEqual(['web']))
  expect(await world.status()).toMatchObject({ offloadingPhase: 'SomeFailed' })
  expect(rome.cluster.objects().filter(({ metadata }) => metadata.namespace === 'shop')).toEqual([])
})

test('Remote keeps new pods off the home only while there is a peer, and Local sends no workload', async () => {
  const { paris, rome, copyOn, note, ...world } = await offloaded({ podOffloadingStrategy: 'Remote' })
  const homeQuotas = () => paris.all('ResourceQuota', 'shop').map(({ spec }) => spec.hard)
  await world.until(() => expect([homeQuotas(), copyOn('rome').spec.replicas]).toEqual([[{ pods: '0' }], 6]))
  await world.until(() => expect(note()).not.toBeNull())
  await world.unpeer('paris', 'rome')
  await world.until(() => expect([homeQuotas(), note()]).toEqual([[], null]))
  const lifted = paris.writes.findIndex(({ method, path }) => method === 'DELETE' && path.includes('liqo-remote-only'))
  expect(JSON.stringify(paris.writes.slice(lifted))).toContain('"hubless.dev/remote-status":"{}"')
  expect(await world.status()).toMatchObject({ offloadingPhase: 'NoClusterSelected' })
  await world.until(async () =>
    expect(await world.explain('rome')).toMatchObject({
      picked: false,
      reason: 'paris has no outgoing peering with it',
    }),
  )

  await world.apply([anOffloading('shop', 'paris', { podOffloadingStrategy: 'Local' })])
  await world.peer('paris', 'rome')
  await world.until(() => expect(rome.names('ConfigMap', 'shop-paris')).toEqual(['settings']))
  expect(copyOn('rome')).toBeUndefined()
})

test('a copy carries nothing that only holds at home, or that takes more than was offered', async () => {
  const { paris, rome, copyOn, ...world } = await offloaded()
  const metadata = (name: string) => ({ namespace: 'shop', name })
  const spec = {
    type: 'NodePort',
    clusterIP: '10.96.0.9',
    externalIPs: ['192.0.2.1'],
    ports: [{ port: 80, nodePort: 30080 }],
  }
  const podSpec = { nodeName: 'node-1', priorityClassName: 'system-node-critical', subdomain: 'shop' }
  await paris.patch(WEB, { spec: { template: { spec: podSpec } } })
  await paris.create(
    {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: metadata('robot'),
      type: 'kubernetes.io/service-account-token',
      data: { token: 'c3RheXM=' },
    },
    {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { ...metadata('db'), finalizers: ['example.com/keep'] },
      data: { password: 'Z29lcw==' },
    },
    { apiVersion: 'v1', kind: 'Service', metadata: metadata('web'), spec },
  )
  await world.until(() => expect(rome.find('Service', 'shop-paris', 'web').spec).toEqual({ ports: [{ port: 80 }] }))
  expect(rome.all('Secret', 'shop-paris')).toMatchObject([{ metadata: { name: 'db' }, data: { password: 'Z29lcw==' } }])
  expect(rome.find('Secret', 'shop-paris', 'db').metadata.finalizers).toBeUndefined()
  expect(JSON.stringify(paris.exchanges)).not.toContain('c3RheXM=')
  expect(Object.keys(copyOn('rome').spec.template.spec).sort()).toEqual(['containers', 'subdomain'])
  const shown = ['/v1/audit', '/v1/notices', '/v1/placements/peeringplacements.hubless.dev/shop.paris', OFFLOADING]
  expect(JSON.stringify(await Promise.all(shown.map((path) => world.admin('GET', path))))).not.toContain('Z29lcw==')
})

test('what the home cannot list, or not all of, is not deleted on the peer', async () => {
  const { paris, rome, copyOn, note, ...world } = await offloaded()
  await world.until(() => expect(note()).toMatchObject({ rome: { current: true } }))
  const held = () => [copyOn('rome').metadata.uid, rome.names('ConfigMap', 'shop-paris')]
  const before = held()

  for (const answer of [
    { status: 403, body: { message: 'not for you' } },
    { status: 200, body: '<html>' },
  ]) {
    paris.memberFault = async (request, pass) => (request.path.includes('/shop/deployments') ? answer : pass(request))
    await world.untilCondition('rome', { status: 'Unknown', reason: 'HomeNotRead' })
    await world.pass(3 * SECOND)
    expect(held()).toEqual(before)
    paris.memberFault = undefined
    await world.untilCondition('rome', { status: 'True' })
  }

  await paris.create(aConfigMap('shop', 'huge', { text: 'x'.repeat(400 * 1024) }))
  await world.untilCondition('rome', { message: expect.stringContaining('over the limit of 384 KiB') })
  expect(await world.ready()).toMatchObject({ status: 'False', reason: 'ExportFailed' })
  expect(held()).toEqual(before)
  await world.until(() => expect(note()).toMatchObject({ rome: { current: false } }))
})

test("a silent peer's pods are not reported as ready", async () => {
  const { rome, note, ...world } = await offloaded()
  await world.until(() => expect(note()).toMatchObject({ rome: { readyReplicas: 6 } }))
  rome.hubFault = unavailable
  await world.until(() => expect(note()).toEqual({ rome: { unknown: 'Silent' } }))
  await world.untilCondition('rome', { status: 'Unknown' })
})

test('a home namespace that is deleted, or made anew and still empty, deletes nothing on the peer', async () => {
  const { paris, rome, copyOn, ...world } = await offloaded()
  await world.until(() => expect(copyOn('rome')).toBeDefined())
  const { uid } = copyOn('rome').metadata
  const untilHeld = async (why: string) => {
    await world.untilCondition('rome', { status: 'Unknown', message: expect.stringContaining(why) })
    await world.pass(2 * SECOND)
    expect([copyOn('rome').metadata.uid, rome.names('ConfigMap', 'shop-paris')]).toEqual([uid, ['settings']])
  }
  await paris.remove(aNamespace('shop'))
  await untilHeld('does not exist')
  await paris.create(aNamespace('shop'), SETTINGS)
  await untilHeld('was made anew, and has no deployments')

  // Once the new namespace has had it, its deletion counts.
  await paris.create(WEB)
  await world.untilCondition('rome', { status: 'True' })
  await paris.remove(WEB)
  await world.until(() => expect(copyOn('rome')).toBeUndefined())
})

test('an answer with another kind than was asked for reaches no peer', async () => {
  const { paris, rome, copyOn, ...world } = await offloaded()
  await world.until(() => expect(copyOn('rome')).toBeDefined())
  paris.hubFault = ({ body }, pass) =>
    pass(body?.answers && JSON.parse(JSON.stringify(body).replaceAll('"kind":"ConfigMap"', '"kind":"ResourceQuota"')))
  await paris.create(aConfigMap('shop', 'liqo-offer'))
  await world.untilCondition('rome', { message: expect.stringContaining('was listed among the configmaps') })
  expect([rome.names('ResourceQuota', 'shop-paris'), rome.names('ConfigMap', 'shop-paris')]).toEqual([
    ['liqo-offer'],
    ['settings'],
  ])
})

test('the only copies that run outlast a home that falls silent, until it is unpeered', async () => {
  const { paris, rome, copyOn, ...world } = await offloaded({ podOffloadingStrategy: 'Remote' })
  await paris.create(aNamespace('blog'))
  await world.apply([aNamespace('blog'), anOffloading('blog', 'paris')])
  await world.until(() => expect([copyOn('rome').spec.replicas, rome.extraNamespaces().length]).toEqual([6, 3]))
  const { uid } = copyOn('rome').metadata
  paris.hubFault = unavailable
  await world.until(() => expect(rome.extraNamespaces()).toEqual(['shop-paris']))
  await world.pass(5 * SECOND)
  expect((await world.find('/v1/peerings/paris/rome')).outgoing.reason).toBe('KeepaliveFailed')
  expect([copyOn('rome').metadata.uid, rome.names('ResourceQuota')]).toEqual([uid, ['liqo-offer']])
  // With nobody to miss the home, the keepalive says nothing.
  rome.hubFault = unavailable
  await world.pass(15 * SECOND)
  rome.hubFault = undefined
  await world.pass(15 * SECOND)
  expect(copyOn('rome').metadata.uid).toBe(uid)
  await world.unpeer('paris', 'rome')
  await world.until(() => expect(rome.extraNamespaces()).toEqual([]))
})

test('they also outlast a home that leaves the fleet, until the offloading is deleted', async () => {
  const { paris, rome, copyOn, ...world } = await offloaded({ podOffloadingStrategy: 'Remote' })
  await world.until(() => expect(copyOn('rome')).toBeDefined())
  const { uid } = copyOn('rome').metadata
  await paris.act('leave')
  await world.untilCondition('paris', { message: expect.stringContaining('its peers keep their copies') })
  await world.pass(15 * SECOND)
  expect([copyOn('rome').metadata.uid, rome.extraNamespaces()]).toEqual([uid, ['shop-paris']])
  await world.admin('DELETE', OFFLOADING)
  await world.until(async () => expect([rome.extraNamespaces(), await world.find(OFFLOADING)]).toEqual([[], undefined]))
})

test('the deletion of most of a namespace is held, and a quota stays as long as what it limits', async () => {
  const { paris, rome, oslo, copyOn, ...world } = await offloaded({}, ['rome', 'oslo'])
  const many = Array.from({ length: 10 }, (_, at) => aConfigMap('shop', `part-${at}`))
  await paris.create(...many)
  await world.until(() => expect(oslo.names('ConfigMap', 'shop-paris')).toHaveLength(11))
  await paris.stop()
  for (const each of many) await paris.remove(each)
  await paris.start(paris.token)
  await world.untilCondition('rome', { reason: 'RemovalHeld', message: expect.stringContaining('rollout confirm') })

  await world.admin('POST', '/v1/peerings/paris/oslo/end', {})
  await world.pass(5 * SECOND)
  expect((await world.find('/v1/peerings/paris/oslo')).outgoing.status).toBe('Disconnecting')
  expect([copyOn('oslo').spec.replicas, oslo.names('ResourceQuota', 'shop-paris')]).toEqual([2, ['liqo-offer']])

  const rollout = '/v1/rollouts/peeringplacements.hubless.dev/shop.paris'
  await world.admin('POST', rollout, { order: 'confirm', token: (await world.find(rollout)).hold.token })
  await world.until(() =>
    expect([oslo.extraNamespaces(), rome.names('ConfigMap', 'shop-paris')]).toEqual([[], ['settings']]),
  )
})

test('a dead or drained peer hands its replicas over, and delays no other', async () => {
  const { paris, rome, oslo, copyOn, note, ...world } = await offloaded({}, ['rome', 'oslo'])
  await world.until(() => expect(copyOn('oslo').spec.replicas).toBe(2))
  oslo.hubFault = unavailable
  await world.until(() =>
    expect(note()).toEqual({ rome: expect.objectContaining({ readyReplicas: 6, current: true }) }),
  )
  await rome.act('drain')
  await world.untilCondition('rome', { reason: 'ClusterNotSelected', message: 'it is being drained' })
  await world.unpeer('paris', 'rome')
  expect(rome.extraNamespaces()).toEqual([])

  await world.admin('POST', '/v1/peerings/paris/oslo/end', {})
  oslo.hubFault = undefined
  await world.until(() => expect(oslo.extraNamespaces()).toEqual([]))
})

test('a count of replicas that no cluster could hold is not divided', async () => {
  const { paris, copyOn, ...world } = await offloaded({}, ['rome', 'oslo'])
  await paris.patch(WEB, { spec: { replicas: 1e15 } })
  await world.until(() => expect([copyOn('rome').spec.replicas, copyOn('oslo').spec.replicas]).toEqual([1e15, 1e15]))
})
