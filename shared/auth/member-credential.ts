import { createPublicKey, verify } from 'node:crypto'
import * as z from 'zod'
import { type StatusError, unauthorized } from '../kube/errors.ts'
import { type Lease, leaseKey, readLease } from '../members/lease.ts'
import { SECOND } from '../runtime/clock.ts'
import { digest } from '../runtime/digest.ts'
import type { Random } from '../runtime/random.ts'
import type { Condition } from '../state/store.ts'
import {
  type CredentialReply,
  type CredentialRequest,
  challengeMessage,
  type MemberId,
  memberId,
  type Refusal,
} from '../wire/join.ts'
import type { Ports } from '../workspace.ts'

const PREFIX = 'hubless-member'
const compiledMemberId = z.compile(memberId)

type Deps = Pick<Ports, 'store' | 'clock' | 'random'>

/** What a bearer token claims. Only the member's lease can confirm it. */
export type PresentedCredential = { member: MemberId; hash: string }

export const isMemberCredential = (bearer: string): boolean => bearer.startsWith(`${PREFIX}.`)

export function parseCredential(bearer: string): PresentedCredential {
  const [, workspace, uid] = bearer.split('.')
  const member = compiledMemberId.safeParse({ workspace, uid }).data
  if (!member || !isMemberCredential(bearer)) throw unauthorized("this route needs a member's credential")
  return { member, hash: digest(bearer) }
}

const refusal = (reason: Refusal, message: string): StatusError => unauthorized(message, reason)

export function credentialRefusal(lease: Lease | undefined): StatusError {
  if (!lease) return refusal('UnknownMember', 'this hub has no such member: it was removed, or never joined here')
  if (lease.revoked)
    return refusal('CredentialRevoked', "this member's credential was revoked: it needs a new join token")
  return refusal('CredentialExpired', 'the credential is wrong or has expired')
}

const keyRefusal = (): StatusError =>
  refusal('CredentialRevoked', 'the key is not the one enrolled for this member: another agent has joined in its place')

/** `isValid` as the condition of a write. Revoking a member removes both of its credentials. */
export const holdsCredential = ({ hash }: PresentedCredential, now: number): Condition => ({
  any: [
    {
      all: [
        ['credential', '=', hash],
        ['expires', '>', now],
      ],
    },
    {
      all: [
        ['oldCredential', '=', hash],
        ['oldExpires', '>', now],
      ],
    },
  ],
})

const isValid = ({ hash }: PresentedCredential, lease: Lease, now: number): boolean =>
  (lease.credential === hash && Number(lease.expires) > now) ||
  (lease.oldCredential === hash && Number(lease.oldExpires) > now)

export async function authenticateMember({ store, clock }: Deps, credential: PresentedCredential): Promise<Lease> {
  const lease = await readLease(store, credential.member)
  if (!lease || !isValid(credential, lease, clock.now())) throw credentialRefusal(lease)
  return lease
}

export const newChallenge = (random: Random): string => random.bytes(12).toString('base64url')

export async function readEnrolledLease({ store }: Deps, member: MemberId): Promise<Lease> {
  const lease = await readLease(store, member)
  if (!lease || lease.revoked) throw credentialRefusal(lease)
  return lease
}

/** Each challenge buys one credential, so a recorded request is worth nothing and no clock is compared. */
export async function issueCredential(
  deps: Deps,
  request: CredentialRequest,
  validSeconds: number,
): Promise<CredentialReply> {
  const { store, clock, random } = deps
  const { workspace, uid, challenge, signature } = request
  const lease = await readEnrolledLease(deps, request)
  if (!lease.publicKey) throw refusal('CredentialRevoked', 'the hub now pushes to this member: it needs no agent')
  const key = createPublicKey({ format: 'jwk', key: { kty: 'OKP', crv: 'Ed25519', x: lease.publicKey } })
  if (!verify(null, challengeMessage(request, challenge), key, Buffer.from(signature, 'base64url'))) throw keyRefusal()

  const credential = [PREFIX, workspace, uid, random.bytes(32).toString('base64url')].join('.')
  const renewed = await store.update(leaseKey(request), {
    set: {
      challenge: newChallenge(random),
      credential: digest(credential),
      expires: clock.now() + validSeconds * SECOND,
      // The agent goes on with the old one if this reply is lost.
      oldCredential: lease.credential,
      oldExpires: lease.expires,
    },
    when: {
      all: [
        ['challenge', '=', challenge],
        ['publicKey', '=', lease.publicKey],
        ['revoked', 'absent'],
      ],
    },
  })
  if (!renewed) throw refusal('CredentialExpired', 'the challenge has been used: ask for a new one')
  return { credential, validSeconds }
}
