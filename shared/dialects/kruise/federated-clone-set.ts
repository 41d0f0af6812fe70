import * as z from 'zod'
import { conditionOf } from '../../kube/conditions.ts'
import { type KubeObject, refOf } from '../../kube/object.ts'
import { parseLabelSelector } from '../../kube/query-selectors.ts'
import { CLONE_SET } from '../../members/requirable-kinds.ts'
import { AGE } from '../../objects/builtin-columns.ts'
import type { Kind } from '../../objects/kind.ts'
import type { PlacementSource } from '../../placements/dialect.ts'
import { PLACEMENT_FINALIZER, type PlacementSpec } from '../../placements/placement.ts'
import { admit, CLUSTER_SELECTOR, selectorText } from './admit.ts'
import { FEDERATED_CLONE_SET, spec, specOf, status, statusOf } from './schema.ts'
import { presentStatus } from './status.ts'

const COLLECTION = `federatedclonesets.${FEDERATED_CLONE_SET.group}`

function compile(object: KubeObject): PlacementSpec {
  const { name, namespace = '' } = object.metadata
  const { totalReplicas, rebalance = false, intersectWithClusterSelector, clusters, cloneSetSpec } = specOf(object)
  const cloneSet = {
    apiVersion: 'apps.kruise.io/v1alpha1',
    kind: 'CloneSet',
    metadata: { name, namespace },
    spec: { ...cloneSetSpec, replicas: totalReplicas },
  }
  return {
    // The hub's own Namespace, so that another placement of it wants the same.
    resources: [{ group: '', version: 'v1', kind: 'Namespace', name: namespace, alone: true }],
    objects: [cloneSet],
    policy: {
      anyOf: intersectWithClusterSelector ? [{ labelSelector: parseLabelSelector(selectorText(object)) }] : undefined,
      requiredKinds: [CLONE_SET],
      failover: { afterMs: 0 },
    },
    division: {
      rule: { by: 'planner', rebalance, preferences: clusters },
      key: `${namespace}/${name}`,
      objects: [refOf(cloneSet)],
    },
    takeOver: false,
    problem: cloneSetSpec ? undefined : 'spec.cloneSetSpec is not set, so there is no CloneSet to place',
  }
}

export const placementSource: PlacementSource = {
  collection: COLLECTION,
  compile,
  annotations: [CLUSTER_SELECTOR],
  status: presentStatus,
  longestList: (object) => statusOf(object).clusters?.length ?? 0,
}

export const federatedCloneSet: Kind = {
  ...FEDERATED_CLONE_SET,
  plural: 'federatedclonesets',
  collection: COLLECTION,
  namespaced: true,
  hasStatus: true,
  finalizer: PLACEMENT_FINALIZER,
  fields: z.object({ spec, status: status.optional() }),
  admit,
  scale: {
    specReplicas: 'spec.totalReplicas',
    statusReplicas: 'status.replicas',
    selector: 'spec.cloneSetSpec.selector',
  },
  columns: [
    { name: 'Desired', type: 'integer', cell: (object) => specOf(object).totalReplicas },
    { name: 'Placed', type: 'integer', cell: (object) => statusOf(object).replicas },
    { name: 'Ready', type: 'integer', cell: (object) => statusOf(object).readyReplicas },
    { name: 'Unplaced', type: 'integer', cell: (object) => statusOf(object).unplacedReplicas },
    { name: 'Clusters', type: 'integer', cell: (object) => statusOf(object).clusterCount },
    { name: 'Status', type: 'string', cell: (object) => conditionOf(object, 'Ready')?.reason },
    AGE,
  ],
}
