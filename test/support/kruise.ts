// FederatedCloneSets, and a stand-in for Kruise's controller and for the scheduler under it.
import type { Json } from './api-client.ts'

export const FEDERATED = '/apis/federation.kruise.io/v1alpha1/namespaces/shop/federatedclonesets'
export const CLONE_SETS = '/apis/apps.kruise.io/v1alpha1/namespaces/shop/clonesets'
export const PODS = '/api/v1/namespaces/shop/pods'

export const aCloneSetSpec = (image = 'web:1') => ({
  selector: { matchLabels: { app: 'web' } },
  template: { metadata: { labels: { app: 'web' } }, spec: { containers: [{ name: 'web', image }] } },
})

export const aFederatedCloneSet = (spec: object = {}, metadata: object = {}) => ({
  apiVersion: 'federation.kruise.io/v1alpha1',
  kind: 'FederatedCloneSet',
  metadata: { namespace: 'shop', name: 'web', ...metadata },
  spec: { totalReplicas: 10, cloneSetSpec: aCloneSetSpec(), ...spec },
})

export const weights = (byName: Record<string, number>) =>
  Object.fromEntries(Object.entries(byName).map(([name, weight]) => [name, { weight }]))

export const anUnschedulablePod = (name: string, since: number, app = 'web') => ({
  apiVersion: 'v1',
  kind: 'Pod',
  // The stand-in kubelet leaves a pod of this image alone.
  spec: { containers: [{ name: 'web', image: 'broken' }] },
  metadata: { namespace: 'shop', name, labels: { app } },
  status: {
    phase: 'Pending',
    conditions: [
      {
        type: 'PodScheduled',
        status: 'False',
        reason: 'Unschedulable',
        lastTransitionTime: new Date(since).toISOString(),
      },
    ],
  },
})

type Site = {
  get(path: string): Promise<Json>
  writeStatus(path: string, object: Json): Promise<unknown>
  createPod(pod: Json): Promise<unknown>
  deletePod(name: string): Promise<unknown>
  now(): number
}

/** For the CloneSet shop/web. A replica is ready `startMs` after it has room. Only those without room are real pods. */
export function cloneSetController(site: Site, { startMs, backdateMs = 0 }: { startMs: number; backdateMs?: number }) {
  let readyAt: number[] = []
  let pending = 0
  const controller = {
    room: Infinity,
    async step(): Promise<void> {
      const live = await site.get(`${CLONE_SETS}/web`)
      const replicas = live?.spec.replicas ?? 0
      const running = Math.min(replicas, controller.room)
      readyAt = Array.from({ length: running }, (_, at) => readyAt[at] ?? site.now() + startMs)
      while (pending < replicas - running)
        await site.createPod(anUnschedulablePod(`web-${pending++}`, site.now() - backdateMs))
      while (pending > replicas - running) await site.deletePod(`web-${--pending}`)
      if (!live) return
      const ready = readyAt.filter((at) => at <= site.now()).length
      const status = {
        ...{ observedGeneration: live.metadata.generation, replicas, updatedReplicas: replicas },
        ...{ readyReplicas: ready, availableReplicas: ready, updatedReadyReplicas: ready },
      }
      if (Object.entries(status).some(([field, value]) => live.status?.[field] !== value))
        await site.writeStatus(`${CLONE_SETS}/web`, { ...live, status })
    },
  }
  return controller
}

/** A scaling down counts at once, before the controller has caught up. */
export const readyIn = (cloneSet: Json): number =>
  Math.min(cloneSet?.spec.replicas ?? 0, cloneSet?.status?.readyReplicas ?? 0)
