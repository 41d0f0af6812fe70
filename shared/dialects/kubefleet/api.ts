export const CLUSTER_GROUP = 'cluster.kubernetes-fleet.io'
export const PLACEMENT_GROUP = 'placement.kubernetes-fleet.io'
export const VERSIONS = ['v1', 'v1beta1']
export const PLACEMENT_CATEGORIES = ['fleet', 'fleet-placement']
