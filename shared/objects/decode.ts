import * as z from 'zod'
import { badRequest, type Cause, causesOf, parseOrRefuse } from '../kube/errors.ts'
import { isRecord, joinApiVersion, type KubeObject } from '../kube/object.ts'
import { withObjectMeta } from '../kube/schema/builtin.ts'
import { conform } from '../kube/schema/conform.ts'
import { schemaOf } from './catalog.ts'
import { contentOf } from './content.ts'
import type { Kind } from './kind.ts'
import { refuseInvalid } from './refusals.ts'
import type { WriteOptions } from './writer.ts'

const MAX_NAMED_FIELDS = 20
const optionalText = z.string().nullish()

const envelope = z.object({
  apiVersion: optionalText,
  kind: optionalText,
  metadata: z
    .object({
      name: optionalText,
      generateName: optionalText,
      namespace: optionalText,
      uid: optionalText,
      resourceVersion: optionalText,
    })
    .nullish(),
})

/** Where a request says that its object is. */
export type Address = { namespace?: string; name?: string }

/** Checks that a value is meant as an object of this kind at this address. Its name is empty if it has none. */
export function identify(
  kind: Pick<Kind, 'group' | 'version' | 'kind' | 'namespaced'>,
  value: unknown,
  at: Address = {},
): KubeObject {
  if (!isRecord(value)) throw badRequest(`a ${kind.kind} must be an object`)
  const sent = parseOrRefuse(envelope, value, { kind: kind.kind, group: kind.group, name: at.name })
  const agreed = (field: string, given: string | null | undefined, expected: string | undefined): string => {
    if (given && expected && given !== expected) {
      throw badRequest(`${field} is "${given.slice(0, 300)}", but the request is for "${expected}"`)
    }
    return given || expected || ''
  }
  const { namespace: _, ...metadata } = (value.metadata ?? {}) as KubeObject['metadata']
  const name = agreed('metadata.name', sent.metadata?.name, at.name)
  const namespace =
    kind.namespaced && (agreed('metadata.namespace', sent.metadata?.namespace, at.namespace) || 'default')
  return {
    ...value,
    apiVersion: agreed('apiVersion', sent.apiVersion, joinApiVersion(kind)),
    kind: agreed('kind', sent.kind, kind.kind),
    metadata: { ...metadata, name, ...(namespace && { namespace }) },
  }
}

export function reportUnknown(
  kind: Kind,
  name: string,
  fields: string[],
  { fieldValidation = 'Strict', warn }: WriteOptions,
): void {
  if (kind.fields)
    refuseInvalid(
      kind,
      name,
      fields.map((field) => ({ field, message: 'unknown field' })),
    )
  const complaints = fields.slice(0, MAX_NAMED_FIELDS).map((field) => `unknown field "${field.slice(0, 300)}"`)
  if (fieldValidation === 'Strict' && complaints.length) {
    throw badRequest(`${kind.kind} "${name}" is invalid: strict decoding error: ${complaints.join(', ')}`)
  }
  if (fieldValidation === 'Warn') for (const complaint of complaints) warn?.(complaint)
}

export function decodeMetadata(kind: Kind, object: KubeObject, options: WriteOptions): KubeObject {
  const { metadata } = object
  const checked = conform({ apiVersion: object.apiVersion, kind: object.kind, metadata }, withObjectMeta(undefined), {
    applyDefaults: false,
  })
  refuseInvalid(kind, metadata.name, checked.causes)
  reportUnknown(kind, metadata.name, checked.unknownFields, options)
  return { ...object, metadata: checked.object.metadata }
}

function decodeOwn(kind: Kind, fields: NonNullable<Kind['fields']>, object: KubeObject): KubeObject {
  const { apiVersion, metadata, status } = object
  const given = { ...contentOf(object), ...(status !== undefined && { status }) }
  const { data, error } = fields.safeParse(given)
  const dropped = Object.keys(given).filter((key) => data && !Object.hasOwn(data, key))
  refuseInvalid(
    kind,
    metadata.name,
    error ? causesOf(error) : dropped.map((field) => ({ field, message: 'unknown field' })),
  )
  return { apiVersion, kind: kind.kind, metadata, ...data }
}

/** The object without its unknown fields, or a refusal. */
export function decodeObject(kind: Kind, object: KubeObject, options: WriteOptions): KubeObject {
  if (kind.fields) return decodeOwn(kind, kind.fields, object)
  const schema = schemaOf(kind)
  const checked = conform(object, schema, { applyDefaults: false })
  reportUnknown(kind, object.metadata.name, checked.unknownFields, options)
  // A default may supply a required field.
  const causes: Cause[] = kind.definition ? conform(object, schema, { applyDefaults: true }).causes : checked.causes
  refuseInvalid(kind, object.metadata.name, causes)
  return checked.object
}
