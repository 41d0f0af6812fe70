import { IGNORED, onPage, WORKSPACE_TYPE } from './common.ts'

const WORKSPACE = "A view of hubless's Workspace."

export const KCP = onPage('kcp', {
  WorkloadCluster: [
    "A member on which tenants' namespaces may run.",
    {
      unschedulable: 'Keeps new namespaces off it. Those that it has stay.',
      evictAfter: 'From this time on its namespaces leave, even if no other cluster can take them.',
    },
  ],
  Location: [
    'A set of WorkloadClusters, under the labels that tenants see.',
    {
      resource: 'Must name workloadclusters, the only thing that a Location can hold.',
      instanceSelector: 'Its WorkloadClusters, by their own labels. An empty one selects all.',
      description: 'A note for people, which the hub does not read.',
      availableSelectorLabels: IGNORED,
    },
  ],
  APIExport: [
    "Offers a workspace's clusters to other workspaces.",
    {
      latestResourceSchemas:
        'Ignored on the export named kubernetes. Another that lists any cannot be bound, as no schema is served.',
      identity: "Accepted and ignored: the identity comes from the export's UID.",
      maximalPermissionPolicy: IGNORED,
    },
  ],
  APIBinding: [
    'Lets the namespaces of this workspace run on the clusters of an APIExport.',
    { reference: "The export, by its workspace's path and its name. Only one named kubernetes offers clusters." },
  ],
  Workspace: [WORKSPACE, { type: WORKSPACE_TYPE }],
  ClusterWorkspace: [
    WORKSPACE,
    { type: WORKSPACE_TYPE, readOnly: 'Only false is accepted: give its users the role viewer instead.' },
  ],
  ClusterWorkspaceType: [
    'A type that workspaces may name.',
    {
      initializers: 'Accepted and ignored: no workspace waits for them.',
      additionalWorkspaceLabels: 'Accepted and ignored: no workspace gets them.',
    },
  ],
})
