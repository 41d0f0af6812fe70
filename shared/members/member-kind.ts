import { isDeepStrictEqual } from 'node:util'
import * as z from 'zod'
import { invalid } from '../kube/errors.ts'
import { type KubeObject, timestamp } from '../kube/object.ts'
import type { Admission, Kind } from '../objects/kind.ts'
import {
  type CompanionAgent,
  HUBLESS_GROUP,
  healthOf,
  identityOfMember,
  LEAVE_FINALIZER,
  MEMBERS,
  type Member,
  memberSpec,
  memberStatus,
  revoked,
  stateOf,
  userOf,
  withStatus,
} from './member.ts'

const MAX_NAME_LENGTH = 63
/** A member's credential can write these to the log, which every function replays. */
const MAX_COMPANION_CHARACTERS = 4096

/** Only the hub's clock counts, so an entry that says anything new is dated now. */
const stampCompanions = (
  sent: CompanionAgent[] | undefined,
  stored: Member,
  now: number,
): CompanionAgent[] | undefined =>
  sent?.map((agent) =>
    stored.status?.companionAgents?.some((known) => isDeepStrictEqual(known, agent))
      ? agent
      : { ...agent, lastHeartbeat: timestamp(now) },
  )

/** Shared by every kind that is a facade over Member. */
export function admitMember(object: KubeObject, { previous, now, subresource }: Admission): KubeObject {
  const member = object as Member
  const stored = previous as Member | undefined
  const { name } = member.metadata
  if (name.length > MAX_NAME_LENGTH) {
    const message = `must be at most ${MAX_NAME_LENGTH} characters`
    throw invalid({ kind: member.kind, name }, [{ field: 'metadata.name', message }])
  }
  if (!stored) return member

  // The rest of the status is the hub's own word, and holds the enrolled key.
  if (subresource === 'status') {
    if (JSON.stringify(member.status?.companionAgents ?? []).length > MAX_COMPANION_CHARACTERS) {
      const message = `the networking agents' entries must be at most ${MAX_COMPANION_CHARACTERS} characters as JSON`
      throw invalid({ kind: member.kind, name }, [{ field: 'status.agentStatus', message }])
    }
    return withStatus(stored, { companionAgents: stampCompanions(member.status?.companionAgents, stored, now) })
  }
  const sameUser = isDeepStrictEqual(userOf(identityOfMember(member)), userOf(identityOfMember(stored)))
  return sameUser ? member : revoked(member, now)
}

export const memberKind: Kind = {
  group: HUBLESS_GROUP,
  version: 'v1alpha1',
  kind: 'Member',
  plural: 'members',
  collection: MEMBERS,
  namespaced: false,
  hasStatus: true,
  finalizer: LEAVE_FINALIZER,
  fields: z.object({ spec: memberSpec.prefault({}), status: memberStatus.optional() }),
  admit: admitMember,
  columns: [
    { name: 'State', type: 'string', cell: (member) => stateOf(member as Member) },
    { name: 'Health', type: 'string', cell: (member) => healthOf(member as Member).reason },
    { name: 'Last-Seen', type: 'date', cell: (member) => (member as Member).status?.lastHeartbeat },
    { name: 'Nodes', type: 'integer', cell: (member) => (member as Member).status?.resources?.nodes },
    { name: 'Age', type: 'date', cell: ({ metadata }) => metadata.creationTimestamp },
  ],
}
