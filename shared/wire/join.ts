import * as z from 'zod'
import { unauthorized } from '../kube/errors.ts'
import { dnsLabel, dnsSubdomain, labels } from '../kube/names.ts'

/** `GET`, with no credential: the hub's private CA as PEM. Trust it only if it matches the token's pin. */
export const CA_PATH = '/v1/ca'
/** `POST`, with the join token as bearer. Repeating it with the same key costs no further use of the token. */
export const JOIN_PATH = '/v1/join'
/** `POST`, with no credential: what to sign next. */
export const CHALLENGE_PATH = '/v1/credentials/challenge'
/** `POST`: trades the signed challenge for a credential. The first credential and every renewal come this way. */
export const CREDENTIAL_PATH = '/v1/credentials'

export const DEFAULT_CREDENTIAL_SECONDS = 24 * 60 * 60
export const MAX_HEARTBEAT_SECONDS = 600
export const heartbeatSeconds = z.int().min(1).max(MAX_HEARTBEAT_SECONDS)

const JOIN_TOKEN_PREFIX = 'hubless-join.'

export const workspaceName = z.string().regex(/^[a-z0-9:-]{1,200}$/)

const joinToken = z.object({
  url: z.url({ protocol: /^https$/ }),
  /** SHA-256 of the CA certificate's DER form, in hex. Absent when a public CA vouches for the hub. */
  caPin: z.hex().length(64).optional(),
  workspace: workspaceName,
  id: dnsLabel,
  secret: z.string().min(1),
})
export type JoinToken = z.infer<typeof joinToken>

export const encodeJoinToken = (token: JoinToken): string =>
  JOIN_TOKEN_PREFIX + Buffer.from(JSON.stringify(token)).toString('base64url')

export function decodeJoinToken(text: string): JoinToken {
  try {
    const encoded = z.string().trim().startsWith(JOIN_TOKEN_PREFIX).parse(text).slice(JOIN_TOKEN_PREFIX.length)
    return joinToken.parse(JSON.parse(Buffer.from(encoded, 'base64url').toString()))
  } catch {
    throw unauthorized('this is not a join token: copy the whole line that `hubless token create` prints')
  }
}

export const joinRequest = z.object({
  name: dnsSubdomain.max(63),
  labels: labels.refine((all) => Object.keys(all).length <= 100, 'must be at most 100 labels').default({}),
  /** The UID of the member's `kube-system` namespace. */
  clusterUid: z.string().min(1).max(64),
  /** The raw Ed25519 public key in base64url, which is `x` of its JWK. */
  publicKey: z.base64url().length(43),
  /** The period of a new member. One that exists keeps its own. */
  heartbeatSeconds: heartbeatSeconds.optional(),
})
export type JoinRequest = z.infer<typeof joinRequest>

/** The reply to a join, and the request for a challenge. */
export const memberId = z.object({ workspace: workspaceName, uid: z.uuid() })
export type MemberId = z.infer<typeof memberId>

export const challengeReply = z.object({ challenge: z.string().max(100) })

export const credentialRequest = memberId.extend({
  challenge: z.string().max(100),
  /** Ed25519 over `challengeMessage`, in base64url. */
  signature: z.base64url().length(86),
})
export type CredentialRequest = z.infer<typeof credentialRequest>

/** A duration, not a time, since the two clocks may disagree. The credential before it stays valid until it expires. */
export const credentialReply = z.object({ credential: z.string(), validSeconds: z.number().positive() })
export type CredentialReply = z.infer<typeof credentialReply>

export const challengeMessage = ({ workspace, uid }: MemberId, challenge: string): Buffer =>
  Buffer.from(`hubless credential\n${workspace}\n${uid}\n${challenge}`)

/**
 * The `reason` of a 401 to an agent. `CredentialExpired` also covers a credential that the hub does not know:
 * renew it. The other two need an admin, and the agent holds what it has.
 */
export type Refusal = 'CredentialExpired' | 'CredentialRevoked' | 'UnknownMember'
