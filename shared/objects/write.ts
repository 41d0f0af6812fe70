import { withValueAt } from '../kube/dotted-path.ts'
import { badRequest, conflict, notFound, StatusError } from '../kube/errors.ts'
import { isRecord, type KubeObject } from '../kube/object.ts'
import { applyJsonPatch } from '../kube/patch/json-patch.ts'
import { applyMergePatch } from '../kube/patch/merge-patch.ts'
import { serverSideApply } from '../kube/patch/server-side-apply.ts'
import { applyStrategicPatch } from '../kube/patch/strategic.ts'
import { conform } from '../kube/schema/conform.ts'
import type { Schema } from '../kube/schema/schema.ts'
import { admitAndSave, ignoresStatus } from './admit.ts'
import { normalized } from './builtin-rules.ts'
import { schemaOf } from './catalog.ts'
import { decodeMetadata, identify, reportUnknown } from './decode.ts'
import { type Kind, resourceName } from './kind.ts'
import { display, findStored, presentAs } from './present.ts'
import { checkPreconditions, refuseInvalid, requireStored, unsupportedMediaType } from './refusals.ts'
import { lastAppliedOf, withoutDisplayDefaults, withoutOverlay } from './shown-values.ts'
import type { WriteOptions, Writer } from './writer.ts'

// Each function returns the object as stored; `presentAs` turns it into the kind that was written.

export type Patch = { type: 'json' | 'merge' | 'strategic' | 'apply'; body: unknown; force?: boolean }

const MAX_PREFIX_LENGTH = 58
const SUFFIX_ALPHABET = 'bcdfghjklmnpqrstvwxz2456789'

function generatedName(writer: Writer, kind: Kind, { metadata: { namespace = '', generateName } }: KubeObject): string {
  refuseInvalid(
    kind,
    undefined,
    generateName ? [] : [{ field: 'metadata.name', message: 'name or generateName is required' }],
  )
  const bytes = [...Buffer.from(writer.uuid().slice(-10), 'hex')]
  const suffix = bytes.map((byte) => SUFFIX_ALPHABET[byte % SUFFIX_ALPHABET.length]).join('')
  const name = `${generateName?.slice(0, MAX_PREFIX_LENGTH)}${suffix}`
  return findStored(writer.draft, kind, namespace, name) ? `${name.slice(0, -5)}${writer.uuid().slice(0, 5)}` : name
}

export function createObject(writer: Writer, kind: Kind, object: unknown, options: WriteOptions = {}): KubeObject {
  const sent = identify(kind, object)
  if (sent.metadata.resourceVersion)
    throw badRequest('metadata.resourceVersion must not be set on an object to be created')
  const name = sent.metadata.name || generatedName(writer, kind, sent)
  if (findStored(writer.draft, kind, sent.metadata.namespace ?? '', name)) {
    const details = { name, group: kind.group, kind: kind.plural }
    throw new StatusError(409, 'AlreadyExists', `${resourceName(kind)} "${name}" already exists`, details)
  }
  return admitAndSave(writer, {
    ...options,
    kind,
    stored: undefined,
    proposed: withValueAt(sent, 'metadata.name', name),
  })
}

function replace(
  writer: Writer,
  kind: Kind,
  stored: KubeObject,
  sent: KubeObject,
  options: WriteOptions & { whole: boolean },
): KubeObject {
  checkPreconditions(kind, stored, sent.metadata)
  const written = withoutOverlay(kind, sent, stored, options.overlaid)
  const proposed = withoutDisplayDefaults(kind, written, presentAs(kind, stored))
  return admitAndSave(writer, { ...options, kind, stored, proposed })
}

/** Conditional if the object has a `resourceVersion` or a `uid`. */
export function updateObject(writer: Writer, kind: Kind, object: unknown, options: WriteOptions = {}): KubeObject {
  const sent = identify(kind, object)
  const stored = requireStored(writer.draft, kind, sent.metadata.namespace ?? '', sent.metadata.name)
  return replace(writer, kind, stored, sent, { ...options, whole: true })
}

/** What a server-side apply through this subresource has a say in. */
function intentOf(kind: Kind, manifest: KubeObject, { subresource }: WriteOptions): KubeObject {
  const { apiVersion, metadata, status } = manifest
  if (subresource !== 'status') return ignoresStatus(kind) ? withValueAt(manifest, 'status', undefined) : manifest
  return withValueAt(
    { apiVersion, kind: kind.kind, metadata: { name: metadata.name, namespace: metadata.namespace } },
    'status',
    status,
  )
}

function apply(writer: Writer, kind: Kind, sent: KubeObject, force: boolean, options: WriteOptions): KubeObject {
  const { draft, manager, now } = writer
  const { name, namespace = '', uid, managedFields } = sent.metadata
  if (managedFields) throw badRequest('metadata.managedFields must not be set in a server-side apply')
  const stored = findStored(draft, kind, namespace, name)
  if (stored) checkPreconditions(kind, stored, sent.metadata)
  else if (options.subresource) throw notFound(resourceName(kind), name)
  else if (uid) throw conflict(`${resourceName(kind)} "${name}" does not exist, so metadata.uid must not be set`)

  // A field that is dropped cannot be owned, so a real server refuses it too, whatever fieldValidation says.
  const strict = { ...options, fieldValidation: 'Strict' } as const
  const schema = schemaOf(kind)
  let applied = decodeMetadata(
    kind,
    intentOf(kind, stored ? withoutOverlay(kind, sent, stored, options.overlaid) : sent, options),
    strict,
  )
  if (!kind.fields) {
    const checked = conform(applied, schema, { applyDefaults: false })
    reportUnknown(kind, name, checked.unknownFields, strict)
    applied = normalized(kind, checked.object)
  }
  const live = stored && presentAs(kind, stored)
  const proposed = serverSideApply({ live, applied, schema, manager, force, now, subresource: options.subresource })
  return admitAndSave(writer, { ...strict, kind, stored, proposed, applied: true, whole: true })
}

export function patched(object: KubeObject, { type, body }: Patch, schema: Schema | undefined): unknown {
  if (type === 'json') return applyJsonPatch(object, body)
  if (!isRecord(body)) throw badRequest('the patch must be an object')
  return type === 'strategic' && schema ? applyStrategicPatch(object, body, schema) : applyMergePatch(object, body)
}

export function patchObject(
  writer: Writer,
  kind: Kind,
  namespace: string,
  name: string,
  patch: Patch,
  options: WriteOptions = {},
): KubeObject {
  if (patch.type === 'apply') {
    return apply(writer, kind, identify(kind, patch.body, { namespace, name }), patch.force ?? false, options)
  }
  if (patch.type === 'strategic' && !kind.builtIn) {
    throw unsupportedMediaType(
      `${resourceName(kind)} takes no strategic merge patch: use a merge patch, a JSON patch or server-side apply`,
    )
  }
  const stored = requireStored(writer.draft, kind, namespace, name)
  const sent = identify(kind, patched(display(kind, options.overlaid ?? stored), patch, schemaOf(kind)), {
    namespace,
    name,
  })
  return replace(writer, kind, stored, sent, { ...options, whole: lastAppliedOf(sent) !== lastAppliedOf(stored) })
}
