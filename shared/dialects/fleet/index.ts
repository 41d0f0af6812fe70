import type { Dialect } from '../../placements/dialect.ts'
import { internalMemberCluster, mayUseOwnMailbox } from './internal-member-cluster.ts'
import { memberCluster } from './member-cluster.ts'
import { followMembers } from './member-namespace.ts'
import { clusterResourcePlacement, placementSource } from './placement.ts'

/** Azure Fleet: `fleet.azure.com/v1alpha1`. */
export const fleet: Dialect = {
  kinds: [memberCluster, internalMemberCluster, clusterResourcePlacement],
  sources: [placementSource],
  followUp: followMembers,
  memberMay: mayUseOwnMailbox,
}
