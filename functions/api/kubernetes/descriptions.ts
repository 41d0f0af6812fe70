// What `kubectl explain` says of the kinds that the hub itself defines. The text is kept apart from their schemas, so
// that only the functions that serve discovery load it.
import { declaredField, itemSchema, type Schema } from '../../../shared/kube/schema/schema.ts'
import type { Description } from './descriptions/common.ts'
import { CROSSPLANE } from './descriptions/crossplane.ts'
import { FLEET, KUBEFLEET } from './descriptions/fleets.ts'
import { KCP } from './descriptions/kcp.ts'
import { KRUISE } from './descriptions/kruise.ts'
import { LIQO } from './descriptions/liqo.ts'
import { OWN } from './descriptions/own.ts'

/** By the end of the API group, and then by kind. */
export const DESCRIPTIONS: Record<string, Record<string, Description>> = {
  'hubless.dev': OWN,
  'azure.com': FLEET,
  'kubernetes-fleet.io': KUBEFLEET,
  'kruise.io': KRUISE,
  'kcp.dev': KCP,
  'crossplane.io': CROSSPLANE,
  'liqo.io': LIQO,
}

export const descriptionOf = ({ group, kind }: { group: string; kind: string }): Description | undefined =>
  DESCRIPTIONS[group.split('.').slice(-2).join('.')]?.[kind]

/** A path that names no field changes nothing. */
function describeAt(schema: Schema, path: string[], description: string): Schema {
  const [name, ...rest] = path
  if (name === undefined) return { ...schema, description }
  const items = itemSchema(schema)
  if (items) return { ...schema, items: describeAt(items, path, description) }
  const field = declaredField(schema, name)
  if (!field) return schema
  return { ...schema, properties: { ...schema.properties, [name]: describeAt(field, rest, description) } }
}

export function withDescriptions(kind: { group: string; kind: string }, schema: Schema): Schema {
  const found = descriptionOf(kind)
  if (!found) return schema
  const [about, page, fields = {}] = found
  return Object.entries(fields).reduce<Schema>(
    (described, [path, text]) => describeAt(described, ['spec', ...path.split('.')], text),
    { ...schema, description: `${about} See docs/${page}.md.` },
  )
}
