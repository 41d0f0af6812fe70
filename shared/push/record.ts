// What the hub keeps for a push member, sealed, in one item off the log. Each join makes a new one.
import type { WorkMemory } from '../applier/memory.ts'
import { DAY } from '../runtime/clock.ts'
import { ifMissing } from '../state/blobs.ts'
import { openJson, packText, sealJson, unpackText } from '../state/payload.ts'
import { exists, type Item, type Key } from '../state/store.ts'
import { dueAt, NOT_DUE } from '../state/tasks.ts'
import type { WorkspaceStorage } from '../workspace.ts'
import type { Access } from './kubeconfig.ts'

export type Credential = Access & { clusterUid: string }

/** What one turn tells the next about a work. Losing it costs only time. */
export type WorkNote = {
  work: string
  /** The placement's UID and the work's number. */
  version: string
  /** When its next pass is wanted, if before the next probe. */
  dueAt?: number
  /** The digest of its stored report. */
  reported?: string
  memory?: WorkMemory
}

export type PushRecord = { credential: Credential; notes(): Promise<WorkNote[]> }

const keyOf = (workspace: string, id: string): Key => ({ pk: `push#${workspace}#${id}`, sk: 'record' })

/** It expires unless it is kept or read, so a join that dies before its commit leaves no credential behind. */
export async function createRecord(ws: WorkspaceStorage, credential: Credential): Promise<string> {
  const id = ws.random.bytes(12).toString('base64url')
  const key = keyOf(ws.workspace, id)
  await ws.store.put({ ...key, credential: sealJson(ws.cipher, credential), ...dueAt(key, ws.clock.now() + DAY) })
  return id
}

export async function keepRecord(ws: WorkspaceStorage, id: string): Promise<void> {
  await ws.store.update(keyOf(ws.workspace, id), { set: NOT_DUE, when: exists })
}

export async function readRecord(ws: WorkspaceStorage, id: string): Promise<PushRecord | undefined> {
  const item = await ws.store.get(keyOf(ws.workspace, id))
  if (item?.due !== undefined) await keepRecord(ws, id)
  return item && { credential: openJson(ws.cipher, item.credential), notes: () => notesIn(ws, item) }
}

async function notesIn(ws: WorkspaceStorage, item: Item): Promise<WorkNote[]> {
  if (!(item.data ?? item.blob)) return []
  // Long notes are a blob that nothing else refers to, so it is collected a day after their last change.
  return JSON.parse(await unpackText(ws, item).catch(ifMissing(() => '[]')))
}

export async function writeNotes(ws: WorkspaceStorage, id: string, notes: WorkNote[]): Promise<void> {
  const set = { data: undefined, blob: undefined, ...(await packText(ws, JSON.stringify(notes))) }
  await ws.store.update(keyOf(ws.workspace, id), { set, when: exists })
}

export async function deleteRecord(ws: WorkspaceStorage, id: string): Promise<void> {
  await ws.store.delete(keyOf(ws.workspace, id))
}
