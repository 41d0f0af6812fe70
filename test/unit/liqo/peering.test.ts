import { expect, test } from 'vitest'
import { reconcilePeerings } from '../../../shared/dialects/liqo/controller.ts'
import { MINUTE, SECOND } from '../../../shared/runtime/clock.ts'
import type { Key } from '../../../shared/state/store.ts'
import type { Json } from '../../support/api-client.ts'
import { CLUSTER_CONFIGS, FOREIGN_CLUSTERS, networkConfigsOf, phasesIn } from '../../support/liqo.ts'
import { never, unavailable } from '../agent/world.ts'
import { startLiqoWorld } from './world.ts'

const AUTOJOIN = { discoveryConfig: { autojoin: true } }
const ROLES = { authConfig: { peeringPermission: { basic: ['basic'], incoming: ['in'], outgoing: ['system:out'] } } }
const BOTH_WAYS = { OutgoingPeering: 'Established', IncomingPeering: 'Established' }

const secretsOf = (member: string) => `/api/v1/namespaces/fleet-peering-${member}/secrets`

test('a member that advertises appears to those that discover, until its ttl has run out', async () => {
  const world = await startLiqoWorld(['paris', 'rome'])
  const described = {
    apiServerConfig: { address: 'api.rome.example:6443', trustedCA: true },
    discoveryConfig: {
      clusterName: 'Roma',
      clusterLabels: { region: 'it' },
      authServicePort: '8443',
      ttl: 40,
      enableDiscovery: false,
    },
  }
  await world.configure('rome', described)
  await world.until(async () => expect(await world.foreignClusters()).toEqual(['paris.rome']))
  const seen = await world.foreignCluster('paris.rome')
  expect(seen).toMatchObject({
    metadata: {
      labels: { region: 'it', 'discovery.liqo.io/cluster-id': 'rome', 'discovery.liqo.io/discovery-type': 'WAN' },
      annotations: { 'hubless.dev/api-server': 'https://api.rome.example:6443' },
    },
    spec: {
      clusterIdentity: { clusterID: 'rome', clusterName: 'Roma' },
      foreignAuthUrl: 'https://api.rome.example:8443',
      insecureSkipTLSVerify: false,
      ttl: 40,
    },
  })
  expect(phasesIn(seen)).toMatchObject({ OutgoingPeering: 'None', IncomingPeering: 'None' })

  await world.admin('PATCH', `${CLUSTER_CONFIGS}/rome`, { spec: { discoveryConfig: { enableAdvertisement: false } } })
  await world.pass(35 * SECOND)
  expect(await world.foreignClusters()).toEqual(['paris.rome'])
  await world.pass(20 * SECOND)
  expect(await world.foreignClusters()).toEqual([])
  expect([...world.paris.extraNamespaces(), ...world.rome.extraNamespaces()]).toEqual([])
})

test('the roles of each phase are bound in the tenant namespace, and nothing is left after unpeering', async () => {
  const { paris, rome, ...world } = await startLiqoWorld(['paris', 'rome'], ROLES)
  const bound = () =>
    [paris, rome].map((member) =>
      member
        .all('RoleBinding')
        .map(({ roleRef }) => roleRef.name)
        .sort(),
    )

  await world.peer('paris', 'rome')
  expect(bound()).toEqual([
    ['basic', 'system:out'],
    ['basic', 'in'],
  ])
  expect(rome.find('RoleBinding', 'liqo-tenant-paris', 'liqo-binding-in').subjects).toMatchObject([
    { kind: 'User', name: 'hubless:member:paris' },
  ])
  expect((await world.foreignCluster('paris.rome')).status.tenantNamespace).toEqual({
    local: 'liqo-tenant-rome',
    remote: 'liqo-tenant-paris',
  })

  await world.peer('rome', 'paris')
  expect(bound()).toEqual([
    ['basic', 'in', 'system:out'],
    ['basic', 'in', 'system:out'],
  ])
  await world.unpeer('paris', 'rome')
  expect(bound()).toEqual([
    ['basic', 'in'],
    ['basic', 'system:out'],
  ])
  await world.unpeer('rome', 'paris')
  expect([...paris.extraNamespaces(), ...rome.extraNamespaces()]).toEqual([])

  await world.admin('DELETE', `${CLUSTER_CONFIGS}/default`)
  await world.until(async () => {
    const view = await world.hub().hub.open('root').log.read()
    const left = view
      .collections()
      .filter((each) => /liqo|peering/.test(each))
      .flatMap((each) => view.list(each))
    expect(left).toEqual([])
    expect(await world.find('/api/v1/namespaces/fleet-peering-paris')).toBeUndefined()
    expect((await world.hub().store.query({ pk: 'exports#root' })).items).toEqual([])
  })
})

test('a peering is not Established before both members have confirmed it', async () => {
  const world = await startLiqoWorld(['paris', 'rome'], ROLES)
  world.rome.memberFault = async (request, pass) =>
    request.method !== 'GET' && request.path.includes('rolebindings')
      ? { status: 403, body: { message: 'no escalation' } }
      : pass(request)
  await world.admin('POST', '/v1/peerings/paris/rome', {})
  await world.until(async () =>
    expect((await world.find('/v1/peerings/paris/rome')).outgoing).toMatchObject({
      status: 'Pending',
      message: expect.stringContaining('no escalation'),
    }),
  )
  expect(await world.offer('paris', 'rome')).toBeUndefined()
  world.rome.memberFault = undefined
  await world.untilPhases('paris.rome', { OutgoingPeering: 'Established' })
})

test("with authentication, only the peer's token opens a peering", async () => {
  const world = await startLiqoWorld(['paris', 'rome'], { ...AUTOJOIN, authConfig: { enableAuthentication: true } })
  await world.untilPhases('paris.rome', { AuthenticationStatus: 'EmptyDenied', OutgoingPeering: 'None' })
  for (const request of [{}, { token: 'guess' }]) {
    expect(await world.hub().call('POST', '/v1/peerings/paris/rome', request)).toMatchObject({ status: 403 })
  }

  // Neither a status nor its own token gets it in.
  const peeringConditions = ['AuthenticationStatus', 'OutgoingPeering'].map((type) => ({ type, status: 'Established' }))
  await world.admin('PATCH', `${FOREIGN_CLUSTERS}/paris.rome/status`, { status: { peeringConditions } })
  const tokenOf = async (member: string) => atob((await world.find(`${secretsOf(member)}/auth-token`)).data.token)
  const labels = { 'discovery.liqo.io/cluster-id': 'rome', 'discovery.liqo.io/auth-token': '' }
  await world.admin('POST', secretsOf('paris'), {
    metadata: { name: 'rome', labels },
    stringData: { token: await tokenOf('paris') },
  })
  await world.untilPhases('paris.rome', { AuthenticationStatus: 'Denied', OutgoingPeering: 'None' })
  expect(world.rome.extraNamespaces()).toEqual([])

  const token = await tokenOf('rome')
  await world.admin('PATCH', `${secretsOf('paris')}/rome`, { stringData: { token: `${token}\r\n` } })
  await world.untilPhases('paris.rome', {
    AuthenticationStatus: 'Established',
    OutgoingPeering: 'Established',
    IncomingPeering: 'None',
  })
  expect(
    JSON.stringify([await world.find(FOREIGN_CLUSTERS), world.paris.exchanges, world.rome.exchanges]),
  ).not.toContain(token)

  // A new token spares the peering that is under way, but not the next.
  await world.admin('DELETE', `${secretsOf('rome')}/auth-token`)
  await world.until(async () => expect(await tokenOf('rome')).not.toBe(token))
  expect(phasesIn(await world.foreignCluster('paris.rome'))).toMatchObject({ OutgoingPeering: 'Established' })
  await world.unpeer('paris', 'rome')
  expect(await world.hub().call('POST', '/v1/peerings/paris/rome', {})).toMatchObject({ status: 403 })
  await world.peer('paris', 'rome', { readToken: true })
})

test('autojoin peers both ways, and does not undo an unpeer', async () => {
  const world = await startLiqoWorld(['paris', 'rome'], AUTOJOIN)
  await world.untilPhases('paris.rome', BOTH_WAYS)
  await world.unpeer('paris', 'rome', { both: true })
  await world.pass(20 * SECOND)
  expect(phasesIn(await world.foreignCluster('rome.paris'))).toMatchObject({
    OutgoingPeering: 'None',
    IncomingPeering: 'None',
  })
  expect(world.rome.extraNamespaces()).toEqual([])
})

test('the keepalive ends the peering with a silent member, and it begins again when the member is back', async () => {
  const keepalive = { resourceSharingConfig: { keepaliveThreshold: 4, keepaliveRetryTime: 15 } }
  const world = await startLiqoWorld(['paris', 'rome'], { ...keepalive, discoveryConfig: { autojoin: true, ttl: 30 } })
  await world.untilPhases('paris.rome', BOTH_WAYS)
  world.rome.hubFault = unavailable
  await world.rome.untilHealth('Silent')
  await world.pass(50 * SECOND)
  expect(await world.find('/v1/peerings/paris/rome')).toMatchObject({
    outgoing: { status: 'Established', message: 'rome cannot be heard' },
  })
  await world.pass(25 * SECOND)
  expect(world.paris.extraNamespaces()).toEqual([])
  expect(await world.offer('paris', 'rome')).toBeUndefined()
  expect(await world.foreignCluster('paris.rome')).toBeUndefined()

  world.rome.hubFault = undefined
  await world.untilPhases('paris.rome', BOTH_WAYS)
})

test('an outage of the hub ends no peering', async () => {
  const keepalive = { resourceSharingConfig: { keepaliveThreshold: 1, keepaliveRetryTime: 10 } }
  const { paris, rome, ...world } = await startLiqoWorld(['paris', 'rome'], { ...AUTOJOIN, ...keepalive })
  await world.untilPhases('paris.rome', BOTH_WAYS)
  const uid = () => paris.find('Namespace', undefined, 'liqo-tenant-rome')?.metadata.uid
  const before = uid()
  paris.hubFault = rome.hubFault = never
  await world.pass(2 * MINUTE)
  paris.hubFault = rome.hubFault = undefined
  for (const member of [paris, rome]) await member.untilHealth('Healthy')
  await world.pass(5 * SECOND)
  expect(uid()).toBe(before)
})

test.each([
  { doubt: 'none', phase: 'Disconnecting' },
  { doubt: 'the hub has been down', phase: 'Established' },
  { doubt: 'the lease has news', phase: 'Established' },
  { doubt: 'the pass has slept', phase: 'Established' },
])('with one member shown as silent for an hour, and the doubt $doubt: $phase', async ({ doubt, phase }) => {
  const world = await startLiqoWorld(['paris', 'rome'], AUTOJOIN)
  await world.untilPhases('paris.rome', BOTH_WAYS)
  world.rome.hubFault = unavailable
  await world.rome.untilHealth('Silent')
  const ws = world.hub().hub.open('root')
  const now = ws.clock.now() + 60 * MINUTE
  const times = doubt === 'the pass has slept' ? [ws.clock.now()] : []
  async function get(key: Key) {
    const item = await ws.store.get(key)
    if (key.sk === 'pulse') return { ...key, upUntil: doubt === 'the hub has been down' ? 0 : now + MINUTE }
    return item?.name === 'rome' && doubt === 'the lease has news' ? { ...item, seenAt: now } : item
  }
  await reconcilePeerings(
    { ...ws, clock: { ...ws.clock, now: () => times.shift() ?? now }, store: { ...ws.store, get } },
    '',
    Infinity,
  )
  expect((await world.find('/v1/peerings/paris/rome')).outgoing.status).toBe(phase)
})

test('mappings avoid what is reserved, stay put, are freed, and say when none is left', async () => {
  const world = await startLiqoWorld(['paris', 'rome', 'oslo'])
  const mapped = async (peer: string): Promise<Json> =>
    (await world.find(`${networkConfigsOf('paris')}/net-config-${peer}`))?.status
  // With its own two ranges and 10.245.0.0/16 as the external one, this leaves paris room for one peer.
  const reservedSubnets = [
    '10.0.0.0/9',
    '10.128.0.0/10',
    '10.192.0.0/11',
    '10.224.0.0/12',
    '10.240.0.0/14',
    '10.248.0.0/13',
    '172.16.0.0/12',
    '192.168.0.0/16',
  ]
  await world.configure('paris', { liqonetConfig: { reservedSubnets } })
  await world.peer('paris', 'rome')
  const first = { processed: true, podCIDRNAT: '10.246.0.0/16', externalCIDRNAT: '10.247.0.0/16' }
  expect(await mapped('rome')).toEqual(first)

  await world.peer('oslo', 'paris')
  expect(await mapped('oslo')).toEqual({ processed: false })
  expect((await world.find('/v1/peerings/paris/oslo')).network).toMatchObject({
    status: 'Error',
    reason: 'NoNetworksAvailable',
  })
  expect(await world.ready('paris')).toMatchObject({ status: 'False', reason: 'NoNetworksAvailable' })

  await world.unpeer('paris', 'rome')
  expect([await mapped('rome'), await mapped('oslo')]).toEqual([undefined, first])

  await world.configure('paris', { liqonetConfig: { reservedSubnets, additionalPools: ['100.64.0.0/10'] } })
  await world.peer('paris', 'rome')
  expect([await mapped('rome'), await mapped('oslo')]).toMatchObject([{ podCIDRNAT: '100.64.0.0/16' }, first])

  await world.configure('paris', { liqonetConfig: { reservedSubnets } })
  await world.until(async () =>
    expect((await world.ready('paris')).message).toBe('paris: the pool 100.64.0.0/10 is in use for rome'),
  )
  expect(await mapped('rome')).toMatchObject({ podCIDRNAT: '100.64.0.0/16' })
})

test('a member that leaves loses its peers, and one that takes its name inherits nothing', async () => {
  const world = await startLiqoWorld(['paris', 'rome'], { authConfig: { enableAuthentication: true } })
  await world.peer('paris', 'rome', { readToken: true })
  await world.rome.stop()
  await world.rome.act('leave', { force: true })
  await world.until(() => expect(world.paris.extraNamespaces()).toEqual([]))
  await world.untilPhases('paris.rome', { ProcessForeignClusterStatus: 'Error' })

  await world.member('rome').start()
  await world.untilPhases('paris.rome', { AuthenticationStatus: 'Denied', OutgoingPeering: 'None' })
})

test('32 members peer: first those with a ClusterConfig of their own, and none loses its place', async () => {
  const world = await startLiqoWorld([], { discoveryConfig: { enableDiscovery: false } })
  await world.admin('DELETE', `${CLUSTER_CONFIGS}/default`)
  for (let at = 1; at <= 33; at++) await world.member(`m${100 + at}`).join()
  await world.configure('m133')
  await world.configure('default')
  const leftOut = { reason: 'TooManyMembers', message: expect.stringMatching(/^only 32 members .* left out: m132$/) }
  await world.until(async () => expect(await world.ready()).toMatchObject(leftOut))
  const peerWith = (name: string) => world.hub().call('POST', `/v1/peerings/m133/${name}`, {})
  expect((await peerWith('m131')).status).toBeLessThan(300)
  expect((await peerWith('m132')).body.message).toContain('m132 is not among the 32 members')

  await world.configure('m132')
  await world.until(async () => expect(await world.ready('m132')).toMatchObject(leftOut))
  expect(await world.ready()).toMatchObject({ status: 'True' })
})
