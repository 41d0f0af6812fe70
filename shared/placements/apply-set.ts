import { badRequest, tooLarge } from '../kube/errors.ts'
import { splitApiVersion } from '../kube/object.ts'
import { applyManifests } from '../objects/apply-manifests.ts'
import { MissingBlob } from '../state/blobs.ts'
import { type ApplyReply, type ApplyRequest, MAX_APPLY_MIB, MAX_APPLY_OBJECTS } from '../wire/admin.ts'
import { type Workspace, writerFor } from '../workspace.ts'
import { affectedPlacements } from './affected.ts'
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
  let bytes = Buffer.byteLength(JSON.stringify(objects))
  for (const [at, upload] of uploads.entries()) {
    const text = await blobs.get(upload).catch((error) => (error instanceof MissingBlob ? '' : Promise.reject(error)))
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

/** Applies all of the objects in one commit, or none of them. */
export async function applySet(ws: Workspace, author: string, request: ApplyRequest): Promise<ApplyReply> {
  const manifests = await readObjects(ws, author, request)
  const { force, dryRun, namespace: defaultNamespace } = request
  return ws.log.commit({ author, dryRun }, (draft) => {
    const objects = applyManifests(writerFor(ws, draft, FIELD_MANAGER), manifests, { force, defaultNamespace })
    const catalog = ws.catalogOf(draft)
    const touched = objects.flatMap(({ ref: { apiVersion, kind, namespace = '', name } }) => {
      const { group, version } = splitApiVersion(apiVersion)
      const collection = catalog.byKind(group, version, kind)?.collection ?? ''
      const after = draft.get(collection, namespace, name)
      return after ? [{ collection, after }] : []
    })
    const placements = new Set([...affectedPlacements(ws, draft, touched), ...admittingMembers(ws, draft, touched)])
    return { objects, placements: [...placements].sort() }
  })
}
