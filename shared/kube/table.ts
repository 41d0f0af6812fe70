import type { KubeObject } from './object.ts'

/** A table column after Name. */
export type Column = {
  name: string
  type: 'string' | 'integer' | 'number' | 'boolean' | 'date'
  /** 1 shows it only with `-o wide`. */
  priority?: number
  /** For `date`, the timestamp; the table shows its age. */
  cell(object: KubeObject): unknown
}

export type ListMeta = { resourceVersion?: string; continue?: string; remainingItemCount?: number }
export type IncludeObject = 'None' | 'Metadata' | 'Object'

const UNIT_SECONDS = { s: 1, m: 60, h: 3600, d: 86_400, y: 365 * 86_400 }
type Unit = keyof typeof UNIT_SECONDS

/** As kubectl users know it: an age below so many units is written in that unit, and perhaps a smaller one. */
const AGE_FORMS: [below: number, unit: Unit, smaller?: Unit][] = [
  [120, 's'],
  [10, 'm', 's'],
  [180, 'm'],
  [8, 'h', 'm'],
  [48, 'h'],
  [8, 'd', 'h'],
  [730, 'd'],
  [8, 'y', 'd'],
]

export function formatAge(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000))
  const [, unit, smaller] = AGE_FORMS.find(([below, each]) => seconds < below * UNIT_SECONDS[each]) ?? [0, 'y']
  const rest = smaller && Math.floor((seconds % UNIT_SECONDS[unit]) / UNIT_SECONDS[smaller])
  return `${Math.floor(seconds / UNIT_SECONDS[unit])}${unit}${rest ? `${rest}${smaller}` : ''}`
}

function cellOf({ type, cell }: Column, object: KubeObject, now: number): unknown {
  const value = cell(object)
  if (value === undefined || value === null) return null
  if (type === 'string') return typeof value === 'object' ? JSON.stringify(value) : String(value)
  if (type !== 'date') return typeof value === (type === 'boolean' ? 'boolean' : 'number') ? value : null
  const time = typeof value === 'string' ? Date.parse(value) : Number.NaN
  return Number.isNaN(time) ? '<invalid>' : formatAge(now - time)
}

export const metadataOnly = ({ metadata }: KubeObject): KubeObject => ({
  apiVersion: 'meta.k8s.io/v1',
  kind: 'PartialObjectMetadata',
  metadata,
})

const ROW_OBJECTS = { None: () => null, Metadata: metadataOnly, Object: (object: KubeObject) => object }

export function toTable(
  columns: Column[],
  objects: KubeObject[],
  metadata: ListMeta,
  { now, includeObject }: { now: number; includeObject: IncludeObject },
): unknown {
  return {
    apiVersion: 'meta.k8s.io/v1',
    kind: 'Table',
    metadata,
    columnDefinitions: [
      { name: 'Name', type: 'string', format: 'name', description: '', priority: 0 },
      ...columns.map(({ name, type, priority = 0 }) => ({ name, type, format: '', description: '', priority })),
    ],
    rows: objects.map((object) => ({
      cells: [object.metadata.name, ...columns.map((column) => cellOf(column, object, now))],
      object: ROW_OBJECTS[includeObject](object),
    })),
  }
}
