// CloneSet as of Kruise 1.8. A member's CRD keeps whatever a template holds, so a misspelling is caught here or never.
import * as z from 'zod'
import { listAt, valueAt } from '../../kube/dotted-path.ts'
import { labelSelector, matchesLabels } from '../../kube/label-selector.ts'
import { labels } from '../../kube/names.ts'
import { formatLabelSelector } from '../../kube/query-selectors.ts'
import { builtinSchema } from '../../kube/schema/builtin.ts'
import { conform } from '../../kube/schema/conform.ts'
import { declaredField, type Schema } from '../../kube/schema/schema.ts'

export const count = z.int32().min(0)
const countOrPercent = z.union([count, z.string().regex(/^\d{1,9}%$/, 'must be a count, or a percentage such as 20%')])

/** A value of a built-in type, checked as an API server would. */
const builtin = (schemaOf: () => Schema | undefined): z.ZodType<Record<string, unknown>> =>
  z
    .looseObject({})
    .superRefine((value, context) => {
      const { causes, unknownFields } = conform(value, schemaOf() as Schema, { applyDefaults: false })
      const unknown = unknownFields.map((field) => ({ field, message: 'unknown field' }))
      for (const { field, message } of [...unknown, ...causes])
        context.addIssue({ code: 'custom', path: [field], message })
    })
    .meta({ 'x-kubernetes-preserve-unknown-fields': true })

const podTemplate = builtin(() => declaredField(builtinSchema('v1', 'PodTemplate'), 'template'))
const volumeClaim = builtin(() => builtinSchema('v1', 'PersistentVolumeClaim'))

const hook = z
  .strictObject({ labelsHandler: labels, finalizersHandler: z.array(z.string()), markPodNotReady: z.boolean() })
  .partial()

const priorityStrategy = z.strictObject({
  orderPriority: z.array(z.strictObject({ orderedKey: z.string() })),
  weightPriority: z.array(z.strictObject({ weight: z.int32(), matchSelector: labelSelector })),
})

const updateStrategy = z.strictObject({
  type: z.enum(['ReCreate', 'InPlaceIfPossible', 'InPlaceOnly']),
  partition: countOrPercent,
  maxUnavailable: countOrPercent,
  maxSurge: countOrPercent,
  paused: z.boolean(),
  priorityStrategy: priorityStrategy.partial(),
  scatterStrategy: z.array(z.strictObject({ key: z.string(), value: z.string() })),
  inPlaceUpdateStrategy: z.strictObject({ gracePeriodSeconds: count }).partial(),
})

const scaleStrategy = z.strictObject({
  podsToDelete: z.array(z.string()),
  maxUnavailable: countOrPercent,
  disablePVCReuse: z.boolean(),
})

export const cloneSetSpec = z
  .strictObject({
    /** `totalReplicas` replaces it. */
    replicas: count.optional(),
    selector: labelSelector.refine((selector) => formatLabelSelector(selector) !== '', 'must not be empty'),
    template: podTemplate,
    volumeClaimTemplates: z.array(volumeClaim).optional(),
    minReadySeconds: count.optional(),
    revisionHistoryLimit: count.optional(),
    scaleStrategy: scaleStrategy.partial().optional(),
    updateStrategy: updateStrategy.partial().optional(),
    lifecycle: z.strictObject({ preDelete: hook, inPlaceUpdate: hook, preNormal: hook }).partial().optional(),
  })
  .superRefine(({ selector, template }, context) => {
    const at = (field: string): unknown => valueAt(template, field) ?? undefined
    const refuse = (field: string, message: string): void =>
      context.addIssue({ code: 'custom', path: ['template', field], message })
    const podLabels = labels.default({}).safeParse(at('metadata.labels')).data
    if (!podLabels) refuse('metadata.labels', 'must be valid labels')
    else if (!matchesLabels(selector, podLabels)) refuse('metadata.labels', 'must match the selector')
    if (!listAt(template, 'spec.containers').length) refuse('spec.containers', 'must have a container')
    if ((at('spec.restartPolicy') || 'Always') !== 'Always') refuse('spec.restartPolicy', 'must be Always')
    if (at('spec.activeDeadlineSeconds') !== undefined) refuse('spec.activeDeadlineSeconds', 'must not be set')
  })
