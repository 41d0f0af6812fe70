import { describe, expect, test } from 'vitest'
import { REQUIRABLE_KINDS } from '../../../shared/members/requirable-kinds.ts'
import { HOUR, MINUTE, SECOND } from '../../../shared/runtime/clock.ts'
import { MAX_PROBLEM_LENGTH } from '../../../shared/wire/heartbeat.ts'
import { decodeJoinToken, encodeJoinToken } from '../../../shared/wire/join.ts'
import type { Json } from '../../support/api-client.ts'
import { eventually, startFleet } from '../../support/fleet.ts'
import {
  aConfigMap,
  aMemberCluster,
  aNamespace,
  aPlacement,
  conditionIn,
  FLEET,
  MEMBER_CLUSTERS,
} from '../../support/objects.ts'
import { rawAgent } from '../../support/raw-agent.ts'
import { intercepted, skippingClock, testStore } from '../../support/state.ts'

const refusal = (status: number, text: string) => ({
  status,
  body: { kind: 'Status', message: expect.stringContaining(text) },
})
const mailbox = (name: string) => `${FLEET}/namespaces/fleet-member-${name}/internalmemberclusters/${name}`
const reasons = ({ status }: Json) =>
  Object.fromEntries(status.conditions.map(({ type, status, reason }: Json) => [type, `${status} ${reason}`]))

describe('join tokens', () => {
  test('a wrong, expired, used-up or misdirected token is refused with the cause, and changes nothing', async () => {
    const clock = skippingClock()
    const fleet = await startFleet({ clock })
    const [brief, named, once] = [
      await fleet.token({ ttlSeconds: 60 }),
      await fleet.token({ name: 'other' }),
      await fleet.token(),
    ]
    await rawAgent(fleet, 'first').enrol(once)
    clock.skip(2 * MINUTE)

    const agent = rawAgent(fleet, 'a')
    expect(await agent.enrol('nonsense')).toMatchObject(refusal(401, 'not a join token'))
    expect(await agent.enrol(encodeJoinToken({ ...decodeJoinToken(named), secret: 'guess' }))).toMatchObject(
      refusal(401, 'does not know'),
    )
    expect(await agent.enrol(brief)).toMatchObject(refusal(401, 'expired at'))
    expect(await agent.enrol(once)).toMatchObject(refusal(401, 'used up'))
    expect(await agent.enrol(named)).toMatchObject(refusal(403, 'is for the member "other"'))
    expect(await agent.enrol(await fleet.token(), { labels: { 'a b': 'c' } })).toMatchObject(refusal(422, 'labels.a b'))
    expect((await fleet.must('GET', '/v1/members')).items).toMatchObject([{ name: 'first' }])
    expect((await rawAgent(fleet, 'other').enrol(named)).status).toBe(200)
  })

  test('uses are counted exactly under a race, and a repeated join costs none', async () => {
    const fleet = await startFleet()
    const token = await fleet.token({ uses: 3 })
    const first = rawAgent(fleet, 'first')
    expect(await first.enrol(token)).toEqual(await first.enrol(token))
    const replies = await Promise.all(Array.from({ length: 8 }, (_, at) => rawAgent(fleet, `m${at}`).enrol(token)))
    expect(replies.filter(({ status }) => status === 200)).toHaveLength(2)
  })

  test("an admin's labels beat the agent's, which has no say after its first join", async () => {
    const fleet = await startFleet()
    await fleet.apply(aMemberCluster('a', { leaseDurationSeconds: 30 }, { tier: 'edge' }))
    const agent = rawAgent(fleet, 'a')
    await agent.enrol(await fleet.token({ labels: { env: 'dev' } }), {
      labels: { env: 'prod', tier: 'core', zone: '1' },
      heartbeatSeconds: 5,
    })
    await rawAgent(fleet, 'a', agent.clusterUid).enrol(await fleet.token(), { labels: { zone: '2', pci: 'true' } })
    const { metadata, spec } = await fleet.memberCluster('a')
    expect([metadata.labels, spec.leaseDurationSeconds]).toEqual([{ env: 'dev', tier: 'edge', zone: '1' }, 30])
  })

  test('a name goes to another cluster only on an admin’s word, and only once', async () => {
    const fleet = await startFleet()
    const [old, rebuilt] = [await rawAgent(fleet, 'a').join(), rawAgent(fleet, 'a')]
    const token = await fleet.token({ uses: 9 })
    expect(await rebuilt.enrol(token)).toMatchObject(refusal(409, 'hubless replace a'))
    expect(await rawAgent(fleet, 'b', old.clusterUid).enrol(token)).toMatchObject(refusal(409, 'already joined as "a"'))
    await fleet.must('POST', '/v1/members/a/replace')
    expect((await rebuilt.enrol(token)).status).toBe(200)
    expect([(await old.beat()).status, (await old.renew()).body.reason, (await old.enrol(token)).status]).toEqual([
      401,
      'CredentialRevoked',
      409,
    ])
  })
})

describe('credentials', () => {
  test('they expire, renew only by the enrolled key, and a challenge works once', async () => {
    const clock = skippingClock()
    const fleet = await startFleet({ clock, credentialSeconds: 60 })
    const agent = await rawAgent(fleet, 'a').join()
    const request = await agent.signedChallenge()
    expect((await fleet.call('POST', '/v1/credentials', request)).status).toBe(200)
    expect((await fleet.call('POST', '/v1/credentials', request)).status).toBe(401)
    expect((await agent.beat()).status).toBe(200)

    clock.skip(61 * SECOND)
    expect([(await agent.beat()).body.reason, (await agent.works()).reason]).toEqual([
      'CredentialExpired',
      'CredentialExpired',
    ])
    expect((await Object.assign(rawAgent(fleet, 'a'), { id: agent.id }).renew()).status).toBe(401)
    await agent.renew()
    expect((await agent.beat()).status).toBe(200)
  })

  test('a revoked agent cannot beat, renew or rejoin with an older token', async () => {
    const clock = skippingClock()
    const fleet = await startFleet({ clock })
    const older = await fleet.token({ uses: 9 })
    const agent = await rawAgent(fleet, 'a').join()
    clock.skip(SECOND)
    await fleet.must('POST', '/v1/members/a/revoke')
    expect([(await agent.beat()).body.reason, (await agent.renew()).body.reason]).toEqual([
      'CredentialRevoked',
      'CredentialRevoked',
    ])
    expect(await agent.enrol(older)).toMatchObject(refusal(403, 'needs a new token'))
    await eventually(async () =>
      expect(reasons(await fleet.memberCluster('a')).Healthy).toBe('Unknown CredentialRevoked'),
    )
    expect((await (await agent.join()).beat()).status).toBe(200)
  })

  test('a credential authenticates as spec.identity, and changing that revokes it', async () => {
    const fleet = await startFleet()
    await fleet.apply(aMemberCluster('a'))
    const agent = await rawAgent(fleet, 'a').join()
    const whoAmI = () => agent.call('POST', '/apis/authentication.k8s.io/v1/selfsubjectreviews', {})
    await fleet.apply(aMemberCluster('a', { leaseDurationSeconds: 10 }))
    expect((await whoAmI()).body.status.userInfo.username).toBe('system:serviceaccount:fleet-system:agent')

    await fleet.apply(aMemberCluster('a', { identity: { kind: 'User', name: 'someone' } }))
    await fleet.apply(aMemberCluster('a'))
    expect((await whoAmI()).status).toBe(401)
    await eventually(async () => expect((await agent.beat()).body.reason).toBe('CredentialRevoked'))
  })

  test("a credential reaches its own works and mailbox, and nothing of another member's or the hub's", async () => {
    const fleet = await startFleet()
    const [a, b] = [await rawAgent(fleet, 'a').join(), await rawAgent(fleet, 'b').join()]
    for (const name of ['a', 'b'])
      await fleet.apply(aNamespace(name), aConfigMap(name, 'c'), aPlacement(name, { clusterNames: [name] }))
    const [ours, theirs] = await Promise.all(
      [a, b].map((agent) =>
        eventually(async () => agent.works().then((reply) => (reply.works.length ? reply : Promise.reject(reply)))),
      ),
    )
    const [own, other] = [ours.works[0], theirs.works[0]]
    const blobs = (work: Json, hashes: string[]) =>
      a.call('POST', '/v1/blobs', { work: work.name, revision: work.revision, hashes })
    expect((await blobs(own, Object.keys(ours.blobs))).body.blobs).toEqual(ours.blobs)
    expect([(await blobs(own, [other.revision])).status, (await blobs(other, [other.revision])).status]).toEqual([
      403, 409,
    ])
    expect((await a.works({ names: [other.name] })).works).toEqual([])
    expect((await fleet.call('POST', '/v1/works', {}, a.credential.replace(a.id.uid, b.id.uid))).status).toBe(401)

    const counts = { objects: 2, applied: 2, ready: 2, failed: 0 }
    await a.call('POST', '/v1/reports', {
      reports: [{ work: other.name, epoch: ours.epoch, number: other.number, state: 'applied', counts }],
    })
    expect((await fleet.must('GET', `/v1/placements/${other.name}`)).items).toMatchObject([
      { member: 'b', progress: 'Pending' },
    ])

    expect((await a.call('GET', mailbox('a'))).status).toBe(200)
    for (const [method, path] of [
      ['GET', mailbox('b')],
      ['PATCH', `${mailbox('b')}/status`],
      ['GET', `${FLEET}/internalmemberclusters`],
      ['PATCH', `${MEMBER_CLUSTERS}/a`],
      ['GET', '/api/v1/secrets'],
      ['GET', '/clusters/root/v1/members'],
      ['POST', '/v1/tokens'],
      ['POST', '/v1/apply'],
    ]) {
      expect((await a.call(method, path, method === 'GET' ? undefined : {})).status, path).toBe(403)
    }
  })
})

describe('heartbeats and status', () => {
  const resources = { nodes: 2, capacity: { cpu: '16', memory: '64Gi' }, allocatable: { cpu: '15', memory: '60Gi' } }

  test('an unchanged heartbeat is one write of an item under 1 KB', async () => {
    const calls: string[] = []
    const table = testStore()
    const fleet = await startFleet({
      store: intercepted(table, (operation, { pk }) => calls.push(`${operation} ${pk}`)),
      sweepMs: HOUR,
    })
    const agent = await rawAgent(fleet, 'n'.repeat(63)).join()
    await agent.renew()
    const said = {
      resources: { ...resources, available: { cpu: '1234567m', memory: '12345678901234' } },
      kinds: REQUIRABLE_KINDS,
      problem: { reason: 'MemberUnreachable', message: 'm'.repeat(MAX_PROBLEM_LENGTH) },
    }
    await agent.beat(said)
    await eventually(async () => {
      calls.length = 0
      await agent.beat(said)
      expect(calls).toEqual([expect.stringMatching(/^update leases#/)])
    })
    const lease = await table.get({ pk: calls[0].split(' ')[1], sk: agent.id.uid })
    expect(
      Object.entries(lease ?? {})
        .flat()
        .join('').length,
    ).toBeLessThan(1024)
  })

  test('MemberCluster and InternalMemberCluster show the agent, and silence after three periods', async () => {
    const clock = skippingClock()
    const fleet = await startFleet({ clock })
    await fleet.apply(aMemberCluster('a', { leaseDurationSeconds: 30 }))
    await eventually(async () =>
      expect(reasons(await fleet.memberCluster('a'))).toMatchObject({
        ReadyToJoin: 'True MemberClusterReadyToJoin',
        Joined: 'Unknown Joining',
      }),
    )
    expect((await fleet.memberCluster('a')).status.agentStatus).toBeUndefined()

    const agent = await rawAgent(fleet, 'a').join()
    expect((await agent.beat({ resources })).body.periodSeconds).toBe(30)
    const { capacity, allocatable } = resources
    await eventually(async () =>
      expect((await fleet.memberCluster('a')).status).toMatchObject({
        ...{ capacity, allocatable, resourceUsage: { capacity, allocatable, observationTime: expect.any(String) } },
        agentStatus: [
          {
            type: 'MemberAgent',
            lastReceivedHeartbeat: expect.any(String),
            conditions: [{ type: 'Joined' }, { type: 'Healthy' }],
          },
        ],
      }),
    )
    expect(reasons(await fleet.must('GET', mailbox('a')))).toEqual({
      Joined: 'True InternalMemberClusterJoined',
      Healthy: 'True InternalMemberClusterHealthy',
      HeartbeatReceived: 'True InternalMemberClusterHeartbeatReceived',
    })

    clock.skip(60 * SECOND)
    await fleet.sweep()
    expect(reasons(await fleet.memberCluster('a')).Healthy).toBe('True MemberClusterHealthy')
    clock.skip(31 * SECOND)
    await eventually(async () =>
      expect(reasons(await fleet.memberCluster('a'))).toMatchObject({
        Joined: 'True MemberClusterJoined',
        Healthy: 'Unknown Silent',
      }),
    )
    await agent.beat({ resources, time: clock.now() - 2 * HOUR })
    await eventually(async () =>
      expect(reasons(await fleet.memberCluster('a'))).toMatchObject({
        Healthy: 'True MemberClusterHealthy',
        ClockInSync: 'False ClockSkew',
      }),
    )
  })

  test('a networking agent has an entry once it reports, which cannot speak for the member agent, and goes Unknown when it stops', async () => {
    const clock = skippingClock()
    const fleet = await startFleet({ clock })
    const agent = await rawAgent(fleet, 'a').join()
    const healthy = (status: string) => [
      { type: 'Healthy', status, reason: 'Said', message: '', lastTransitionTime: '2030-01-01T00:00:00Z' },
    ]
    const agentStatus = [
      { type: 'MemberAgent', conditions: healthy('False') },
      { type: 'MultiClusterServiceAgent', conditions: healthy('True'), lastReceivedHeartbeat: '2099-01-01T00:00:00Z' },
    ]
    expect(
      (
        await agent.call('PATCH', `${mailbox('a')}/status`, {
          metadata: { labels: { env: 'prod' } },
          status: { agentStatus },
        })
      ).status,
    ).toBe(200)
    const health = async () =>
      (await fleet.memberCluster('a')).status.agentStatus.map(
        (each: Json) => `${each.type} ${conditionIn({ status: each }, 'Healthy').status}`,
      )
    await eventually(async () => expect(await health()).toEqual(['MemberAgent True', 'MultiClusterServiceAgent True']))
    expect((await fleet.memberCluster('a')).metadata.labels).toBeUndefined()

    clock.skip(4 * MINUTE)
    await agent.beat()
    await eventually(async () =>
      expect(await health()).toEqual(['MemberAgent True', 'MultiClusterServiceAgent Unknown']),
    )
  })

  test('an acceptance ends with its hold, so the same hold later needs the admin again', async () => {
    const fleet = await startFleet()
    const agent = await rawAgent(fleet, 'a').join()
    const holding = { problem: { reason: 'Held', message: 'new hub' }, hold: 'h1' }
    await agent.beat(holding)
    await eventually(() => fleet.must('POST', '/v1/members/a/accept'))
    expect((await agent.beat(holding)).body.accepted).toBe('h1')
    await eventually(async () => expect((await agent.beat()).body.accepted).toBeUndefined())
    expect((await agent.beat(holding)).body.accepted).toBeUndefined()
  })

  test('deleting a member waits for its agent, then takes its namespace and credential with it', async () => {
    const fleet = await startFleet()
    const agent = await rawAgent(fleet, 'a').join()
    const namespace = async () => (await fleet.call('GET', '/api/v1/namespaces/fleet-member-a')).status
    await eventually(async () => expect(await namespace()).toBe(200))
    await fleet.must('DELETE', `${MEMBER_CLUSTERS}/a`)
    await eventually(async () =>
      expect(conditionIn(await fleet.memberCluster('a'), 'Joined').message).toContain('hubless leave a --force'),
    )
    expect((await agent.beat()).body.membership).toBe('Leave')
    await agent.beat({ left: true })
    await eventually(async () =>
      expect([await namespace(), (await agent.beat({ left: true })).body.reason]).toEqual([404, 'UnknownMember']),
    )
  })

  test.each([
    [{ state: 'join' }, 'spec.state'],
    [{ leaseDurationSeconds: 0 }, 'spec.leaseDurationSeconds'],
    [{ leaseDuration: 5 }, 'spec.leaseDuration'],
    [{ identity: undefined }, 'spec.identity'],
  ])('a MemberCluster with %j is refused', async (spec, field) => {
    const fleet = await startFleet()
    expect((await fleet.call('POST', MEMBER_CLUSTERS, aMemberCluster('a', spec))).body.message).toContain(field)
  })
})
