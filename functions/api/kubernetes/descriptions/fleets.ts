// Azure Fleet, and KubeFleet, which grew out of it.
import { type Fields, MEMBER, nested, type OnOnePage, onPage } from './common.ts'

const MEMBER_CLUSTER = 'A cluster of the fleet, as a view of its Member.'
const POLICY = 'Which members get the objects. Without it, all do.'

const resourceSelectors = nested('resourceSelectors', 'The objects of the hub to place: all that any entry selects.', {
  group: "The kind's API group, which is empty for the core group.",
  version: 'A version in which the hub serves the kind.',
  kind: 'The kind to select. With neither name nor labelSelector, every object of it is taken.',
  name: 'Only the object of this name.',
  labelSelector: 'In place of a name: only objects whose labels match.',
})

export const FLEET = onPage('fleet', {
  MemberCluster: [
    MEMBER_CLUSTER,
    {
      state: MEMBER.membership,
      ...MEMBER.identity,
      leaseDurationSeconds: MEMBER.heartbeat,
      heartbeatPeriodSeconds: 'Another name for leaseDurationSeconds, which it overrides and is read back as.',
    },
  ],
  InternalMemberCluster: [
    'A Member as its agents see it.',
    { state: 'Leave once the member is told to leave, or is being deleted.', leaseDurationSeconds: MEMBER.heartbeat },
  ],
  ClusterResourcePlacement: [
    'Puts the selected objects on the selected members.',
    {
      ...resourceSelectors,
      ...nested('policy', POLICY, {
        clusterNames: 'Only these members, which must fit the affinity too if there is one.',
        affinity: 'Only members whose labels match one of its terms. An empty list of terms selects none.',
      }),
    },
  ],
})

/** KubeFleet has most kinds twice: in a namespace, and as ClusterNAME for the whole workspace. */
const atBothScopes = (kinds: OnOnePage): OnOnePage =>
  Object.fromEntries(
    Object.entries(kinds).flatMap(([kind, description]) => [
      [kind, description],
      [`Cluster${kind}`, description],
    ]),
  )

const placement: Fields = {
  ...resourceSelectors,
  'resourceSelectors.selectionScope':
    'Whether a Namespace brings all that is in it, nothing, or what the other entries select. Other kinds ignore it.',
  ...nested('policy', POLICY, {
    placementType: 'PickAll takes all that fit, PickN the best few, and PickFixed those named. It cannot be changed.',
    clusterNames: 'The members of a PickFixed, which are picked whatever their taints.',
    numberOfClusters: 'How many members a PickN picks.',
    affinity: 'The labels and properties that a member needs to be picked, and those that a PickN prefers.',
    topologySpreadConstraints: "Spread a PickN's members evenly over the values of a label.",
    tolerations: 'The taints that do not keep a member from being picked. Entries can only be added.',
  }),
  ...nested('strategy', 'How a change reaches the members, and how they apply it.', {
    type: 'RollingUpdate sends each change by itself. External waits for a staged update run, and cannot be undone.',
    rollingUpdate: 'How many members may be unready, or hold an extra copy, during a RollingUpdate.',
    applyStrategy: 'What a member does about drift and about objects that it has already. Every apply is server-side.',
    deleteStrategy: 'Whether deleting the placement removes its objects from the members, or abandons them there.',
    reportBackStrategy: 'Accepted and ignored: Mirror gets a warning, and no status is copied back.',
  }),
  revisionHistoryLimit: 'How many revisions are kept to go back to. Any number over 100 counts as 100.',
  statusReportingScope:
    'NamespaceAccessible copies the status into the one selected Namespace. A ResourcePlacement ignores it.',
}

const OVERRIDE = 'Patches objects, or leaves them out, for some members.'
const override: Fields = {
  placement: 'Confines it to placements of this name, and cannot be changed. Without it, all are affected.',
  policy: 'Rules, applied in order, each of which patches or leaves out the objects on the members that it selects.',
}

export const KUBEFLEET = onPage('kubefleet', {
  MemberCluster: [
    MEMBER_CLUSTER,
    { ...MEMBER.identity, heartbeatPeriodSeconds: MEMBER.heartbeat, ...MEMBER.taints, ...MEMBER.deleteOptions },
  ],
  ClusterResourcePlacementStatus: ["A copy of a placement's status, in the namespace that it places."],
  ClusterResourcePlacementEviction: [
    'Takes a placement off one member, once.',
    {
      placementName: 'The ClusterResourcePlacement that is to give up a member. A PickFixed never does.',
      clusterName: 'The member. Unless it is tainted or cordoned, it may be picked again at once.',
    },
  ],
  ClusterResourcePlacementDisruptionBudget: [
    'Limits evictions from the placement of the same name.',
    {
      minAvailable: 'How many members an eviction or drain must leave available: a count, or for a PickN a percentage.',
      maxUnavailable: 'In place of minAvailable, and not for a PickAll: how many may be unavailable afterwards.',
    },
  ],
  ResourceOverride: [
    OVERRIDE,
    { ...override, resourceSelectors: 'The objects of its own namespace to change, by name.' },
  ],
  ClusterResourceOverride: [
    OVERRIDE,
    {
      ...override,
      clusterResourceSelectors:
        'The cluster-scoped objects to change, by name. By default a Namespace covers all in it.',
    },
  ],
  ...atBothScopes({
    ResourcePlacement: [
      'Puts the selected objects on the members that its policy picks, at the pace of its strategy.',
      placement,
    ],
    ResourceEnvelope: ['Carries manifests to members without their being objects of the hub.'],
    ResourceSnapshot: [
      'A revision that a staged update run can name. The hub writes it.',
      {
        revision: 'The newest revision with this index, as `hubless rollout history` numbers it.',
        objectCount: 'How many objects that revision has. Their manifests are not shown here.',
      },
    ],
    StagedUpdateStrategy: [
      'The stages of a rollout, with their waits and approvals.',
      { stages: 'Groups of members, chosen by label, that get a revision one group after another.' },
    ],
    StagedUpdateRun: [
      "Takes one revision through a strategy's stages.",
      {
        placementName: 'The placement to roll out, whose strategy must have the type External.',
        resourceSnapshotIndex: 'The index of the snapshot to roll out. By default, the newest revision.',
        stagedRolloutStrategyName: 'The strategy whose stages it follows, as they are when it initializes.',
        state: 'Initialize only works out the order, Run goes through it, and Stop starts no further member.',
      },
    ],
    ApprovalRequest: [
      'A stage waits until this has the condition Approved.',
      {
        parentStageRollout: 'The run that waits. It heeds only requests that it has made itself.',
        targetStage: 'The stage before or after which the run waits.',
      },
    ],
  }),
})
