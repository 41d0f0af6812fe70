import { expect, onTestFinished, test } from 'vitest'
import { startAwsDoubles } from '../support/aws-doubles.ts'
import type { Cluster } from '../support/clusters.ts'
import { startLambdaHub } from '../support/lambda-hub.ts'
import { aConfigMap, aDeployment, aNamespace, aPlacement, MEMBER_CLUSTERS, onLabels } from '../support/objects.ts'
import {
  adminOf,
  eventually,
  expectAbsent,
  type Hub,
  hubForTest,
  joinByAgent,
  joinByPush,
  liveOn,
  remember,
  sharedClusters,
} from '../support/real-fleet.ts'

type Variant = {
  name: string
  /** What it starts, it stops with `onTestFinished`. */
  startHub(): Promise<Hub>
  /** How `eu` joins, if not by an agent. Resolves once the member is healthy. */
  joinEu?(hub: Hub, cluster: Cluster, options: { labels: Record<string, string> }): Promise<unknown>
}

async function hubOnAwsAdapters(): Promise<Hub> {
  const { env, table, reconcileQueueUrl, applyQueueUrl, stop } = await startAwsDoubles()
  onTestFinished(stop)
  const args = ['--table', table, '--reconcile-queue', reconcileQueueUrl, '--apply-queue', applyQueueUrl]
  // A sweep every second would take most of what the doubles can do.
  return hubForTest({ env, args: [...args, '--sweep', '15s'] })
}

async function hubOnLambda(): Promise<Hub> {
  const hub = await startLambdaHub()
  onTestFinished(async () => {
    await hub.stop()
    expect(hub.gate.polls.length).toBeGreaterThan(0)
    expect(hub.gate.polls.filter(({ refusal, headers }) => refusal || headers.authorization)).toEqual([])
  })
  return hub
}

const VARIANTS: Variant[] = [
  { name: 'SQLite', startHub: hubForTest },
  { name: 'the AWS adapters', startHub: hubOnAwsAdapters },
  { name: 'SQLite, with one push and two pull members', startHub: hubForTest, joinEu: joinByPush },
  { name: 'the Lambda bundles', startHub: hubOnLambda },
]

const [eu, us, lab] = await sharedClusters(['eu', 'us', 'lab'])

// A third node, so that this member's totals differ from the others'.
await lab.request('POST', '/api/v1/nodes', {
  metadata: { name: 'small' },
  status: { capacity: { cpu: '500m', memory: '512Mi' }, allocatable: { cpu: '250m', memory: '256Mi' } },
})

// The first hub on Lambda installs SST's components.
test.for(VARIANTS)('a fleet follows every change, on $name', { timeout: 900_000 }, async (variant) => {
  const hub = await variant.startHub()
  const { kubectl, apply, untilPlaced, member, placement } = adminOf(hub)
  const shop = `shop-${VARIANTS.indexOf(variant)}`
  const [namespace, web] = [aNamespace(shop), aDeployment(shop, 'web', { replicas: 2 })]
  const [settings, extra] = [aConfigMap(shop, 'settings', { greeting: 'hello' }), aConfigMap(shop, 'extra')]

  // Join. The totals are those of each member's own nodes.
  await Promise.all([
    (variant.joinEu ?? joinByAgent)(hub, eu, { labels: { env: 'prod' } }),
    joinByAgent(hub, us, { labels: { env: 'prod' } }),
    joinByAgent(hub, lab, { labels: { env: 'dev' } }),
  ])
  await kubectl(['wait', '--for=condition=Joined', 'memberclusters', 'eu', 'us', 'lab'])
  const twoNodes = { capacity: { cpu: '8', memory: '32Gi' }, allocatable: { cpu: '7', memory: '30Gi' } }
  const threeNodes = {
    capacity: { cpu: '8500m', memory: '33280Mi' },
    allocatable: { cpu: '7250m', memory: '30976Mi' },
  }
  for (const [name, totals] of Object.entries({ eu: twoNodes, us: twoNodes, lab: threeNodes })) {
    const { status } = await hub.api.get(`${MEMBER_CLUSTERS}/${name}`)
    expect(status, name).toMatchObject({ ...totals, resourceUsage: totals })
  }

  // Place by label. From here on, what the hub reports as done must already be so on the members.
  await apply(namespace, settings, web, aPlacement(shop, onLabels({ env: 'prod' })))
  await kubectl(['wait', '--for=condition=Applied', `crp/${shop}`, '--timeout=60s'])
  for (const cluster of [eu, us]) {
    for (const object of [settings, web]) expect(await liveOn(cluster, object)).toMatchObject(object)
  }
  await expectAbsent(lab, [namespace])
  await eventually(async () => expect((await placement(shop)).status.clusterCounts).toMatchObject({ ready: 2 }))
  for (const cluster of [eu, us]) expect((await liveOn(cluster, web)).status.availableReplicas).toBe(2)

  // Edit.
  const settingsUntouched = await remember(eu, [namespace, settings])
  await kubectl(['-n', shop, 'set', 'image', 'deployment/web', 'web=nginx:2'])
  await untilPlaced(shop, [eu, us])
  const edited = aDeployment(shop, 'web', { replicas: 2, image: 'nginx:2' })
  for (const cluster of [eu, us]) expect(await liveOn(cluster, web)).toMatchObject(edited)
  await settingsUntouched()

  // Add an object, and remove it.
  const euUntouched = await remember(eu, [namespace, settings, web])
  await apply(extra)
  await untilPlaced(shop, [eu, us])
  for (const cluster of [eu, us]) expect(await liveOn(cluster, extra)).toMatchObject(extra)
  await kubectl(['-n', shop, 'delete', 'configmap', 'extra'])
  await untilPlaced(shop, [eu, us])
  for (const cluster of [eu, us]) await expectAbsent(cluster, [extra])

  // Relabel: one member starts to match, and another stops.
  await kubectl(['label', 'membercluster', 'lab', 'env=prod', '--overwrite'])
  await kubectl(['label', 'membercluster', 'us', 'env=retired', '--overwrite'])
  await untilPlaced(shop, [eu, lab])
  expect(await liveOn(lab, web)).toMatchObject(edited)
  await expectAbsent(us, [namespace, settings, web])
  await euUntouched()

  // Edit the placement.
  await apply(aPlacement(shop, { clusterNames: ['eu', 'us'] }))
  await untilPlaced(shop, [eu, us])
  expect(await liveOn(us, web)).toMatchObject(edited)
  await expectAbsent(lab, [namespace, settings, web])
  await euUntouched()

  // Leave: the member keeps what it has, and gets nothing new.
  const usUntouched = await remember(us, [namespace, settings, web])
  expect(await hub.cli(['leave', 'us'])).toContain(`Deployment ${shop}/web`)
  expect(await member('us')).toBeUndefined()
  await kubectl(['-n', shop, 'patch', 'configmap', 'settings', '-p', '{"data":{"greeting":"bye"}}'])
  await untilPlaced(shop, [eu])
  expect((await liveOn(eu, settings)).data).toEqual({ greeting: 'bye' })
  await usUntouched()

  // Delete the placement. kubectl returns once the members are clean; the hub keeps its own objects.
  await kubectl(['delete', 'crp', shop, '--timeout=60s'])
  await expectAbsent(eu, [namespace, settings, web])
  await usUntouched()
  expect(await liveOn(hub.api, web)).toMatchObject(edited)
})
