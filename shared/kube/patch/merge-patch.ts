import { badRequest } from '../errors.ts'
import { ownField, setField } from '../json.ts'
import { isRecord } from '../object.ts'

function merge(target: unknown, patch: unknown): unknown {
  if (!isRecord(patch)) return patch
  const result = isRecord(target) ? { ...target } : {}
  for (const [name, value] of Object.entries(patch)) {
    if (value === null) delete result[name]
    else setField(result, name, merge(ownField(result, name), value))
  }
  return result
}

/** RFC 7386. The result is unchecked: conform it. */
export function applyMergePatch<T>(object: T, patch: unknown): T {
  if (!isRecord(patch)) throw badRequest('a merge patch must be an object')
  return merge(object, patch) as T
}
