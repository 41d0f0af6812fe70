import * as z from 'zod'
import { condition } from '../../kube/conditions.ts'
import { labelSelector } from '../../kube/label-selector.ts'
import { resourceIdentifier, resourceSelector } from '../../placements/resource-schema.ts'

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
