import { LAST_APPLIED } from '../kube/annotations.ts'
import { valueAt, withValueAt } from '../kube/dotted-path.ts'
import { ownField } from '../kube/json.ts'
import { isRecord, type KubeObject } from '../kube/object.ts'
import { sameContent, sameJson } from './content.ts'
import type { Kind } from './kind.ts'
import { displayDefaultsOf, presentAs, withDisplayDefaults } from './present.ts'

// Clients write back what they were shown. These functions take out again what was shown but is not stored.

const itemKey = (item: unknown, at: number): unknown => ownField(item, 'name') ?? ownField(item, 'type') ?? at
const byKey = (list: unknown[]): Map<unknown, unknown> => new Map(list.map((item, at) => [itemKey(item, at), item]))

/** Where `shown` differs from `plain`, `written` gets the plain value back: always, or only if it equals the shown one. */
function unshow(written: unknown, plain: unknown, shown: unknown, always: boolean): unknown {
  if (shown === plain || shown === undefined) return written
  if (isRecord(written) && isRecord(shown) && (plain === undefined || isRecord(plain))) {
    const kept = Object.entries(written)
      .map(([key, value]) => [key, unshow(value, ownField(plain, key), ownField(shown, key), always)])
      .filter(([, value]) => value !== undefined)
    return kept.length || plain ? Object.fromEntries(kept) : undefined
  }
  if (Array.isArray(written) && Array.isArray(shown) && shown.every(isRecord) && (always || Array.isArray(plain))) {
    const [plainItems, shownItems] = [byKey(Array.isArray(plain) ? plain : []), byKey(shown)]
    const kept = written.flatMap((item, at) => {
      const key = itemKey(item, at)
      if (!shownItems.has(key)) return [item]
      return plainItems.has(key) ? [unshow(item, plainItems.get(key), shownItems.get(key), always)] : []
    })
    return kept.length || plain ? kept : undefined
  }
  return !sameJson(plain, shown) && (always || sameJson(written, shown)) ? plain : written
}

/** Overlaid values move on between a read and a write, so they are dropped whatever they now say. */
export function withoutOverlay(kind: Kind, written: KubeObject, stored: KubeObject, overlaid = stored): KubeObject {
  if (overlaid === stored) return written
  return unshow(written, presentAs(kind, stored), presentAs(kind, overlaid), true) as KubeObject
}

export const lastAppliedOf = (object: unknown): unknown =>
  ownField(valueAt(object, 'metadata.annotations'), LAST_APPLIED)

/** The manifest behind a client-side apply, which sends no field that already looks as the manifest wants it. */
function appliedManifest(written: KubeObject, live: KubeObject): unknown {
  const text = lastAppliedOf(written)
  if (typeof text !== 'string' || text === lastAppliedOf(live)) return undefined
  try {
    const manifest: unknown = JSON.parse(text)
    // `kubectl replace`, `edit --save-config` and `get | apply` record what they were shown, which nobody wrote.
    return valueAt(manifest, 'metadata.uid') === live.metadata.uid ? undefined : manifest
  } catch {
    return undefined
  }
}

export function withoutDisplayDefaults(kind: Kind, written: KubeObject, live: KubeObject): KubeObject {
  const shown = withDisplayDefaults(kind, live)
  if (shown === live) return written
  // What is shown of a custom object lacks the fields that this version's schema does not know.
  if (kind.definition && sameContent(written, shown) && sameJson(written.status, shown.status)) {
    return { ...live, metadata: written.metadata }
  }
  const bare = unshow(written, live, shown, false) as KubeObject
  // A CRD's default for a whole object stops applying once a part of that object is written.
  if (kind.definition)
    return sameJson(withDisplayDefaults(kind, bare), withDisplayDefaults(kind, written)) ? bare : written

  const manifest = appliedManifest(written, live)
  return displayDefaultsOf(kind)
    .filter(([path, value]) => valueAt(manifest, path) === value && valueAt(written, path) === value)
    .reduce((object, [path, value]) => withValueAt(object, path, value), bare)
}
