import type { KubeObject } from '../../kube/object.ts'
import { bucketOf } from '../../runtime/digest.ts'
import { mapParallel } from '../../runtime/parallel.ts'
import type { Change } from '../object-view.ts'
import { packText, unpackText } from '../payload.ts'
import { type Condition, isNew, type Key, queryPages } from '../store.ts'
import { dueAt } from '../tasks.ts'
import { LOG_RETENTION_MS, type LogDeps } from './entries.ts'
import { ObjectTable, subjectOf } from './table.ts'

const PARTITIONS = 8

export const objectPartitions = (workspace: string): string[] =>
  Array.from({ length: PARTITIONS }, (_, index) => `objects#${workspace}#${index}`)

const cursorKey = (workspace: string): Key => ({ pk: `cursor#${workspace}`, sk: 'projected' })
const behind = (position: number): Condition => ({ any: [isNew, ['position', '<', position]] })

/** The end of an entry. Every change up to it has been projected, and its follow-up work marked. */
export async function readCursor({ store, workspace }: LogDeps): Promise<number> {
  return Number((await store.get(cursorKey(workspace)))?.position ?? 0)
}

export async function advanceCursor({ store, workspace }: LogDeps, position: number): Promise<void> {
  await store.put({ ...cursorKey(workspace), position }, behind(position))
}

/** Rolls the object items forward. Anyone may, at any time: an item never moves back. */
export async function project(deps: LogDeps, changes: Change[]): Promise<void> {
  const { store, workspace, clock } = deps
  const path = (change: Change): string => {
    const { namespace = '', name } = subjectOf(change).metadata
    return `${change.collection}/${namespace}/${name}`
  }
  const newest = new Map(changes.map((change) => [path(change), change]))

  await mapParallel([...newest], async ([sk, { position, after }]) => {
    const key = { pk: objectPartitions(workspace)[bucketOf(sk, PARTITIONS)] as string, sk }
    // A deletion leaves a tombstone for a while, so that a slow projector cannot bring the object back.
    const content = after ? await packText(deps, JSON.stringify(after)) : dueAt(key, clock.now() + LOG_RETENTION_MS)
    await store.put({ ...key, position, ...content }, behind(position))
  })
}

/** Some objects may be newer than the table's position: it is true only once the rest of the log is replayed on it. */
export async function loadProjections(deps: LogDeps): Promise<ObjectTable> {
  const table = new ObjectTable()
  table.position = await readCursor(deps)
  await mapParallel(objectPartitions(deps.workspace), async (pk) => {
    for await (const items of queryPages(deps.store, { pk })) {
      for (const item of items.filter(({ due }) => due === undefined)) {
        const object: KubeObject = JSON.parse(await unpackText(deps, item))
        table.set(item.sk.slice(0, item.sk.indexOf('/')), object, object)
      }
    }
  })
  return table
}
