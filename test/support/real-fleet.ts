// The product as its users run it: `hubless up`, `hubless agent` and kubectl, on real API servers.
import { afterAll, beforeEach, expect, onTestFinished, vi } from 'vitest'
import type { Json } from './api-client.ts'
import { type Cluster, type ClusterOptions, startClusters } from './clusters.ts'
import { type HubProcess, spawnHubless, startHub } from './hub-process.ts'
import { kubectl } from './kubectl.ts'
import { conditionIn, listOf, PLACEMENTS } from './objects.ts'

export const SYSTEM = '/api/v1/namespaces/hubless-system'

export const eventually = <T>(check: () => T | Promise<T>): Promise<T> =>
  vi.waitFor(check, { timeout: 60_000, interval: 100 })

/** Clusters for a whole file. Each test finds them running and knowing of no hub; placed objects stay. */
export async function sharedClusters<const Names extends readonly string[]>(names: Names, options?: ClusterOptions) {
  const { clusters, stop } = await startClusters(names, options)
  afterAll(stop)
  beforeEach(async () => {
    for (const cluster of clusters) {
      await cluster.startApiServer()
      await cluster.request('DELETE', `${SYSTEM}/secrets`)
      await cluster.request('DELETE', `${SYSTEM}/configmaps`)
    }
  })
  return clusters
}

/** All that a test may assume of a hub, wherever it runs. */
export type Hub = Pick<HubProcess, 'kubeconfig' | 'api' | 'cli'>

/** A `hubless up` that lasts as long as the running test. */
export async function hubForTest(options?: Parameters<typeof startHub>[0]): Promise<HubProcess> {
  const hub = await startHub(options)
  onTestFinished(hub.stop)
  return hub
}

/** What an admin does with a hub, and sees of it. */
export function adminOf(hub: Hub) {
  const k = kubectl(hub.kubeconfig)
  const member = (name: string): Promise<Json> => hub.api.get(`/v1/members/${name}`)
  const placement = (name: string): Promise<Json> => hub.api.get(`${PLACEMENTS}/${name}`)
  const detail = (name: string): Promise<Json> =>
    hub.api.get(`/v1/placements/clusterresourceplacements.fleet.azure.com/${name}`)
  return {
    kubectl: k,
    member,
    placement,
    detail,
    apply: (...items: object[]) => k(['apply', '-f', '-'], { input: listOf(...items) }),
    untilHealth: (name: string, reason: string): Promise<Json> =>
      eventually(async () => {
        const found = await member(name)
        expect(found?.health, name).toMatchObject({ reason })
        return found
      }),
    /** Waits until the hub says that exactly these members have what is wanted now, and no other still holds any of it. */
    untilPlaced: (name: string, on: Pick<Cluster, 'name'>[]): Promise<Json> =>
      eventually(async () => {
        expect(await detail(name)).toMatchObject({
          current: true,
          applied: { status: 'True' },
          counts: { removing: 0 },
        })
        const object = await placement(name)
        expect(conditionIn(object, 'Applied')).toMatchObject({
          status: 'True',
          observedGeneration: object.metadata.generation,
        })
        expect(object.status.targetClusters.toSorted()).toEqual(on.map((each) => each.name).toSorted())
        return object
      }),
  }
}

export const newToken = async ({ cli }: Hub): Promise<string> => (await cli(['token', 'create'])).trim()

export type AgentOptions = { name?: string; labels?: Record<string, string>; heartbeatSeconds?: number }

const memberFlags = ({ kubeconfig }: Cluster, { labels = {}, heartbeatSeconds = 1 }: AgentOptions): string[] => [
  ...['--member-kubeconfig', kubeconfig, '--heartbeat', `${heartbeatSeconds}s`],
  ...Object.entries(labels).flatMap((label) => ['--label', label.join('=')]),
]

/** An agent process that lasts at most as long as the running test, and shows its log if that fails. */
export function startAgent(token: string, cluster: Cluster, options: AgentOptions = {}) {
  const agent = spawnHubless([
    'agent',
    '--join',
    token,
    '--name',
    options.name ?? cluster.name,
    ...memberFlags(cluster, options),
  ])
  onTestFinished(async ({ task }) => {
    await agent.kill()
    if (task.result?.state === 'fail') console.error(agent.output())
  })
  return { ...agent, token }
}

export async function joinByAgent(hub: Hub, cluster: Cluster, options: AgentOptions = {}) {
  const agent = startAgent(await newToken(hub), cluster, options)
  await adminOf(hub).untilHealth(options.name ?? cluster.name, 'Healthy')
  return agent
}

export const joinByPush = (hub: Hub, cluster: Cluster, options: AgentOptions = {}) =>
  hub.cli(['join', options.name ?? cluster.name, '--push', ...memberFlags(cluster, options)])

/** Where a manifest lives in an API server. */
export function pathOf({ apiVersion, kind, metadata: { namespace, name } }: Json): string {
  const plural = kind.toLowerCase().replace(/s$/, 'se').replace(/y$/, 'ie')
  const scope = namespace ? `/namespaces/${namespace}` : ''
  return `${apiVersion === 'v1' ? '/api' : '/apis'}/${apiVersion}${scope}/${plural}s/${name}`
}

export const liveOn = (cluster: Pick<Cluster, 'get'>, manifest: object): Promise<Json> => cluster.get(pathOf(manifest))

export async function expectAbsent(cluster: Cluster, manifests: object[]): Promise<void> {
  for (const manifest of manifests) expect(await liveOn(cluster, manifest), `on ${cluster.name}`).toBeUndefined()
}

/** The function returned asserts that the objects still have their UID and content, and are not being deleted. */
export async function remember(cluster: Cluster, manifests: object[]): Promise<() => Promise<void>> {
  const read = () =>
    Promise.all(
      manifests.map(async (manifest) => {
        const live = await liveOn(cluster, manifest)
        expect(live, `${pathOf(manifest)} on ${cluster.name}`).toBeDefined()
        expect(live.metadata.deletionTimestamp).toBeUndefined()
        return { uid: live.metadata.uid, spec: live.spec, data: live.data }
      }),
    )
  const before = await read()
  return async () => expect(await read()).toEqual(before)
}

/** From the audit log: what agents have asked to write so far, apart from their own records. */
export const agentWrites = async (cluster: Cluster) =>
  (await cluster.writesBy('hubless')).filter(({ namespace }) => namespace !== 'hubless-system')
