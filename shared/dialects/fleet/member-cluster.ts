import * as z from 'zod'
import { conditionOf } from '../../kube/conditions.ts'
import type { KubeObject } from '../../kube/object.ts'
import { type ClusterStatus, clusterConditions, clusterStatus, statusWith } from '../../members/cluster-status.ts'
import {
  DEFAULT_HEARTBEAT_SECONDS,
  HUBLESS_API_VERSION,
  identity,
  identityOfMember,
  LEAVE_FINALIZER,
  MEMBERS,
  type Member,
} from '../../members/member.ts'
import { admitMember } from '../../members/member-kind.ts'
import { AGE } from '../../objects/builtin-columns.ts'
import type { Kind } from '../../objects/kind.ts'
import { membership } from '../../wire/heartbeat.ts'
import { heartbeatSeconds } from '../../wire/join.ts'
import { FLEET, FLEET_API_VERSION } from './api.ts'

const spec = z.strictObject({
  state: membership,
  identity,
  leaseDurationSeconds: heartbeatSeconds.default(DEFAULT_HEARTBEAT_SECONDS),
  /** Upstream's later name for the same thing. */
  heartbeatPeriodSeconds: heartbeatSeconds.optional(),
})

function present(stored: KubeObject): KubeObject {
  const member = stored as Member
  return {
    apiVersion: FLEET_API_VERSION,
    kind: 'MemberCluster',
    metadata: member.metadata,
    spec: {
      state: member.spec.membership,
      identity: identityOfMember(member),
      leaseDurationSeconds: member.spec.heartbeatSeconds,
    },
    status: statusWith(member, clusterConditions(member)),
  }
}

function store(served: KubeObject, stored: KubeObject | undefined): KubeObject {
  const previous = stored as Member | undefined
  const { state, identity, leaseDurationSeconds, heartbeatPeriodSeconds } = served.spec as z.infer<typeof spec>
  return {
    apiVersion: HUBLESS_API_VERSION,
    kind: 'Member',
    metadata: served.metadata,
    spec: {
      ...previous?.spec,
      membership: state,
      identity,
      heartbeatSeconds: heartbeatPeriodSeconds ?? leaseDurationSeconds,
    },
    status: previous?.status,
  }
}

export const memberCluster: Kind = {
  ...FLEET,
  kind: 'MemberCluster',
  plural: 'memberclusters',
  shortNames: ['mc'],
  categories: ['fleet'],
  collection: MEMBERS,
  namespaced: false,
  hasStatus: true,
  finalizer: LEAVE_FINALIZER,
  fields: z.object({ spec, status: clusterStatus.optional() }),
  facade: { present, store },
  admit: admitMember,
  columns: [
    { name: 'Joined', type: 'string', cell: (cluster) => conditionOf(cluster, 'Joined')?.status },
    AGE,
    {
      name: 'HealthStatus',
      type: 'string',
      cell: (cluster) => conditionOf(cluster, 'Healthy')?.reason.replace('MemberCluster', ''),
    },
    {
      name: 'Last-Seen',
      type: 'date',
      cell: ({ status }) => (status as ClusterStatus).agentStatus?.[0]?.lastReceivedHeartbeat,
    },
  ],
}
