// What a member has left for new pods. Only a list of all its pods can tell, so callers ration it.
import * as z from 'zod'
import { parseMillis } from '../kube/quantity.ts'
import type { MemberResources } from '../wire/heartbeat.ts'
import { amounts, formatAmounts } from './cluster-facts.ts'
import type { MemberApi } from './member-api.ts'
import { bodyOf, list, METADATA_LIST } from './requests.ts'

const PODS = '/api/v1/pods'
const PODS_PER_PAGE = 50
const HOLDING_A_NODE = 'spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed'
/** Each change is a write to the hub's log, so one below this share of allocatable is not reported. */
const TOLERANCE_PERCENT = 2n

const container = z.object({ resources: z.object({ requests: amounts }).prefault({}) })
const pod = z.object({ spec: z.object({ containers: z.array(container) }) })

/** CPU and memory are in thousandths. */
export type Requested = { pods: number; cpu: bigint; memory: bigint }

const millis = (text: string): bigint => parseMillis(text) ?? 0n

/** One small request. It counts finished pods too. */
export async function countPods(api: MemberApi): Promise<number> {
  const response = await api({ method: 'GET', path: `${PODS}?limit=1`, accept: METADATA_LIST })
  const { items, metadata } = bodyOf<{ items?: unknown[]; metadata?: { remainingItemCount?: number } }>(response)
  return (items?.length ?? 0) + (metadata?.remainingItemCount ?? 0)
}

/** Sums the containers of the pods that have a node and have not finished. Nothing, if `givesUp` cuts that short. */
export async function readRequested(api: MemberApi, givesUp?: () => boolean): Promise<Requested | undefined> {
  const total = { pods: 0, cpu: 0n, memory: 0n }
  for await (const item of list(api, PODS, { limit: PODS_PER_PAGE, fieldSelector: HOLDING_A_NODE })) {
    if (givesUp?.()) return undefined
    total.pods++
    for (const { resources } of pod.parse(item).spec.containers) {
      total.cpu += millis(resources.requests.cpu)
      total.memory += millis(resources.requests.memory)
    }
  }
  return total
}

/** `totals` with what is available of them, which stays as `reported` for as long as that is nearly true. */
export function withAvailable(
  totals: MemberResources,
  requested: Requested | undefined,
  reported: MemberResources | undefined,
): MemberResources {
  if (!requested) return totals
  const free = (resource: 'cpu' | 'memory'): bigint => {
    const left = millis(totals.allocatable[resource]) - requested[resource]
    return left > 0n ? left : 0n
  }
  const stillHolds = (resource: 'cpu' | 'memory'): boolean => {
    if (!reported?.available || reported.allocatable[resource] !== totals.allocatable[resource]) return false
    const error = millis(reported.available[resource]) - free(resource)
    return (error < 0n ? -error : error) * 100n <= millis(totals.allocatable[resource]) * TOLERANCE_PERCENT
  }
  const exact = formatAmounts({ cpu: free('cpu'), memory: free('memory') })
  return { ...totals, available: stillHolds('cpu') && stillHolds('memory') ? reported?.available : exact }
}
