import { expect, test } from 'vitest'
import { SECOND } from '../../../shared/runtime/clock.ts'
import { eventually, startFleet } from '../../support/fleet.ts'
import { aConfigMap, aNamespace, aPlacement, FLEET, MEMBER_CLUSTERS, PLACEMENTS } from '../../support/objects.ts'
import { rawAgent } from '../../support/raw-agent.ts'
import { skippingClock } from '../../support/state.ts'

type Fleet = Awaited<ReturnType<typeof startFleet>>
const setState = (fleet: Fleet, name: string, state: string) =>
  fleet.must('PATCH', `${MEMBER_CLUSTERS}/${name}`, { spec: { state } })
const untilGone = (fleet: Fleet, path: string) =>
  eventually(async () => expect((await fleet.call('GET', path)).status).toBe(404))

test('a namespace whose placement selects nothing can be deleted', async () => {
  const fleet = await startFleet()
  const spec = { resourceSelectors: [{ group: '', version: 'v1', kind: 'ConfigMap', name: 'absent' }] }
  const metadata = { name: 'empty', namespace: 'shop' }
  await fleet.apply(aNamespace('shop'), {
    apiVersion: 'placement.kubernetes-fleet.io/v1beta1',
    kind: 'ResourcePlacement',
    metadata,
    spec,
  })
  await eventually(async () =>
    expect(
      (await fleet.must('GET', '/v1/placements/resourceplacements.placement.kubernetes-fleet.io/shop/empty')).current,
    ).toBe(true),
  )
  await fleet.must('DELETE', '/api/v1/namespaces/shop')
  await untilGone(fleet, '/api/v1/namespaces/shop')
})

test('forcing out a leaving member frees a placement that no longer names it', async () => {
  const fleet = await startFleet()
  await Promise.all([fleet.join('a'), rawAgent(fleet, 'b').join()])
  await fleet.apply(aNamespace('shop'), aPlacement('shop', { clusterNames: ['a', 'b'] }))
  await fleet.settled('shop', 'Scheduled')
  await setState(fleet, 'b', 'Leave')
  await fleet.apply(aPlacement('shop', { clusterNames: ['a'] }))
  await fleet.must('DELETE', `${PLACEMENTS}/shop`)
  await eventually(async () =>
    expect((await fleet.placement('shop')).status.clusterCounts).toMatchObject({ targets: 1, removing: 0 }),
  )
  await fleet.must('POST', '/v1/members/b/leave', { force: true })
  await untilGone(fleet, `${PLACEMENTS}/shop`)
})

test('a cordoned member whose Leave is called off keeps its work', async () => {
  const fleet = await startFleet()
  const agent = await rawAgent(fleet, 'a').join()
  await fleet.apply(aNamespace('shop'), aPlacement('shop'))
  await fleet.settled('shop', 'Scheduled')
  await fleet.must('POST', '/v1/members/a/cordon')
  for (const state of ['Leave', 'Join'])
    await setState(fleet, 'a', state).then(() => fleet.settled('shop', 'Scheduled'))
  expect((await agent.works()).works).toMatchObject([{ state: 'present' }])
})

test('a new agent on the same cluster keeps what is known of it, and a rebuilt cluster does not', async () => {
  const fleet = await startFleet()
  const old = await rawAgent(fleet, 'a').join()
  const kinds = (await old.beat()).body.askKinds
  await old.beat({ kinds })
  const known = async () => (await fleet.must('GET', '/apis/hubless.dev/v1alpha1/members/a')).status.kinds
  await eventually(async () => expect(await known()).toEqual(kinds))
  await rawAgent(fleet, 'a', old.clusterUid).join()
  expect(await known()).toEqual(kinds)
  await fleet.must('POST', '/v1/members/a/replace')
  await rawAgent(fleet, 'a').join()
  expect(await known()).toBeUndefined()
})

test('a member that has left cannot come back once its cluster has joined under another name', async () => {
  const fleet = await startFleet()
  const old = await rawAgent(fleet, 'a').join()
  await setState(fleet, 'a', 'Leave')
  await old.beat({ left: true })
  await eventually(async () =>
    expect((await rawAgent(fleet, 'b', old.clusterUid).enrol(await fleet.token())).status).toBe(200),
  )
  await setState(fleet, 'a', 'Join')
  await eventually(async () => expect((await old.beat()).body.reason).toBe('CredentialRevoked'))
})

test('allowing a replacement does not let the revoked cluster back in', async () => {
  const clock = skippingClock()
  const fleet = await startFleet({ clock })
  const token = await fleet.token({ uses: 9 })
  const old = await rawAgent(fleet, 'a').join()
  clock.skip(SECOND)
  for (const action of ['revoke', 'replace']) await fleet.must('POST', `/v1/members/a/${action}`)
  expect([(await old.enrol(token)).status, (await rawAgent(fleet, 'a').enrol(token)).status]).toEqual([403, 200])
})

test('an interrupted removal of workloads is shown, and uncordon calls it off', async () => {
  const fleet = await startFleet()
  const member = await fleet.join('a')
  await fleet.apply(aNamespace('shop'), aConfigMap('shop', 'c'), aPlacement('shop'))
  await fleet.settled('shop')
  await fleet.must('POST', '/v1/members/a/leave', { removeWorkloads: true })
  await eventually(() => expect(member.find('ConfigMap', 'c')).toBeUndefined())
  expect((await fleet.must('GET', '/v1/members/a')).warnings).toEqual([expect.stringContaining('hubless uncordon a')])
  await fleet.must('POST', '/v1/members/a/uncordon')
  await eventually(() => expect(member.find('ConfigMap', 'c')).toBeDefined())
})

test('an agent cannot send a work name or a status too large for the store', async () => {
  const fleet = await startFleet()
  const agent = await rawAgent(fleet, 'a').join()
  expect(await agent.works({ names: ['é'.repeat(600)] })).toMatchObject({
    code: 422,
    message: expect.stringContaining('names[0]'),
  })
  const conditions = [
    {
      type: 'Healthy',
      status: 'True',
      reason: 'R',
      message: 'x'.repeat(5000),
      lastTransitionTime: '2030-01-01T00:00:00Z',
    },
  ]
  const status = { agentStatus: [{ type: 'MultiClusterServiceAgent', conditions }] }
  const { body } = await agent.call('PATCH', `${FLEET}/namespaces/fleet-member-a/internalmemberclusters/a/status`, {
    status,
  })
  expect(body).toMatchObject({ code: 422, message: expect.stringContaining('status.agentStatus') })
})
