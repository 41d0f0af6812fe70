import { findCondition } from '../kube/conditions.ts'
import { parseMillis } from '../kube/quantity.ts'
import type { Cluster, Resources } from '../scheduler/inputs.ts'
import type { MemberResources } from '../wire/heartbeat.ts'
import { healthOf, isInFleet, isLeaving, MEMBER_NAME_LABEL, type Member, NO_HEARTBEAT_YET } from './member.ts'

export const NODE_COUNT_PROPERTY = 'kubernetes-fleet.io/node-count'
const RESOURCE_PROPERTY = 'resources.kubernetes-fleet.io'

/** All that a placement reads of a member. */
export type Standing = Cluster & {
  /** The kube-system UID. */
  cluster: string
  /** Why its reports cannot be trusted now. */
  down?: string
}

type Amounts = { cpu?: string; memory?: string }

export const resourcesIn = ({ cpu = '0', memory = '0' }: Amounts): Resources => ({
  cpu: Math.max(0, Number(parseMillis(cpu) ?? 0n)),
  memory: Math.max(0, Number((parseMillis(memory) ?? 0n) / 1000n)),
})

// Named once, since a fleet's copies of the names would take more memory than all its values.
const RESOURCE_PROPERTIES = (['capacity', 'allocatable', 'available'] as const).flatMap((measure) =>
  (['cpu', 'memory'] as const).map((resource) => {
    const name = `${RESOURCE_PROPERTY}/${measure === 'capacity' ? 'total' : measure}-${resource}`
    return { name, measure, resource }
  }),
)

function propertiesOf(resources: MemberResources): Map<string, bigint> {
  const properties = new Map([[NODE_COUNT_PROPERTY, BigInt(resources.nodes) * 1000n]])
  for (const { name, measure, resource } of RESOURCE_PROPERTIES) {
    const amount = resources[measure]?.[resource]
    if (amount !== undefined) properties.set(name, parseMillis(amount) ?? 0n)
  }
  return properties
}

function measure(member: Member): Standing {
  const { metadata, spec, status } = member
  const { status: healthy, reason } = healthOf(member)
  const since = findCondition(status?.conditions, 'Healthy')?.lastTransitionTime
  const leaving = isLeaving(member)
  const unhealthy = healthy === 'True' ? undefined : reason
  const resources = status?.resources
  return {
    uid: metadata.uid,
    name: metadata.name,
    cluster: status?.enrolment?.clusterUid ?? '',
    down: leaving ? 'Leaving' : unhealthy,
    labels: { ...metadata.labels, [MEMBER_NAME_LABEL]: metadata.name },
    taints: spec.taints,
    properties: resources && propertiesOf(resources),
    free: resources && resourcesIn(resources.available ?? resources.allocatable),
    kinds: status?.kinds,
    agentInPod: status?.agentInPod,
    health: since && reason !== NO_HEARTBEAT_YET.reason ? { healthy: !unhealthy, since: Date.parse(since) } : undefined,
    cordoned: spec.cordoned,
    draining: spec.draining,
    evacuating: spec.evacuate,
    leaving,
  }
}

// Stored objects never change, so each is measured once for all placements.
const known = new WeakMap<Member, Standing | undefined>()

/** Nothing for a member that is not in the fleet. */
export function standingOf(member: Member): Standing | undefined {
  if (!known.has(member)) known.set(member, isInFleet(member) ? measure(member) : undefined)
  return known.get(member)
}
