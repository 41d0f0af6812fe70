import { type Description, MEMBER, nested, WORKSPACE_TYPE } from './common.ts'

const memberSelector = nested('memberSelector', 'The members, by their labels. An empty one selects all.', {
  matchLabels: 'A member must have each of these labels, with this value.',
  matchExpressions: "Tests of a member's labels, all of which must pass.",
})
const objectName = {
  apiVersion: "The object's group and version.",
  kind: "The object's kind.",
  name: "The object's name.",
}
const objectRef = { ...objectName, namespace: "The object's namespace, unless it is cluster-scoped." }
const secretName = { name: 'A Secret of the same namespace.' }
const certificateAuthority = 'In PEM, for a server that no public CA vouches for.'
const scope = 'Namespace confines it to its own namespace. Only an editor of the whole workspace may write Workspace.'
const secretHash = 'A digest of the secret, which the hub does not keep.'
const role = 'viewer, editor or admin.'
const namespaces = 'Confines the role to these namespaces.'
const variants = {
  ...nested('target', 'The object that the variants stand in for.', objectName),
  ...nested('variants', 'A member that one selects gets its manifest, or without a manifest nothing.', {
    members: 'Label selectors, of which a member must match one.',
    manifest: 'What those members get in place of the target.',
  }),
}

export const OWN: Record<string, Description> = {
  Workspace: [
    'A tenant below this one, with its own objects, members and tokens.',
    'access',
    {
      description: 'What it is for.',
      type: WORKSPACE_TYPE,
    },
  ],
  Member: [
    'A cluster of the fleet. The MemberCluster kinds are views of it.',
    'cli',
    {
      membership: MEMBER.membership,
      heartbeatSeconds: MEMBER.heartbeat,
      ...MEMBER.identity,
      evacuate: 'Takes it out of every placement, and removes what they put on it.',
      ...MEMBER.taints,
      cordoned: 'It keeps what it has, and takes no new placement or replica.',
      draining: "It gives up each placement, as that placement's disruption budget allows.",
      ...MEMBER.deleteOptions,
      uninstall: 'When it leaves, its agent removes itself.',
    },
  ],
  Placement: [
    'Puts a list of objects on members. `hubless apply --to` writes it.',
    'cli',
    {
      ...nested(
        'objects',
        'Exactly these objects of the hub. One that is taken off the list is removed from the members.',
        objectRef,
      ),
      ...memberSelector,
    },
  ],
  AgentRelease: [
    'The agent that members are to run. `hubless agent upgrade` writes it.',
    'agent',
    {
      image: "An image built from the agent's Dockerfile.",
      packed: "In place of an image: the agent's bundle, as Brotli in base64.",
      ...memberSelector,
    },
  ],
  Freeze: [
    'While one exists, every rollout of the workspace is paused.',
    'rollouts',
    { reason: 'Shown in each status.' },
  ],
  JoinToken: [
    'The record of a token from `hubless token create`. Deleting it ends the token.',
    'cli',
    {
      secretHash,
      issuedAt: 'A member that was revoked later cannot join with it.',
      expiresAt: 'When it ends.',
      uses: 'How many clusters may join with it.',
      memberName: 'The only name that it can join.',
      memberLabels: 'Labels that its members get, and cannot override.',
    },
  ],
  AccessToken: [
    'The record of a token from `hubless access create`. Deleting it ends the token.',
    'access',
    {
      ...{ role, namespaces, secretHash },
      expiresAt: 'When it ends.',
      createdBy: 'Who made it.',
    },
  ],
  IdentityProvider: [
    'An OpenID Connect issuer whose tokens the hub accepts.',
    'access',
    {
      issuer: 'An HTTPS URL with a discovery document.',
      audiences: "A token's aud must have one of them.",
      subjectClaim: 'The claim that names the user.',
      groupsClaim: "The claim that lists the user's groups.",
      ...nested('requiredClaims', 'Each claim must equal its value. Set one for an issuer that strangers share.', {
        claim: 'The name of a claim in the token.',
        value: 'What it must be.',
      }),
      certificateAuthority,
      ...nested('console', 'Lets browsers sign in with it.', {
        clientId: "The console's client at the provider. It must be among the audiences.",
        clientSecretRef: "The key of a Secret that holds the client's secret, if the provider wants one.",
        scopes: 'What a sign-in asks for, besides openid.',
      }),
    },
  ],
  AccessGrant: [
    "Gives a role to some of an identity provider's users.",
    'access',
    {
      ...{ role, namespaces },
      provider: 'An IdentityProvider here, or WORKSPACE/NAME for one above.',
      subjects: 'Users. One that ends in * is a prefix.',
      groups: 'Being in any one is enough.',
    },
  ],
  Trigger: [
    'A URL at which CI, a registry or a Git host changes what is placed. It has one action.',
    'triggers',
    {
      apply: "Applies the manifests in a delivery's body.",
      ...nested('setImage', 'Sets an image in a workload on the hub.', {
        workload: 'The object on the hub whose containers are changed.',
        repository: 'The only image that a delivery can set, written with no tag.',
        container: 'Only this one. By default, every container and init container that runs the repository.',
        tags: 'Patterns such as v*, of which a tag must match one. By default, any tag but those of signatures.',
      }),
      ...nested('sync', 'Syncs a GitSource of the same namespace.', { gitSource: "The GitSource's name." }),
      suspend: 'Deliveries are recorded and ignored.',
      scope,
    },
  ],
  GitSource: [
    'Keeps the hub in step with a folder of manifests in Git.',
    'git',
    {
      url: 'The repository, over HTTPS.',
      branch: 'By default, the default branch.',
      tag: 'In place of a branch.',
      path: 'A folder or a file.',
      exclude: "Files and folders, from the repository's root.",
      ...nested('secretRef', 'A Secret with password, and perhaps username.', secretName),
      certificateAuthority,
      interval: 'The time between polls.',
      prune: 'Deletes what has left the folder. The removal of most of it waits for a confirmation.',
      suspend: 'Stops syncing.',
      scope,
    },
  ],
  Notifier: [
    'Sends news of rollouts and members to a webhook, Slack, or a commit.',
    'notifications',
    {
      type: 'What receives it. It cannot be changed.',
      url: "Where to post, or the root of the Git host's API.",
      ...nested('secretRef', 'A Secret whose password is the signing key or the API token.', secretName),
      certificateAuthority,
      events: 'Only these types of event.',
      placements: 'Only these, by name or id.',
      ...nested('gitSourceRef', 'The GitSource whose commits get a status.', {
        name: 'A GitSource of the same namespace.',
      }),
      context: "The name of a commit's status.",
      scope,
    },
  ],
  VariantSet: ['Other versions of one object for some members. `hubless apply --layer` writes it.', 'git', variants],
  ClusterVariantSet: ['A VariantSet for an object that is in no namespace.', 'git', variants],
  HookRun: [
    "Takes a helm hook's Job to the members of a placement. The hub writes it.",
    'helm',
    {
      placement: "The id of the placement that carries the hook's release.",
      ...nested('job', 'The Job on the hub.', {
        name: "The Job's name.",
        uid: 'Tells it from a later Job of the same name.',
      }),
      ...nested('aids', 'Hook objects that exist only while the Job needs them.', objectRef),
      members: "The placement's members when helm made the Job.",
    },
  ],
  NamespacePlacement: [
    "Takes a kcp tenant's namespace to its clusters. The hub writes it.",
    'kcp',
    {
      workspace: "The tenant's id.",
      namespace: "The tenant's namespace.",
      compute: 'The workspace that has the clusters.',
      ...nested('entries', 'The cluster chosen in each location.', {
        workspace: 'The workspace that has the location.',
        location: 'The Location in which the cluster was chosen.',
        cluster: 'The chosen WorkloadCluster.',
        state: 'How far the copy has come: Pending, Bound, Removing or Unbound.',
      }),
      clusters: 'The members that hold a copy.',
      ...nested('terms', 'What the clusters allow tenants.', {
        podSecurity: "The Pod Security level of the namespace on the member. Without it, the member's default holds.",
        ingresses: "Whether the tenant's Ingresses are placed.",
      }),
      suspended: 'Why the members keep what they have, and get no edit.',
    },
  ],
}
