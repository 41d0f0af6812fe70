import * as z from 'zod'
import { type Condition, findCondition } from '../../kube/conditions.ts'
import type { KubeObject } from '../../kube/object.ts'
import {
  agentConditions,
  type ClusterStatus,
  clusterStatus,
  hasReported,
  MEMBER_AGENT,
  statusWith,
} from '../../members/cluster-status.ts'
import { isLeaving, MEMBERS, type Member, withStatus } from '../../members/member.ts'
import { admitMember } from '../../members/member-kind.ts'
import type { AccessRequest } from '../../objects/caller.ts'
import type { Kind } from '../../objects/kind.ts'
import { membership } from '../../wire/heartbeat.ts'
import { heartbeatSeconds } from '../../wire/join.ts'
import { FLEET, FLEET_API_VERSION } from './api.ts'
import { memberNamespace } from './member-namespace.ts'

const PLURAL = 'internalmemberclusters'

function heartbeatReceived({ status }: Member): Condition[] {
  const health = findCondition(status?.conditions, 'Healthy')
  if (!health) return []
  const type = 'HeartbeatReceived'
  if (health.reason === 'Silent' || health.reason === 'CredentialRevoked') return [{ ...health, type }]
  const lastTransitionTime = status?.lastHeartbeat ?? health.lastTransitionTime
  const message = 'heartbeats are arriving'
  return [
    { ...health, type, status: 'True', reason: 'InternalMemberClusterHeartbeatReceived', message, lastTransitionTime },
  ]
}

function present(stored: KubeObject): KubeObject {
  const member = stored as Member
  const { name, uid, resourceVersion, generation, creationTimestamp } = member.metadata
  return {
    apiVersion: FLEET_API_VERSION,
    kind: 'InternalMemberCluster',
    metadata: { name, namespace: memberNamespace(name), uid, resourceVersion, generation, creationTimestamp },
    spec: { state: isLeaving(member) ? 'Leave' : 'Join', leaseDurationSeconds: member.spec.heartbeatSeconds },
    status: statusWith(member, hasReported(member) ? [...agentConditions(member), ...heartbeatReceived(member)] : []),
  }
}

/** Only the networking agents report here. The member agent's entry comes from its heartbeats. */
function store({ status }: KubeObject, stored: KubeObject | undefined): KubeObject {
  const companionAgents = (status as ClusterStatus | undefined)?.agentStatus
    ?.filter(({ type }) => type !== MEMBER_AGENT)
    .map(({ type, conditions = [], lastReceivedHeartbeat = '' }) => ({
      type,
      conditions,
      lastHeartbeat: lastReceivedHeartbeat,
    }))
  return withStatus(stored as Member, { companionAgents: companionAgents?.length ? companionAgents : undefined })
}

export const internalMemberCluster: Kind = {
  ...FLEET,
  kind: 'InternalMemberCluster',
  plural: PLURAL,
  shortNames: ['imc', 'internalcluster'],
  categories: ['fleet'],
  collection: MEMBERS,
  namespaced: true,
  verbs: ['get', 'list', 'watch'],
  hasStatus: true,
  fields: z.object({
    spec: z.strictObject({ state: membership, leaseDurationSeconds: heartbeatSeconds }),
    status: clusterStatus.optional(),
  }),
  facade: { present, store, storedWithoutNamespace: true },
  admit: admitMember,
}

/** A member's own InternalMemberCluster is its lease in Fleet's form: it may read it, and report through its status. */
export function mayUseOwnMailbox(
  member: string,
  { verb, group, resource, subresource, namespace, name }: AccessRequest,
): boolean {
  if (group !== FLEET.group || resource !== PLURAL || namespace !== memberNamespace(member)) return false
  return ['get', 'list', 'watch'].includes(verb) || (subresource === 'status' && name === member)
}
