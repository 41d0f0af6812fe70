import { notFound } from './kube/errors.ts'
import { openBlobs } from './state/blobs.ts'
import { createCipher } from './state/cipher.ts'
import { openFormat } from './state/format.ts'
import { type Ports, ROOT_WORKSPACE, type WorkspaceStorage } from './workspace.ts'

/** Gives a workspace by name, or throws 404. */
export type OpenStorage = (workspace: string) => WorkspaceStorage

/** The light half of a hub: it loads no objects and no schemas, so the function that agents call starts fast. */
export async function openStorage(ports: Ports, encryptionKey: Uint8Array): Promise<OpenStorage> {
  const cipher = createCipher(encryptionKey, ports.random)
  const epoch = await openFormat({ ...ports, cipher })
  const blobs = openBlobs({ ...ports, cipher }, ROOT_WORKSPACE)
  const root = { ...ports, workspace: ROOT_WORKSPACE, epoch, cipher, blobs }
  return (workspace) => {
    if (workspace !== ROOT_WORKSPACE) throw notFound('workspaces', workspace)
    return root
  }
}
