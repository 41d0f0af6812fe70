import { ownField } from '../kube/json.ts'
import { isRecord, type KubeObject } from '../kube/object.ts'

/** Equal once written as JSON: key order and undefined fields do not count. */
export function sameJson(a: unknown, b: unknown): boolean {
  if (a === b) return true
  if (Array.isArray(a)) return Array.isArray(b) && a.length === b.length && a.every((item, at) => sameJson(item, b[at]))
  if (!isRecord(a) || !isRecord(b)) return false
  return (
    Object.keys(a).every((key) => sameJson(a[key], ownField(b, key))) &&
    Object.keys(b).every((key) => b[key] === undefined || Object.hasOwn(a, key))
  )
}

/** The spec, or what a kind has in its place. */
export function contentOf({ apiVersion, kind, metadata, status, ...content }: KubeObject): Record<string, unknown> {
  return content
}

export const sameContent = (a: KubeObject, b: KubeObject): boolean => sameJson(contentOf(a), contentOf(b))
