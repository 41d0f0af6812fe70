import { DIALECTS } from '../../../shared/dialects/index.ts'
import { type Hub, openHub } from '../../../shared/hub.ts'
import { DEFAULT_CREDENTIAL_SECONDS } from '../../../shared/wire/join.ts'
import type { Ports } from '../../../shared/workspace.ts'
import { encryptionKey } from './environment.ts'

export function openLambdaHub(ports: Ports): Promise<Hub> {
  // Only the API is given these two. No token has an empty digest.
  const { HUBLESS_ADMIN_TOKEN_HASH: adminTokenHash = '', HUBLESS_AGENT_URL: url = '' } = process.env
  const credentialSeconds = DEFAULT_CREDENTIAL_SECONDS
  return openHub(ports, { encryptionKey: encryptionKey(), adminTokenHash, url, credentialSeconds }, DIALECTS)
}
