import { onPage } from './common.ts'

const PEER_ID = "The peer's cluster ID."
const NEVER_SET = 'The hub never sets or reads it.'

export const LIQO = onPage('liqo', {
  ClusterConfig: [
    'How a member finds peers, what it offers them, and its address ranges.',
    {
      discoveryConfig: 'Whether it sees other members, is seen by them, and peers with them unasked.',
      resourceSharingConfig: 'How much it offers, which offers it accepts, and how long a peer may be unhealthy.',
      apiServerConfig: 'What its peers are told of its API server. The hub never calls that address.',
      authConfig: 'Whether a peer needs its token, and which ClusterRoles a peer gets on it.',
      liqonetConfig: "Its own ranges, and the pools into which its peers' are mapped. The hub routes nothing.",
      dispatcherConfig: 'The resources whose labelled objects it sends to its peers.',
    },
  ],
  ForeignCluster: [
    "One member's view of a peer.",
    {
      outgoingPeeringEnabled: "Whether the home uses this peer. Auto leaves that to the home's autojoin.",
      clusterIdentity: "The peer's cluster ID and name, which the hub fills in from the object's own name.",
      foreignAuthUrl: "The hub writes it from the peer's ClusterConfig, and never calls it.",
      insecureSkipTLSVerify: "The hub writes the opposite of the peer's trustedCA here. It has no effect.",
      ttl: "The hub copies the peer's discoveryConfig.ttl here. An edit has no effect.",
    },
  ],
  ResourceOffer: [
    'The capacity that a peer offers.',
    {
      clusterId: PEER_ID,
      resourceQuota: "Under hard, the offered share of what is free on the peer's ready nodes.",
      labels: "What an offloading's clusterSelector sees, from the peer's clusterLabels and labelPolicies.",
      images: NEVER_SET,
      prices: NEVER_SET,
      withdrawalTimestamp: NEVER_SET,
    },
  ],
  NetworkConfig: [
    "A peer's address ranges, and those that stand for them.",
    {
      clusterID: PEER_ID,
      podCIDR: "The peer's range for pods, before any mapping.",
      externalCIDR: 'The external range that the hub gave the peer, before any mapping.',
      endpointIP: "The host of the peer's API server. The hub never calls it.",
      backendType: 'Always none, as hubless runs no tunnel.',
      backend_config: 'Always empty, as hubless runs no tunnel.',
    },
  ],
  NamespaceOffloading: [
    "Runs the workloads of a member's namespace on its peers.",
    {
      clusterSelector: 'The peers to use, as a node selector on the labels of their offers.',
      namespaceMappingStrategy:
        'The name on the peers: NAMESPACE-HOME, or with EnforceSameName the same. It cannot be changed.',
      podOffloadingStrategy:
        'LocalAndRemote runs the replicas on both sides, Remote bars new pods at home, and Local copies no workload.',
    },
  ],
})
