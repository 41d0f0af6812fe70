import * as z from 'zod'
import { condition } from '../../kube/conditions.ts'
import { isDnsSubdomain } from '../../kube/names.ts'
import { isRecord, type KubeObject } from '../../kube/object.ts'
import { cloneSetSpec, count } from './clone-set-spec.ts'

export const FEDERATED_CLONE_SET = { group: 'federation.kruise.io', version: 'v1alpha1', kind: 'FederatedCloneSet' }

const MAX_PREFERENCES = 10_000

const preference = z
  .strictObject({ minReplicas: z.int().min(0), maxReplicas: z.int().min(0), weight: count })
  .partial()
  .refine(({ minReplicas = 0, maxReplicas = Infinity }) => minReplicas <= maxReplicas, {
    path: ['minReplicas'],
    message: 'must not be above maxReplicas',
  })

// The keys are checked first, since zod drops `__proto__` unseen, and a map left empty means every member.
const preferences = z.preprocess(
  (given, context) => {
    const keys = isRecord(given) ? Object.keys(given) : []
    const refuse = (path: string[], message: string): void => context.addIssue({ code: 'custom', path, message })
    if (keys.length > MAX_PREFERENCES) refuse([], `must have at most ${MAX_PREFERENCES} entries`)
    else
      for (const key of keys)
        if (key !== '*' && !isDnsSubdomain(key)) refuse([key], 'must be the name of a member, or "*"')
    return given
  },
  z.record(z.string(), preference),
)

export const spec = z.strictObject({
  totalReplicas: count,
  rebalance: z.boolean().optional(),
  intersectWithClusterSelector: z.boolean().optional(),
  clusters: preferences.optional(),
  cloneSetSpec: cloneSetSpec.optional(),
})

const memberStatus = z.strictObject({
  name: z.string(),
  replicas: z.int(),
  readyReplicas: z.int(),
  state: z.string(),
  message: z.string().optional(),
})

export const status = z
  .strictObject({
    observedGeneration: z.int(),
    /** What the members are told to run. It is above `totalReplicas` while replicas move or overflow. */
    replicas: z.int(),
    readyReplicas: z.int(),
    unplacedReplicas: z.int(),
    clusterCount: z.int(),
    clusters: z.array(memberStatus),
    conditions: z.array(condition),
  })
  .partial()
export type Status = z.infer<typeof status>

export const specOf = (object: KubeObject): z.infer<typeof spec> => object.spec as z.infer<typeof spec>

export const statusOf = (object: KubeObject): Status => (object.status ?? {}) as Status
