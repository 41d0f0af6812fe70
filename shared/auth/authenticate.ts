import { unauthorized } from '../kube/errors.ts'
import { getMember, identityOfMember, userOf } from '../members/member.ts'
import type { Caller } from '../objects/caller.ts'
import { digest } from '../runtime/digest.ts'
import type { Workspace } from '../workspace.ts'
import { authenticateMember, isMemberCredential, parseCredential } from './member-credential.ts'

const AUTHENTICATED = 'system:authenticated'

export type Principal = Pick<Caller, 'user' | 'may'> & { isAdmin: boolean }

const ADMIN: Principal = {
  user: { username: 'admin', groups: ['system:masters', AUTHENTICATED] },
  may: () => true,
  isAdmin: true,
}

async function memberPrincipal(ws: Workspace, bearer: string): Promise<Principal> {
  const credential = parseCredential(bearer)
  const { name, sk: uid } = await authenticateMember(ws, credential)
  const member = getMember(await ws.log.read(), name)
  // The lease may not have heard yet.
  if (member?.metadata.uid !== uid || member.status?.enrolment?.revokedAt)
    throw unauthorized('the credential was revoked')
  const { username, groups } = userOf(identityOfMember(member))
  return {
    user: { username, groups: [...groups, AUTHENTICATED] },
    // An identity is a name and no more: one that says `system:masters` gains nothing by it.
    may: (request) => ws.dialects.some((dialect) => dialect.memberMay?.(name, request)),
    isAdmin: false,
  }
}

export async function authenticate(ws: Workspace, bearer: string, adminTokenHash: string): Promise<Principal> {
  if (isMemberCredential(bearer)) return memberPrincipal(ws, bearer)
  if (digest(bearer) !== adminTokenHash) throw unauthorized('the bearer token is not one that this hub issued')
  return ADMIN
}
