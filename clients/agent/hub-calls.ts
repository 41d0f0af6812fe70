import { sign } from 'node:crypto'
import type * as z from 'zod'
import { parseOrRefuse } from '../../shared/kube/errors.ts'
import { type JsonReply, refusalOf } from '../../shared/kube/json-request.ts'
import { isRecord } from '../../shared/kube/object.ts'
import { MINUTE, SECOND } from '../../shared/runtime/clock.ts'
import {
  CHALLENGE_PATH,
  CREDENTIAL_PATH,
  type CredentialReply,
  challengeMessage,
  challengeReply,
  credentialReply,
  type Refusal,
} from '../../shared/wire/join.ts'
import type { HubRequest, HubTransport } from './hub-transport.ts'
import { type Identity, signingKey } from './identity.ts'

export const REQUEST_TIMEOUT_MS = 30 * SECOND
export const LONGEST_RETRY_MS = 5 * MINUTE

const NEEDS_ADMIN: unknown[] = ['CredentialRevoked', 'UnknownMember'] satisfies Refusal[]

/** The hub answered, and said no. The message is its own. */
export class HubRefusal extends Error {
  readonly status: number
  readonly retryAfterMs: number
  readonly needsAdmin: boolean

  constructor(reply: JsonReply) {
    super(refusalOf(reply))
    this.status = reply.status
    this.retryAfterMs = Math.min((reply.retryAfterSeconds ?? 0) * SECOND, LONGEST_RETRY_MS)
    this.needsAdmin = reply.status === 401 && isRecord(reply.body) && NEEDS_ADMIN.includes(reply.body.reason)
  }
}

/** How long the hub has asked to be left alone. */
export const askedWaitMs = (error: unknown): number => (error instanceof HubRefusal ? error.retryAfterMs : 0)

export async function callHub<T>(transport: HubTransport, request: HubRequest, schema: z.ZodType<T>): Promise<T> {
  const reply = await transport.send(request)
  if (reply.status < 200 || reply.status >= 300) throw new HubRefusal(reply)
  return parseOrRefuse(schema, reply.body, { kind: "the hub's reply" })
}

export async function proveKey(
  transport: HubTransport,
  { member, privateKey }: Identity,
  limits: Pick<HubRequest, 'timeoutMs' | 'signal'>,
): Promise<CredentialReply> {
  const post = { method: 'POST', ...limits } as const
  const { challenge } = await callHub(transport, { ...post, path: CHALLENGE_PATH, body: member }, challengeReply)
  const signature = sign(null, challengeMessage(member, challenge), signingKey(privateKey)).toString('base64url')
  const body = { ...member, challenge, signature }
  return callHub(transport, { ...post, path: CREDENTIAL_PATH, body }, credentialReply)
}
