import { ownField } from './json.ts'
import { isRecord } from './object.ts'

/** The value at a path such as `spec.replicas`. */
export const valueAt = (root: unknown, path: string): unknown => path.split('.').reduce(ownField, root)

export function listAt(root: unknown, path: string): unknown[] {
  const value = valueAt(root, path)
  return Array.isArray(value) ? value : []
}

/** A copy with `value` at the path, which it creates as needed. `undefined` leaves the field out. */
export function withValueAt<T>(root: T, path: string, value: unknown): T {
  const put = (parent: unknown, [key, ...rest]: string[]): unknown => {
    if (key === undefined) return value
    const child = put(ownField(parent, key), rest)
    const copy = { ...(isRecord(parent) ? parent : {}), [key]: child }
    if (child === undefined) delete copy[key]
    return copy
  }
  return valueAt(root, path) === value ? root : (put(root, path.split('.')) as T)
}
