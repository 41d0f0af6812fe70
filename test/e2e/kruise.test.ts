import { expect, onTestFinished, test } from 'vitest'
import { systemClock } from '../../shared/runtime/clock.ts'
import type { Json } from '../support/api-client.ts'
import type { Cluster } from '../support/clusters.ts'
import { readCorpus } from '../support/corpus.ts'
import { aFederatedCloneSet, CLONE_SETS, cloneSetController, FEDERATED, PODS, readyIn } from '../support/kruise.ts'
import { listOf } from '../support/objects.ts'
import { adminOf, eventually, hubForTest, joinByAgent, sharedClusters, startAgent } from '../support/real-fleet.ts'

const clusters = await sharedClusters(['lab', 'eu', 'us'], { controllers: false })
const [lab, eu, us] = clusters

async function must(cluster: Cluster, method: string, path: string, body?: unknown): Promise<void> {
  const reply = await cluster.request(method, path, body)
  if (reply.status >= 300) throw new Error(`${method} ${path} on ${cluster.name}: ${reply.body.message}`)
}

const installKruise = (cluster: Cluster) =>
  must(
    cluster,
    'POST',
    '/apis/apiextensions.k8s.io/v1/customresourcedefinitions',
    readCorpus('kruise/apps.kruise.io_clonesets.yaml')[0],
  )

function repeat(step: () => Promise<unknown>): void {
  const stopping = new AbortController()
  const running = (async () => {
    while (!stopping.signal.aborted) await step().then(() => systemClock.sleep(150, stopping.signal))
  })()
  onTestFinished(() => {
    stopping.abort()
    return running
  })
}

function runController(cluster: Cluster) {
  const site = {
    get: cluster.get,
    // A conflict is cured by the next step.
    writeStatus: (path: string, object: Json) => cluster.request('PUT', `${path}/status`, object),
    async createPod({ status, ...pod }: Json) {
      // No controller manager is there to make the account that a pod needs.
      await cluster.request('POST', '/api/v1/namespaces/shop/serviceaccounts', { metadata: { name: 'default' } })
      await must(cluster, 'POST', PODS, pod)
      await must(cluster, 'PATCH', `${PODS}/${pod.metadata.name}/status`, { status })
    },
    deletePod: (name: string) => must(cluster, 'DELETE', `${PODS}/${name}`),
    now: Date.now,
  }
  // Its pods have all but a few seconds of their minute behind them.
  const controller = cloneSetController(site, { startMs: 1000, backdateMs: 58_000 })
  repeat(controller.step)
  return controller
}

const cloneSets = (): Promise<Json[]> => Promise.all(clusters.map((cluster) => cluster.get(`${CLONE_SETS}/web`)))

test('a FederatedCloneSet is divided, fails over, overflows and scales', async () => {
  const hub = await hubForTest()
  const { kubectl, untilHealth } = adminOf(hub)
  await Promise.all([installKruise(eu), installKruise(us)])
  const [agent] = await Promise.all(clusters.map((cluster) => joinByAgent(hub, cluster)))
  const [controller] = clusters.map(runController)
  const untilShares = (shares: (number | undefined)[], readyReplicas: number) =>
    eventually(async () => {
      expect((await cloneSets()).map((each) => each?.spec.replicas)).toEqual(shares)
      expect((await hub.api.get(`${FEDERATED}/web`)).status).toMatchObject({ readyReplicas })
    })

  // A member without the CRD is passed over, until it has it.
  await kubectl(['apply', '-f', 'docs/examples/kruise/web.yaml'])
  await untilShares([undefined, 5, 5], 10)
  expect(await hub.cli(['explain', 'web'])).toMatch(/^lab +no .*without the kind \S*CloneSet$/m)

  // Members are read at different moments, so a total counts only if two readings in a row agree.
  const totals = new Set<number>()
  repeat(async () => {
    const [first, second] = [(await cloneSets()).map(readyIn), (await cloneSets()).map(readyIn)]
    if (first.join() === second.join()) totals.add(first.reduce((sum, ready) => sum + ready))
  })
  await installKruise(lab)
  await untilShares([2, 4, 4], 10)
  await kubectl(['wait', '-n', 'shop', 'federatedcloneset/web', '--for=condition=Ready'])
  expect(await kubectl(['get', '-n', 'shop', 'federatedclonesets'])).toMatch(
    /^NAME +DESIRED +PLACED +READY +UNPLACED +CLUSTERS +STATUS +AGE\nweb +10 +10 +10 +0 +3 +ReplicasReady /,
  )

  // The share of a stopped agent starts elsewhere, and comes back with it.
  await agent.kill()
  await untilHealth('lab', 'Silent')
  await untilShares([2, 5, 5], 10)
  startAgent(agent.token, lab)
  await untilShares([2, 4, 4], 10)

  // Scaled beyond its room, lab overflows until it has more.
  controller.room = 2
  await kubectl(['scale', '-n', 'shop', 'federatedcloneset/web', '--replicas=20'])
  await untilShares([4, 9, 9], 20)
  controller.room = Infinity
  await untilShares([4, 8, 8], 20)
  expect(Math.min(...totals)).toBe(10)

  // The specs of Kruise's own samples are accepted.
  const samples = ['apps_v1alpha1_cloneset.yaml', 'cloneset-redis.yaml']
    .flatMap((file) => readCorpus(`kruise/${file}`))
    .filter(({ kind }) => kind === 'CloneSet')
    .map(({ metadata: { name }, spec }) => aFederatedCloneSet({ cloneSetSpec: spec }, { name }))
  const created = await kubectl(['create', '--dry-run=server', '-f', '-'], { input: listOf(...samples) })
  expect(created.trim().split('\n')).toHaveLength(3)
})
