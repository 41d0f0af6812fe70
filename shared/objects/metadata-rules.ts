import * as z from 'zod'
import { MAX_ANNOTATION_BYTES } from '../kube/annotations.ts'
import { type Cause, causesOf } from '../kube/errors.ts'
import { dnsLabel, dnsSubdomain, isQualifiedName, labels, qualifiedName } from '../kube/names.ts'
import type { KubeObject } from '../kube/object.ts'
import type { Kind } from './kind.ts'

const STANDARD_FINALIZERS = ['kubernetes', 'orphan', 'foregroundDeletion']

const pathSegment = z
  .string()
  .max(253)
  .refine(
    (name) => !/^\.{0,2}$|[/%\p{Cc}\p{Cs}]/u.test(name),
    "must not be '.' or '..', nor hold '/', '%' or a control character",
  )

const NAMES: Record<string, z.ZodType<string>> = {
  namespaces: dnsLabel,
  services: dnsLabel.refine((name) => !/^\d/.test(name), 'must start with a letter'),
  events: pathSegment,
  'statefulsets.apps': dnsLabel,
  'cronjobs.batch': dnsSubdomain.max(52, 'must be at most 52 characters'),
  'jobs.batch': dnsSubdomain.max(63, 'must be at most 63 characters'),
  'roles.rbac.authorization.k8s.io': pathSegment,
  'rolebindings.rbac.authorization.k8s.io': pathSegment,
  'clusterroles.rbac.authorization.k8s.io': pathSegment,
  'clusterrolebindings.rbac.authorization.k8s.io': pathSegment,
  'apiservices.apiregistration.k8s.io': pathSegment,
  'certificatesigningrequests.certificates.k8s.io': pathSegment,
  'csidrivers.storage.k8s.io': pathSegment,
  'ipaddresses.networking.k8s.io': pathSegment,
  'poddisruptionbudgets.policy': pathSegment,
}

const annotations = z
  .record(
    z
      .string()
      .refine(
        (key) => isQualifiedName(key.toLowerCase()),
        "must be at most 63 letters, digits, '-', '_' or '.', with an optional DNS prefix and '/'",
      ),
    z.string(),
  )
  .refine(
    (all) =>
      Object.entries(all)
        .flat()
        .reduce((bytes, text) => bytes + Buffer.byteLength(text), 0) <= MAX_ANNOTATION_BYTES,
    `must be at most ${MAX_ANNOTATION_BYTES} bytes in all`,
  )

const given = z.string().min(1)

const rules = z.object({
  labels: labels.optional(),
  annotations: annotations.optional(),
  finalizers: z.array(qualifiedName).optional(),
  ownerReferences: z.array(z.object({ apiVersion: given, kind: given, name: given, uid: given })).optional(),
})

export function causesUnder(field: string, schema: z.ZodType, value: unknown): Cause[] {
  const { error } = schema.safeParse(value)
  return error
    ? causesOf(error).map((cause) => ({ ...cause, field: cause.field ? `${field}.${cause.field}` : field }))
    : []
}

export function metadataCauses(
  kind: Pick<Kind, 'collection' | 'group' | 'builtIn'>,
  { metadata }: KubeObject,
  previous: KubeObject | undefined,
): Cause[] {
  const causes = causesUnder('metadata', rules, metadata)
  for (const field of ['labels', 'annotations'] as const) {
    // zod skips this key.
    if (Object.hasOwn(metadata[field] ?? {}, '__proto__')) {
      causes.push({ field: `metadata.${field}.__proto__`, message: 'must start and end with a letter or digit' })
    }
  }
  if (!previous) causes.push(...causesUnder('metadata.name', NAMES[kind.collection] ?? dnsSubdomain, metadata.name))

  const held = new Set(previous?.metadata.finalizers)
  const added = metadata.finalizers?.filter((each) => !held.has(each)) ?? []
  const needsDomain = kind.builtIn && ['', 'apps', 'batch'].includes(kind.group)
  if (needsDomain && added.some((each) => !each.includes('/') && !STANDARD_FINALIZERS.includes(each))) {
    causes.push({ field: 'metadata.finalizers', message: 'each must have a domain, as in example.com/cleanup' })
  }
  if (previous?.metadata.deletionTimestamp && added.length) {
    causes.push({ field: 'metadata.finalizers', message: 'none can be added while the object is being deleted' })
  }
  return causes
}
