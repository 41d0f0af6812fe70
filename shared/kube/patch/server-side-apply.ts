import { isDeepStrictEqual } from 'node:util'
import { badRequest, conflict, type StatusError } from '../errors.ts'
import { isRecord, type KubeObject, type ManagedFieldsEntry, timestamp } from '../object.ts'
import type { Schema } from '../schema/schema.ts'
import { contains, describePath, type FieldSet, LEAF, overlap, union, without } from './field-set.ts'
import { clientSideFields, refreshLastApplied } from './last-applied.ts'
import {
  capUpdates,
  entryFor,
  fieldsOf,
  isSameManager,
  type Manager,
  release,
  sharesGroup,
  startingEntries,
  withEntries,
} from './managed-fields.ts'
import { appliedFields, type Changes, compare, merge, prune } from './structure.ts'

type Write = { live: KubeObject | undefined; schema: Schema; manager: string; now: number; subresource?: string }
export type ApplyOptions = Write & { applied: KubeObject; force: boolean }
export type UpdateOptions = Write & { next: KubeObject }

type Conflict = { owner: Manager; path: string[] }

const MAX_LISTED_CONFLICTS = 100

const UNOWNED_METADATA = [
  ...['name', 'namespace', 'uid', 'resourceVersion', 'generation', 'selfLink', 'managedFields'],
  ...['creationTimestamp', 'deletionTimestamp', 'deletionGracePeriodSeconds'],
]

/** The part of an object that can have an owner. Metadata is always there, so it is never added or removed. */
function ownable(object: KubeObject | undefined): Record<string, unknown> {
  const { apiVersion: _, kind: __, metadata, ...fields } = object ?? { metadata: {} }
  const owned = Object.entries(metadata).filter(([name]) => !UNOWNED_METADATA.includes(name))
  return { ...fields, metadata: Object.fromEntries(owned) }
}

const changesBetween = (live: KubeObject | undefined, next: KubeObject, schema: Schema): Changes =>
  compare(ownable(live), ownable(next), schema)

/** `next` with the managedFields that follow from a create, update or patch other than an apply. */
export function recordUpdate({ live, next, schema, manager, now, subresource }: UpdateOptions): KubeObject {
  const liveEntries = live?.metadata.managedFields ?? []
  const entries = subresource ? liveEntries : startingEntries(liveEntries, next.metadata.managedFields)
  // Once reset, an object stays untracked until it is applied.
  if (live && entries.length === 0) return withEntries(next, [])

  const writer: Manager = { manager, operation: 'Update', apiVersion: next.apiVersion, subresource }
  const changes = changesBetween(live, next, schema)
  const released = release(entries, writer, changes)
  if (!changes.changed) return withEntries(next, capUpdates(released, writer))
  const own = released.find((entry) => isSameManager(entry, writer))
  const entry = entryFor(writer, union(fieldsOf(own), changes.changed) ?? LEAF, timestamp(now))
  return withEntries(next, capUpdates([...released.filter((each) => each !== own), entry], writer))
}

/**
 * The object after `manager` has applied its whole intent. The result is unchecked: conform it. First take out of
 * `applied` what is never stored as it is sent (an ignored status, a Secret's stringData), or each apply is a change.
 */
export function serverSideApply(options: ApplyOptions): KubeObject {
  const { live, schema, manager, force, now, subresource } = options
  const applied = intentOf(options)
  const writer: Manager = { manager, operation: 'Apply', apiVersion: applied.apiVersion, subresource }
  const entries = trackedEntries(options)
  const own = entries.find((entry) => isSameManager(entry, writer))
  const others = entries.filter((entry) => entry !== own)
  const rivals = others.filter((entry) => sharesGroup(entry, writer))

  const claimed = without(appliedFields(ownable(applied), schema), { 'f:metadata': { '.': LEAF } })
  const owned = [claimed, ...rivals.map(fieldsOf)].reduce(union, { 'f:metadata': LEAF })
  const merged = merge(prune(live, fieldsOf(own) ?? LEAF, owned, schema), applied, schema) as KubeObject
  const changes = changesBetween(live, merged, schema)

  const isKubectl = manager === 'kubectl' && !subresource
  if (!force) {
    const conflicts = rivals.flatMap((owner) =>
      overlap(fieldsOf(owner), changes.changed).map((path) => ({ owner, path })),
    )
    const handedOver = isKubectl && live && conflicts.length ? clientSideFields(live, schema) : undefined
    const refused = conflicts.filter(({ path }) => !contains(handedOver, path))
    if (refused.length) throw conflictError(refused)
  }

  const isRepeat = own && !changes.changed && !changes.removed && isDeepStrictEqual(claimed, own.fieldsV1)
  const entry = claimed ? [isRepeat ? own : entryFor(writer, claimed, timestamp(now))] : []
  const object = isKubectl ? refreshLastApplied(merged, applied) : merged
  return withEntries(object, [...release(others, writer, changes), ...entry])
}

function intentOf({ applied, subresource }: ApplyOptions): KubeObject {
  if (!isRecord(applied.metadata)) throw badRequest('metadata must be an object')
  if (applied.metadata.managedFields) throw badRequest('metadata.managedFields must be nil')
  if (subresource !== 'status') return applied
  const { apiVersion, kind, metadata, status } = applied
  const { name, resourceVersion } = metadata
  return { apiVersion, kind, metadata: { name, resourceVersion }, status }
}

/** Whatever an untracked object holds belongs to someone, so that the first apply cannot silently change it. */
function trackedEntries({ live, applied, schema }: ApplyOptions): ManagedFieldsEntry[] {
  if (!live || live.metadata.managedFields?.length) return live?.metadata.managedFields ?? []
  const fields: FieldSet | undefined = changesBetween(undefined, live, schema).changed
  const owner: Manager = { manager: 'before-first-apply', operation: 'Update', apiVersion: applied.apiVersion }
  return fields ? [entryFor(owner, fields)] : []
}

function describeOwner({ manager, operation, apiVersion, subresource }: Manager): string {
  const through = subresource ? ` with subresource ${JSON.stringify(subresource)}` : ''
  return `${JSON.stringify(manager)}${through}${operation === 'Update' ? ` using ${apiVersion}` : ''}`
}

/** In the form that kubectl and helm recognise and print. */
function conflictError(conflicts: Conflict[]): StatusError {
  const listed = conflicts
    .slice(0, MAX_LISTED_CONFLICTS)
    .map(({ owner, path }) => ({ owner: describeOwner(owner), field: describePath(path) }))
  const causes = listed.map(({ owner, field }) => ({
    reason: 'FieldManagerConflict',
    message: `conflict with ${owner}`,
    field,
  }))
  const [only] = causes
  if (only && conflicts.length === 1) {
    return conflict(`Apply failed with 1 conflict: ${only.message}: ${only.field}`, { causes })
  }
  const lines = [...new Set(listed.map(({ owner }) => owner))]
    .sort()
    .flatMap((owner) => [
      `conflicts with ${owner}:`,
      ...listed.filter((each) => each.owner === owner).map(({ field }) => `- ${field}`),
    ])
  return conflict(`Apply failed with ${conflicts.length} conflicts: ${lines.join('\n')}`, { causes })
}
