import * as z from 'zod'
import { formatBinary, formatDecimal, parseMillis } from '../kube/quantity.ts'
import type { MemberResources } from '../wire/heartbeat.ts'
import type { MemberApi } from './member-api.ts'
import { notAnswering } from './problems.ts'
import { list, objectIn } from './requests.ts'

const NODES_PER_PAGE = 100

export const amounts = z.object({ cpu: z.string().default('0'), memory: z.string().default('0') }).prefault({})
const node = z.object({ status: z.object({ capacity: amounts, allocatable: amounts }).prefault({}) })

/** The UID of `kube-system`, which a rebuilt cluster does not share. */
export async function readClusterUid(api: MemberApi): Promise<string> {
  return objectIn(await api({ method: 'GET', path: '/api/v1/namespaces/kube-system' })).metadata.uid
}

/** Why nothing may be applied to a member that gave this answer to `readClusterUid`, if anything. */
export const clusterProblem = (answer: Promise<string>, joinedUid: string): Promise<string | undefined> =>
  answer.then(
    (uid) =>
      uid === joinedUid
        ? undefined
        : `this is not the cluster that joined: its kube-system UID is ${uid}, not ${joinedUid}`,
    notAnswering,
  )

export async function readResources(api: MemberApi): Promise<MemberResources> {
  const totals = { capacity: { cpu: 0n, memory: 0n }, allocatable: { cpu: 0n, memory: 0n } }
  let nodes = 0
  for await (const item of list(api, '/api/v1/nodes', { limit: NODES_PER_PAGE })) {
    const { status } = node.parse(item)
    nodes++
    for (const measure of ['capacity', 'allocatable'] as const) {
      totals[measure].cpu += parseMillis(status[measure].cpu) ?? 0n
      totals[measure].memory += parseMillis(status[measure].memory) ?? 0n
    }
  }
  return { nodes, capacity: formatAmounts(totals.capacity), allocatable: formatAmounts(totals.allocatable) }
}

export const formatAmounts = ({ cpu, memory }: { cpu: bigint; memory: bigint }): MemberResources['capacity'] => ({
  cpu: formatDecimal(cpu),
  memory: formatBinary(memory),
})
