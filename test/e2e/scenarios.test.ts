// Faults that fleets meet, through the whole product. Those that must be injected run in process:
// S2 in unit/fleet/engine and unit/agent/delivery, S10's lost reply and S11 in unit/agent/joining,
// S12's numbers in unit/agent/reconnecting and unit/agent/outage. heavy/outage has S12 whole.
import { randomBytes, sign } from 'node:crypto'
import { readdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import { describe, expect, onTestFinished, test } from 'vitest'
import { signingKey } from '../../clients/agent/identity.ts'
import { challengeMessage } from '../../shared/wire/join.ts'
import { apiClient, type Json } from '../support/api-client.ts'
import { aClaim, aDefinition, anObject } from '../support/applier.ts'
import type { Cluster } from '../support/clusters.ts'
import type { HubProcess } from '../support/hub-process.ts'
import {
  aConfigMap,
  aDeployment,
  aNamespace,
  aPlacement,
  conditionIn,
  listOf,
  MEMBER_CLUSTERS,
  onLabels,
  selectingNamespace,
} from '../support/objects.ts'
import {
  adminOf,
  agentWrites,
  eventually,
  expectAbsent,
  type Hub,
  hubForTest,
  joinByAgent,
  liveOn,
  newToken,
  pathOf,
  remember,
  SYSTEM,
  sharedClusters,
  startAgent,
} from '../support/real-fleet.ts'

const clusters = await sharedClusters(['a', 'b', 'c'], { auditLog: true })
const [a, b, c] = clusters

/** For claims that nothing happens. */
const severalHeartbeats = () => delay(3000)

const aSecret = (namespace: string, name: string) =>
  anObject('v1', 'Secret', `${namespace}/${name}`, { data: { password: btoa('hunter2') } })
const incompressible = (length: number) => randomBytes(length * 0.75).toString('base64')
const appIn = (name: string) => [aNamespace(name), aConfigMap(name, 'settings'), aDeployment(name, 'web')]

/** A new hub with these members, and an app that is ready on all of them. */
async function placed(
  name: string,
  members: Cluster[],
  { objects = appIn(name) as object[], args = [] as string[] } = {},
) {
  const hub = await hubForTest({ args })
  const admin = adminOf(hub)
  const agents = await Promise.all(members.map((each) => joinByAgent(hub, each, { labels: { env: 'prod' } })))
  const input = listOf(...objects, aPlacement(name, onLabels({ env: 'prod' })))
  await hub.cli(['apply', '-f', '-', '--wait'], { input })
  await admin.untilPlaced(name, members)
  return { ...admin, hub, agents, objects }
}

/** The function returned asserts that no agent has written to these members since. */
async function watchWrites(...members: Cluster[]) {
  const read = () => Promise.all(members.map(agentWrites))
  const before = await read()
  for (const writes of before) expect(writes).not.toEqual([])
  return async () => expect(await read()).toEqual(before)
}

/** A credential like the agent's own, which never leaves its memory: bought with the key that it keeps in the member. */
async function credentialOf(hub: Hub, cluster: Cluster) {
  const { state } = (await cluster.get(`${SYSTEM}/secrets/hubless-agent-identity`)).data
  const { member, privateKey } = JSON.parse(atob(state)).identity
  async function renew() {
    const { challenge = '' } = (await hub.api.request('POST', '/v1/credentials/challenge', member)).body
    const signature = sign(null, challengeMessage(member, challenge), signingKey(privateKey)).toString('base64url')
    return hub.api.request('POST', '/v1/credentials', { ...member, challenge, signature })
  }
  const client = apiClient({ ...hub.api, token: (await renew()).body.credential })
  onTestFinished(client.close)
  const fetchWorks = () => client.request('POST', '/v1/works', {})
  expect((await fetchWorks()).status).toBe(200)
  return { renew, fetchWorks }
}

const refusedAs = (reason: unknown) => ({ status: 401, body: { reason } })

describe('losing the hub', () => {
  test('after kill -9, every acknowledged write is there and reaches the members, which lose nothing', async () => {
    const { hub, objects, untilPlaced } = await placed('killed', [a, b])
    const untouched = await Promise.all([a, b].map((cluster) => remember(cluster, objects)))

    const acknowledged: object[] = []
    async function writeUntilKilled(writer: string) {
      for (let at = 0; ; at++) {
        const object = aConfigMap('killed', `${writer}${at}`)
        const reply = await hub.api.request('POST', '/api/v1/namespaces/killed/configmaps', object).catch(() => {})
        if (!reply) return
        expect(reply.status).toBe(201)
        if (acknowledged.push(object) === 40) await hub.kill()
      }
    }
    await Promise.all(['w', 'x', 'y', 'z'].map(writeUntilKilled))
    expect(acknowledged.length).toBeGreaterThanOrEqual(40)
    await severalHeartbeats()
    for (const check of untouched) await check()
    await expectAbsent(a, acknowledged.slice(-1))

    await hub.restart()
    await untilPlaced('killed', [a, b])
    for (const server of [hub.api, a, b]) {
      for (const object of acknowledged) expect(await liveOn(server, object)).toMatchObject(object)
    }
    for (const check of untouched) await check()
  })

  async function emptyWithNewCa(old: HubProcess) {
    return hubForTest({ args: ['--port', new URL(old.url).port] })
  }

  async function emptyWithOldCa(old: HubProcess) {
    for (const file of readdirSync(old.dir)) if (file.includes('.db')) rmSync(join(old.dir, file))
    await old.restart()
    return old
  }

  test.for([
    { name: 'new-ca', replace: emptyWithNewCa, noticed: /certificate/ },
    { name: 'old-ca', replace: emptyWithOldCa, noticed: /no such member/ },
  ])('an empty hub on the same port removes nothing, before or after a rejoin: $name', async (row) => {
    const { name } = row
    const old = await placed(name, [a])
    const forgotten = appIn(`${name}-forgotten`)
    await old.apply(...forgotten, aPlacement(`${name}-forgotten`))
    await old.untilPlaced(`${name}-forgotten`, [a])
    const [namespace, settings, web] = old.objects
    const untouched = await remember(a, [namespace, web, ...forgotten])
    const noWrites = await watchWrites(a)

    await old.hub.kill()
    const hub = await row.replace(old.hub)
    const { apply, untilHealth, untilPlaced, placement } = adminOf(hub)
    await eventually(() => expect(old.agents[0].output()).toMatch(row.noticed))
    await severalHeartbeats()
    await noWrites()

    // The admin has put back only part of the app so far. Obeying that would delete the Deployment.
    await apply(namespace, aConfigMap(name, 'settings', { a: '2' }), aPlacement(name))
    await old.agents[0].kill()
    startAgent(await newToken(hub), a)
    await untilHealth('a', 'Held')
    expect(await hub.cli(['status'])).toContain('hubless accept a')
    await severalHeartbeats()
    expect(conditionIn(await placement(name), 'Applied').status).toBe('Unknown')
    await noWrites()

    await apply(web)
    await hub.cli(['accept', 'a'])
    await untilPlaced(name, [a])
    expect((await liveOn(a, settings)).data).toEqual({ a: '2' })
    await untouched()
  })
})

describe('losing data', () => {
  test('S5: an agent that was lost comes back, and again after a reinstall', async () => {
    const { hub, agents, objects, apply, kubectl, untilHealth, untilPlaced, detail } = await placed('s5', [a])
    const [, settings, web] = objects
    let [agent] = agents

    for (const round of ['restart', 'reinstall']) {
      const untouched = await remember(a, objects)
      await agent.kill()
      await untilHealth('a', 'Silent')
      await eventually(async () => expect((await detail('s5')).counts).toMatchObject({ applied: 0, unknown: 1 }))
      if (round === 'reinstall') {
        // Its key and its inventory go.
        for (const kind of ['secrets', 'configmaps']) await a.request('DELETE', `${SYSTEM}/${kind}`)
      }
      agent = startAgent(round === 'reinstall' ? await newToken(hub) : agent.token, a)
      await untilPlaced('s5', [a])
      await untouched()

      await apply(aConfigMap('s5', 'settings', { a: round }), aDeployment('s5', 'web', { image: `nginx:${round}` }))
      await untilPlaced('s5', [a])
      expect((await liveOn(a, settings)).data).toEqual({ a: round })
      expect(await liveOn(a, web)).toMatchObject(aDeployment('s5', 'web', { image: `nginx:${round}` }))
    }

    await kubectl(['-n', 's5', 'delete', 'configmap/settings', 'deployment/web'])
    await untilPlaced('s5', [a])
    await expectAbsent(a, [settings, web])
  })

  test("S6: a namespace that holds other people's objects stays, on deletion and on leaving", async () => {
    const { hub, objects, kubectl } = await placed('s6', clusters)
    const [namespace, ...workloads] = objects
    const theirs = [aSecret('s6', 'theirs'), aClaim('s6/theirs')]
    for (const cluster of clusters) {
      for (const object of theirs) await cluster.request('POST', pathOf(object).replace(/\/theirs$/, ''), object)
    }
    const kept = await Promise.all(clusters.map((cluster) => remember(cluster, [namespace, ...theirs])))
    const workloadsUntouched = await remember(b, workloads)

    await hub.cli(['leave', 'b'])
    await hub.cli(['leave', 'c', '--remove-workloads'])
    await expectAbsent(c, workloads)
    await kubectl(['delete', 'crp', 's6', '--timeout=60s'])
    await expectAbsent(a, workloads)

    const why = /Namespace s6 .*\ba\b.*(Secret|PersistentVolumeClaim).*theirs/
    expect(await hub.cli(['status'])).toMatch(why)
    expect(await kubectl(['get', 'events', '-A'])).toMatch(why)
    for (const check of [...kept, workloadsUntouched]) await check()
  })
})

describe('stuck deletion', () => {
  test('S7: a dead cluster is removed by one command', async () => {
    const { hub, agents, kubectl, untilPlaced } = await placed('s7', [c])
    const old = await credentialOf(hub, c)
    await agents[0].kill()
    await c.stopApiServer()

    await kubectl(['delete', 'membercluster', 'c', '--wait=false'])
    const waitsFor = /waiting for the agent.*hubless leave c --force/
    await eventually(async () => expect(await hub.cli(['status'])).toMatch(waitsFor))
    expect(conditionIn(await hub.api.get(`${MEMBER_CLUSTERS}/c`), 'Joined').message).toMatch(waitsFor)

    const report = await hub.cli(['leave', 'c', '--force'])
    for (const left of ['Namespace s7', 'ConfigMap s7/settings', 'Deployment s7/web']) expect(report).toContain(left)
    expect(await hub.api.get(`${MEMBER_CLUSTERS}/c`)).toBeUndefined()
    expect(await old.fetchWorks()).toMatchObject(refusedAs('UnknownMember'))

    await joinByAgent(hub, a, { name: 'c', labels: { env: 'prod' } })
    await untilPlaced('s7', [{ name: 'c' }])
    expect(await liveOn(a, aDeployment('s7', 'web'))).toBeDefined()
    expect(await old.fetchWorks()).toMatchObject(refusedAs('UnknownMember'))
    expect(await old.renew()).toMatchObject(refusedAs('UnknownMember'))
  })

  test("S8: someone else's finalizer holds the deletion on its own cluster only", async () => {
    const objects = [aNamespace('s8'), aConfigMap('s8', 'settings')]
    const { hub, agents, kubectl, placement, untilHealth } = await placed('s8', clusters, { objects })
    const setFinalizers = (finalizers: string[]) => b.request('PATCH', pathOf(objects[1]), { metadata: { finalizers } })
    const inventories = async (cluster: Cluster) =>
      (await cluster.get(`${SYSTEM}/configmaps`)).items.filter((each: Json) => /^inventory/.test(each.metadata.name))
    await setFinalizers(['example.com/backup'])

    await kubectl(['delete', 'crp', 's8', '--wait=false'])
    await eventually(async () => expect((await liveOn(b, objects[1])).metadata.deletionTimestamp).toBeDefined())
    await agents[1].kill()
    await untilHealth('b', 'Silent')
    startAgent(agents[1].token, b)
    await untilHealth('b', 'Healthy')

    const blocked = /removal from 1: b \(ConfigMap s8\/settings.*example\.com\/backup/
    await eventually(async () => expect(conditionIn(await placement('s8'), 'Applied').message).toMatch(blocked))
    expect(await hub.cli(['status'])).toMatch(blocked)
    for (const cluster of [a, c]) await expectAbsent(cluster, objects)
    expect((await liveOn(b, objects[1])).metadata.finalizers).toEqual(['example.com/backup'])
    expect(await inventories(b)).not.toEqual([])

    await setFinalizers([])
    await eventually(async () => expect(await placement('s8')).toBeUndefined())
    await expectAbsent(b, objects)
    for (const cluster of clusters) {
      expect(await inventories(cluster)).toEqual([])
      const { fetchWorks } = await credentialOf(hub, cluster)
      expect((await fetchWorks()).body.works).toEqual([])
    }
  })
})

describe('identity and connection', () => {
  test('S9: a rebuilt cluster takes the name only on an admin’s word', async () => {
    const objects = [aNamespace('s9'), aSecret('s9', 'key')]
    const { hub, agents, member, detail, untilPlaced } = await placed('s9', [a], { objects })
    const old = await credentialOf(hub, a)
    const token = await newToken(hub)

    const refused = startAgent(token, b, { name: 'a' })
    expect(await refused.closed).toBe(1)
    expect(refused.output()).toMatch(/different kube-system UID.*hubless replace a/)
    await expectAbsent(b, objects)

    // Something in the newcomer's way, so that only the old cluster's report could say Applied.
    await b.request('POST', '/api/v1/namespaces', objects[0])
    await b.request('POST', '/api/v1/namespaces/s9/secrets', { metadata: { name: 'key' } })
    await hub.cli(['replace', 'a'])
    startAgent(token, b, { name: 'a' })
    const { uid } = (await b.get('/api/v1/namespaces/kube-system')).metadata
    await eventually(async () => expect((await member('a')).clusterUid).toBe(uid))
    const appliedCounts = new Set<number>()
    await eventually(async () => {
      const { current, counts } = await detail('s9')
      if (current) appliedCounts.add(counts.applied)
      expect({ current, failed: counts.failed }).toEqual({ current: true, failed: 1 })
    })
    expect([...appliedCounts]).toEqual([0])

    await b.request('DELETE', pathOf(objects[1]))
    await untilPlaced('s9', [{ name: 'a' }])
    expect(await liveOn(b, objects[1])).toMatchObject(objects[1])
    expect((await old.fetchWorks()).status).toBe(401)
    expect(await old.renew()).toMatchObject(refusedAs('CredentialRevoked'))
    await eventually(() => expect(agents[0].output()).toContain('another agent has joined in its place'))
  })

  test('S10: credentials expire, are renewed with the key, and can be revoked', async () => {
    const fleet = await placed('s10', [a, b], { args: ['--credential-ttl', '8s'] })
    const { hub, agents, kubectl, member, untilHealth, untilPlaced } = fleet
    const healthOfA = async () =>
      conditionIn({ status: (await hub.api.get(`${MEMBER_CLUSTERS}/a`)).status.agentStatus[0] }, 'Healthy')
    const [healthBefore, logBefore] = [await healthOfA(), agents[0].output()]
    const noWrites = await watchWrites(a, b)

    // Suspended, so that it wakes up with its old credential. The test's own is newer, so it expires last.
    process.kill(agents[1].pid, 'SIGSTOP')
    const old = await credentialOf(hub, b)
    await eventually(async () => expect(await old.fetchWorks()).toMatchObject(refusedAs('CredentialExpired')))
    await untilHealth('b', 'Silent')
    process.kill(agents[1].pid, 'SIGCONT')
    await untilPlaced('s10', [a, b])
    expect((await member('b')).labels).toEqual({ env: 'prod' })
    expect(await healthOfA()).toEqual({ ...healthBefore, status: 'True' })
    expect(agents[0].output()).toBe(logBefore)

    await hub.cli(['revoke', 'b'])
    expect(await old.renew()).toMatchObject(refusedAs('CredentialRevoked'))
    await eventually(() => expect(agents[1].output()).toContain('revoked'))
    await severalHeartbeats()
    expect(await hub.cli(['status'])).toMatch(/^b +Joined +CredentialRevoked/m)
    expect(await kubectl(['get', 'membercluster', 'b', '-o', 'yaml'])).toContain('CredentialRevoked')
    await noWrites()
  })

  test('S12: an outage of the hub writes to no member', async () => {
    const { hub, agents, untilHealth, untilPlaced } = await placed('s12', clusters)
    const noWrites = await watchWrites(...clusters)
    const logged = agents.map((agent) => agent.output())
    await hub.kill()
    for (const [at, agent] of agents.entries()) await eventually(() => expect(agent.output()).not.toBe(logged[at]))
    await severalHeartbeats()
    await hub.restart()
    await severalHeartbeats()
    for (const { name } of clusters) await untilHealth(name, 'Healthy')
    await untilPlaced('s12', clusters)
    await noWrites()
  })
})

test.for([
  { fault: 'agent', reason: 'Silent', message: /no heartbeat since 20/ },
  { fault: 'api-server', reason: 'MemberUnreachable', message: /ECONNREFUSED|ECONNRESET/ },
])('S13: a stopped $fault shows as 2 of 3 in the API, kubectl and the CLI', async ({ fault, reason, message }) => {
  const name = `s13-${fault}`
  const { hub, agents, kubectl, detail, untilHealth } = await placed(name, clusters)
  const ofC = async () => (await detail(name)).items.find((each: Json) => each.member === 'c')
  const { reportedAt } = await ofC()
  expect(await kubectl(['get', 'crp', name])).toMatch(/ 3\/3 +3\/3 /)

  await (fault === 'agent' ? agents[2].kill() : c.stopApiServer())
  await untilHealth('c', reason)
  await eventually(async () => expect(await kubectl(['get', 'crp', name])).toMatch(/ Unknown +1 +2\/3 +2\/3 /))

  expect((await detail(name)).counts).toMatchObject({ targets: 3, applied: 2, ready: 2, unknown: 1 })
  expect(await ofC()).toMatchObject({ progress: 'Unknown', reportedAt, message: reason })
  expect(await kubectl(['get', 'crp', name, '-o', 'jsonpath={.status.conditions[1].message}'])).toContain(
    `c (${reason})`,
  )
  expect(await kubectl(['get', 'membercluster', 'c', '--no-headers'])).toMatch(new RegExp(` ${reason} +\\d+s$`, 'm'))
  const status = await hub.cli(['status'])
  expect(status).toMatch(new RegExp(`^c +Joined +${reason} +\\d+s ago`, 'm'))
  expect(status).toMatch(/ 2\/3 +2\/3$/m)
  expect(status).toMatch(message)
  expect(await hub.cli(['status', name])).toMatch(new RegExp(`^c +Unknown .* \\d+s ago +${reason}$`, 'm'))
})

test('S22: a 5 MB bundle with a 900 KB CRD, whose custom resource is listed first', async () => {
  const hub = await hubForTest()
  await joinByAgent(hub, a)
  const group = 's22.example.com'
  const crd = {
    group: 'apiextensions.k8s.io',
    version: 'v1',
    kind: 'CustomResourceDefinition',
    name: `widgets.${group}`,
  }
  const filler = (count: number) =>
    Array.from({ length: count }, (_, at) => aConfigMap('s22', `c${at}`, { text: incompressible(850_000) }))
  const widget = anObject(`${group}/v1`, 'Widget', 's22/first', { spec: { size: 3 } })
  const rest = [aNamespace('s22', { size: 'large' }), ...filler(5)]
  const submit = (items: object[]) =>
    hub.cli.try(['apply', '-f', '-', '--wait'], {
      input: listOf(...items, aPlacement('s22', undefined, [selectingNamespace('s22'), crd])),
    })

  const uids = []
  for (const description of [incompressible(900_000), incompressible(900_000)]) {
    const bundle = [widget, aDefinition(group, description), ...rest]
    expect(await submit(bundle)).toMatchObject({ code: 0, stderr: '' })
    const live = await Promise.all(bundle.map((object) => liveOn(a, object)))
    expect(live).toMatchObject(bundle)
    uids.push(live.map(({ metadata }) => metadata.uid))
  }
  expect(uids[1]).toEqual(uids[0])

  expect(await submit(filler(40))).toMatchObject({ code: 1, stderr: expect.stringContaining('limit of 32 MiB') })
  expect(await liveOn(hub.api, rest[1])).toMatchObject(rest[1])
})
