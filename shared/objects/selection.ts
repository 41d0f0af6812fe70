import { valueAt } from '../kube/dotted-path.ts'
import { badRequest } from '../kube/errors.ts'
import { ownField } from '../kube/json.ts'
import { matchesLabels } from '../kube/label-selector.ts'
import type { KubeObject } from '../kube/object.ts'
import { type FieldRequirement, parseLabelSelector } from '../kube/query-selectors.ts'
import type { ObjectView } from '../state/object-view.ts'
import type { Kind } from './kind.ts'
import { presentAs, withDisplayDefaults } from './present.ts'

/** The objects that a list, a watch or a deletion is about. */
export type Selection = {
  kind: Kind
  /** The same for equal selections. */
  key: string
  /** Stored objects among which are all that match. */
  candidates(view: ObjectView): KubeObject[]
  matches(stored: KubeObject): boolean
}

export const selectedName = (fields: FieldRequirement[]): string | undefined =>
  fields.find(({ field, equal }) => field === 'metadata.name' && equal)?.value

/** An empty `namespace` stands for all of them. */
export function select(kind: Kind, namespace: string, labelText: string, fields: FieldRequirement[]): Selection {
  const labels = parseLabelSelector(labelText)
  const selectable = {
    'metadata.name': 'metadata.name',
    'metadata.namespace': 'metadata.namespace',
    ...kind.selectableFields,
  }
  const tests = fields.map(({ field, value, equal }) => {
    const path = ownField(selectable, field)
    if (typeof path !== 'string') {
      throw badRequest(
        `fieldSelector: field label not supported: ${field} (there are ${Object.keys(selectable).join(', ')})`,
      )
    }
    return (served: KubeObject): boolean => {
      const shown = path.startsWith('metadata.') ? served : withDisplayDefaults(kind, served)
      return (String(valueAt(shown, path) ?? '') === value) === equal
    }
  })
  const name = selectedName(fields)
  const storedIn = !kind.namespaced || kind.facade?.storedWithoutNamespace ? '' : namespace || undefined

  return {
    kind,
    key: JSON.stringify([kind.group, kind.version, kind.plural, namespace, labelText, fields]),
    candidates: (view) =>
      name === undefined || storedIn === undefined
        ? view.list(kind.collection, storedIn)
        : [view.get(kind.collection, storedIn, name) ?? []].flat(),
    matches(stored) {
      const served = presentAs(kind, stored)
      if (kind.namespaced && !served.metadata.namespace) return false
      if (namespace && served.metadata.namespace !== namespace) return false
      return matchesLabels(labels, served.metadata.labels) && tests.every((test) => test(served))
    },
  }
}
