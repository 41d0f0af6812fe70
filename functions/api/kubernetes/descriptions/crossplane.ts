import { onPage } from './common.ts'

export const CROSSPLANE = onPage('crossplane', {
  KubernetesApplication: [
    'A set of resource templates, scheduled together to one KubernetesTarget.',
    {
      resourceTemplates: 'Each becomes a KubernetesApplicationResource, and so one object on the target.',
      resourceSelector: "Must match each template's labels. Its matchLabels are added to a template that lacks them.",
      targetSelector: "The namespace's targets that the hub may choose from, by their labels.",
      targetRef: 'The target, which the hub chooses once. Set it yourself to choose, or to move the application.',
    },
  ],
  KubernetesApplicationResource: [
    'One manifest on one target, with its status there.',
    {
      template: 'The manifest of the object that the target gets.',
      targetRef: 'The KubernetesTarget of the same namespace that gets it.',
      secrets: "Secrets of this namespace, each copied to the template's as RESOURCE-SECRET and kept current.",
    },
  ],
  KubernetesTarget: [
    "Lets a namespace's applications use a member.",
    {
      clusterRef: 'The member, of which only the name is read. It wins over connectionSecretRef.',
      connectionSecretRef: "A Secret with a cluster's address and credential, from which the hub makes a push member.",
    },
  ],
})
