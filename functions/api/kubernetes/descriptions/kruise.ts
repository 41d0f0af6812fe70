import { onPage } from './common.ts'

export const KRUISE = onPage('kruise', {
  FederatedCloneSet: [
    "Divides a CloneSet's replicas among members.",
    {
      totalReplicas: 'The replicas of all members together. It replaces cloneSetSpec.replicas.',
      clusters: 'A minimum, maximum and weight by member name, with "*" for the rest. Without it, weights are equal.',
      rebalance: 'Lets running replicas move to fit the weights.',
      intersectWithClusterSelector: 'Uses only the members that match the annotation hubless.dev/cluster-selector.',
      cloneSetSpec:
        "The spec of each member's CloneSet. Without it nothing is placed, and members keep what they have.",
    },
  ],
})
