import type { Principal } from '../auth/principal.ts'
import { holds } from '../auth/roles.ts'
import { badRequest, tooLarge } from '../kube/errors.ts'
import { jsonBytes } from '../kube/json.ts'
import { splitApiVersion } from '../kube/object.ts'
import { type Applied, applyManifests } from '../objects/apply-manifests.ts'
import { type Caller, commitAs } from '../objects/caller.ts'
import { ifMissing } from '../state/blobs.ts'
import type { Draft } from '../state/object-view.ts'
import { type ApplyReply, type ApplyRequest, MAX_APPLY_MIB, MAX_APPLY_OBJECTS } from '../wire/admin.ts'
import type { Workspace } from '../workspace.ts'
import { affectedPlacements } from './affected.ts'
import { type Concern, type Defined, findPlacement } from './dialect.ts'
import { admittingMembers } from './member-changes.ts'

const FIELD_MANAGER = 'hubless-apply'

/** The author is part of the text, so that nobody can pass off another blob, or another's upload, as their own. */
const uploadPrefix = (author: string): string => `{"uploadBy":${JSON.stringify(author)},"objects":`

/** Nothing refers to an upload, so it is collected after a day. */
export const storeUpload = ({ blobs }: Workspace, author: string, objects: unknown[]): Promise<string> =>
  blobs.put(`${uploadPrefix(author)}${JSON.stringify(objects)}}`)

async function readObjects(
  { blobs }: Workspace,
  author: string,
  { uploads, objects }: ApplyRequest,
): Promise<unknown[]> {
  const parts = []
  let bytes = jsonBytes(objects)
  for (const [at, upload] of uploads.entries()) {
    const text = await blobs.get(upload).catch(ifMissing(() => ''))
    if (!text.startsWith(uploadPrefix(author))) throw badRequest(`uploads[${at}]: no such upload; it may have expired`)
    bytes += Buffer.byteLength(text)
    if (bytes > MAX_APPLY_MIB * 2 ** 20)
      throw tooLarge(`the objects are over the limit of ${MAX_APPLY_MIB} MiB for one apply`)
    parts.push(JSON.parse(text).objects as unknown[])
  }
  const all = [...parts, objects].flat()
  if (all.length > MAX_APPLY_OBJECTS)
    throw tooLarge(`${all.length} objects are over the limit of ${MAX_APPLY_OBJECTS} for one apply`)
  return all
}

/** What a set has done to a draft. `touched` has each of its objects as if it were new, changed or not. */
export type Staged = { draft: Draft; objects: Applied[]; touched: Concern[] }

/** Applies all of the objects in one commit as the caller, or none of them, and gives what `read` makes of that. */
export async function stageSet<T>(
  ws: Workspace,
  caller: Caller,
  request: ApplyRequest,
  read: (staged: Staged) => T,
): Promise<T> {
  const manifests = await readObjects(ws, caller.user.username, request)
  const { force, dryRun, namespace: defaultNamespace } = request
  return commitAs(ws, caller, { dryRun, manager: FIELD_MANAGER }, (writer) => {
    const { draft } = writer
    const objects = applyManifests(writer, manifests, { force, defaultNamespace })
    const catalog = ws.catalogOf(draft)
    const touched = objects.flatMap(({ ref: { apiVersion, kind, namespace = '', name } }) => {
      const { group, version } = splitApiVersion(apiVersion)
      const collection = catalog.byKind(group, version, kind)?.collection ?? ''
      const after = draft.get(collection, namespace, name)
      return after ? [{ collection, after }] : []
    })
    return read({ draft, objects, touched })
  })
}

export const maySee = ({ grants }: Pick<Principal, 'grants'>, defined: Defined | undefined): boolean =>
  holds(grants, 'viewer', defined?.placement.namespace)

export const applySet = (ws: Workspace, caller: Caller & Principal, request: ApplyRequest): Promise<ApplyReply> =>
  stageSet(ws, caller, request, ({ draft, objects, touched }) => {
    const placements = new Set([...affectedPlacements(ws, draft, touched), ...admittingMembers(ws, draft, touched)])
    const visible = [...placements].filter((name) => maySee(caller, findPlacement(ws.dialects, draft, name)))
    return { objects, placements: visible.sort() }
  })
