import * as z from 'zod'
import { condition } from '../../kube/conditions.ts'
import { labelSelector } from '../../kube/label-selector.ts'

const resourceSelector = z
  .strictObject({
    group: z.string().max(253),
    version: z.string().min(1).max(63),
    kind: z.string().min(1).max(63),
    // An empty name, as a template leaves it, would select the whole kind.
    name: z.string().min(1, 'must not be empty: leave it out to select the whole kind').max(253).optional(),
    labelSelector: labelSelector.optional(),
  })
  .refine(({ name, labelSelector }) => name === undefined || labelSelector === undefined, {
    path: ['labelSelector'],
    message: 'must not be set together with name',
  })

const clusterAffinity = z.strictObject({
  clusterSelectorTerms: z.array(z.strictObject({ labelSelector })).max(10).optional(),
})

export const placementSpec = z.strictObject({
  resourceSelectors: z.array(resourceSelector).min(1).max(100),
  policy: z
    .strictObject({
      clusterNames: z.array(z.string().min(1).max(63)).max(100).optional(),
      affinity: z.strictObject({ clusterAffinity: clusterAffinity.optional() }).optional(),
    })
    .optional(),
})
export type FleetPlacementSpec = z.infer<typeof placementSpec>

export const resourceIdentifier = z.strictObject({
  group: z.string().optional(),
  version: z.string().optional(),
  kind: z.string(),
  name: z.string(),
  namespace: z.string().optional(),
})

export const placementStatus = z.strictObject({
  conditions: z.array(condition).optional(),
  selectedResources: z.array(resourceIdentifier).optional(),
  targetClusters: z.array(z.string()).optional(),
  failedPlacements: z
    .array(resourceIdentifier.extend({ clusterName: z.string(), condition }))
    .max(1000)
    .optional(),
  /** hubless's own addition. */
  clusterCounts: z.record(z.string(), z.int()).optional(),
})
export type FleetPlacementStatus = z.infer<typeof placementStatus>
