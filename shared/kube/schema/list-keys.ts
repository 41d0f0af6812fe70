import { canonicalJson, ownField } from '../json.ts'
import { declaredField, itemSchema, type Schema } from './schema.ts'

/** Whether items have an identity. Otherwise the list is atomic. */
export const isKeyedList = (list: Schema | undefined): list is Schema =>
  list?.['x-kubernetes-list-type'] === 'map' || list?.['x-kubernetes-list-type'] === 'set'

/** An item's identity as FieldsV1 spells it: `k:{"port":80,"protocol":"TCP"}`, or `v:"text"` in a set. */
export function itemKey(item: unknown, list: Schema): string {
  const names = list['x-kubernetes-list-map-keys']
  if (list['x-kubernetes-list-type'] === 'set' || !names) return `v:${canonicalJson(item)}`
  const keys = names.map((name) => [name, ownField(item, name) ?? declaredField(itemSchema(list), name)?.default])
  return `k:${canonicalJson(Object.fromEntries(keys))}`
}
