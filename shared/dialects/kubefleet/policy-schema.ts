import * as z from 'zod'
import { labelSelector } from '../../kube/label-selector.ts'
import { dnsSubdomain, labelValue, qualifiedName } from '../../kube/names.ts'
import { quantity } from '../../kube/quantity.ts'

const RESOURCE_PREFIX = 'resources.kubernetes-fleet.io/'

/** Entries are parsed before they are compared, so their keys are in one order. */
export const uniqueList = <T extends z.ZodType>(entry: T): z.ZodArray<T> =>
  z
    .array(entry)
    .max(100)
    .superRefine((entries, context) => {
      const seen = new Set<string>()
      for (const [at, each] of entries.entries()) {
        const text = JSON.stringify(each, (_, value) => (value === '' ? undefined : value))
        if (seen.has(text)) context.addIssue({ code: 'custom', path: [at], message: 'must not be listed twice' })
        seen.add(text)
      }
    })

const propertyName = z
  .string()
  .max(317)
  .regex(/^[\w.-]+(\/[\w.-]+)*$/, 'must be a property name such as kubernetes-fleet.io/node-count')
  .refine(
    (name) => !name.startsWith(RESOURCE_PREFIX) || /\/(total|allocatable|available)-(cpu|memory)$/.test(name),
    `must be ${RESOURCE_PREFIX} and total, allocatable or available, then -cpu or -memory`,
  )

const propertyRequirement = z.strictObject({
  name: propertyName,
  operator: z.enum(['Gt', 'Ge', 'Lt', 'Le', 'Eq', 'Ne']),
  values: z.array(quantity).length(1, 'must hold exactly one quantity'),
})

const requiredTerm = z.strictObject({
  labelSelector: labelSelector.optional(),
  propertySelector: z.strictObject({ matchExpressions: z.array(propertyRequirement).max(100) }).optional(),
  propertySorter: z.never('is allowed only in a preferred term').optional(),
})

const preferredTerm = z.strictObject({
  weight: z.int().min(-100).max(100),
  preference: z.strictObject({
    labelSelector: labelSelector.optional(),
    propertySorter: z.strictObject({ name: propertyName, sortOrder: z.enum(['Ascending', 'Descending']) }).optional(),
    propertySelector: z.never('is allowed only in a required term').optional(),
  }),
})

const clusterAffinity = z.strictObject({
  requiredDuringSchedulingIgnoredDuringExecution: z
    .strictObject({ clusterSelectorTerms: z.array(requiredTerm).max(10) })
    .optional(),
  preferredDuringSchedulingIgnoredDuringExecution: z.array(preferredTerm).max(100).optional(),
})

const spreadConstraint = z.strictObject({
  topologyKey: qualifiedName,
  maxSkew: z.int32().min(1).default(1),
  whenUnsatisfiable: z.enum(['DoNotSchedule', 'ScheduleAnyway']).default('DoNotSchedule'),
})

const toleration = z
  .strictObject({
    key: z
      .string()
      .refine((key) => key === '' || qualifiedName.safeParse(key).success, 'must be a label key')
      .optional(),
    operator: z.enum(['Equal', 'Exists']).default('Equal'),
    value: labelValue.optional(),
    effect: z.enum(['NoSchedule', '']).optional(),
  })
  .refine(({ operator, key }) => operator === 'Exists' || key, { path: ['key'], message: 'is required with Equal' })
  .refine(({ operator, value }) => operator === 'Equal' || !value, {
    path: ['value'],
    message: 'must be empty with Exists',
  })

const fields = z.strictObject({
  placementType: z.enum(['PickAll', 'PickN', 'PickFixed']).default('PickAll'),
  clusterNames: uniqueList(dnsSubdomain.max(63)).optional(),
  numberOfClusters: z.int32().min(0).optional(),
  affinity: z.strictObject({ clusterAffinity: clusterAffinity.optional() }).optional(),
  topologySpreadConstraints: z.array(spreadConstraint).max(10).optional(),
  tolerations: uniqueList(toleration).optional(),
})
export type PlacementPolicy = z.infer<typeof fields>

type Use = {
  path: string
  isSet(policy: PlacementPolicy): unknown
  allowedWith: PlacementPolicy['placementType'][]
  required?: boolean
}

const USES: Use[] = [
  { path: 'clusterNames', isSet: (all) => all.clusterNames?.length, allowedWith: ['PickFixed'], required: true },
  {
    path: 'numberOfClusters',
    isSet: (all) => all.numberOfClusters !== undefined,
    allowedWith: ['PickN'],
    required: true,
  },
  { path: 'affinity', isSet: (all) => all.affinity, allowedWith: ['PickAll', 'PickN'] },
  {
    path: 'affinity.clusterAffinity.preferredDuringSchedulingIgnoredDuringExecution',
    isSet: (all) => all.affinity?.clusterAffinity?.preferredDuringSchedulingIgnoredDuringExecution?.length,
    allowedWith: ['PickN'],
  },
  { path: 'topologySpreadConstraints', isSet: (all) => all.topologySpreadConstraints?.length, allowedWith: ['PickN'] },
  { path: 'tolerations', isSet: (all) => all.tolerations?.length, allowedWith: ['PickAll', 'PickN'] },
]

export const placementPolicy = fields.superRefine((policy, context) => {
  const { placementType } = policy
  for (const { path, isSet, allowedWith, required } of USES) {
    const isAllowed = allowedWith.includes(placementType)
    if (isSet(policy) ? isAllowed : !(isAllowed && required)) continue
    const message = `${isAllowed ? 'is required' : 'must not be set'} with placementType ${placementType}`
    context.addIssue({ code: 'custom', path: path.split('.'), message })
  }
})
