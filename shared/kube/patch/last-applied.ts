// How `kubectl apply --server-side` takes over from client-side `kubectl apply`.
import { LAST_APPLIED, MAX_ANNOTATION_BYTES } from '../annotations.ts'
import { canonicalJson, MAX_NESTING, nestsDeeperThan } from '../json.ts'
import type { KubeObject } from '../object.ts'
import type { Schema } from '../schema/schema.ts'
import { type FieldSet, without } from './field-set.ts'
import { appliedFields, compare } from './structure.ts'

function lastApplied({ metadata, apiVersion }: KubeObject): unknown {
  try {
    const manifest = JSON.parse(metadata.annotations?.[LAST_APPLIED] ?? '{}')
    return manifest?.apiVersion === apiVersion && !nestsDeeperThan(MAX_NESTING, manifest) ? manifest : undefined
  } catch {
    // Anyone can write the annotation. One that is no manifest grants nothing.
    return undefined
  }
}

/** The fields that client-side apply set and nobody has changed since. kubectl takes them without a conflict. */
export function clientSideFields(live: KubeObject, schema: Schema): FieldSet | undefined {
  const manifest = lastApplied(live)
  if (!manifest) return undefined
  const { changed, removed } = compare(manifest, live, schema)
  return without(without(appliedFields(manifest, schema), changed), removed)
}

/** Keeps an existing annotation true, so that going back to client-side apply works. */
export function refreshLastApplied(object: KubeObject, applied: KubeObject): KubeObject {
  const { [LAST_APPLIED]: present, ...others } = object.metadata.annotations ?? {}
  if (!present) return object
  const { [LAST_APPLIED]: _, ...own } = applied.metadata.annotations ?? {}
  const metadata = { ...applied.metadata, annotations: applied.metadata.annotations ? own : undefined }
  const annotations = { ...others, [LAST_APPLIED]: `${canonicalJson({ ...applied, metadata })}\n` }
  const fits = Buffer.byteLength(Object.entries(annotations).flat().join('')) <= MAX_ANNOTATION_BYTES
  return { ...object, metadata: { ...object.metadata, annotations: fits ? annotations : others } }
}
