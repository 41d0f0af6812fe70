import { timestamp } from '../kube/object.ts'
import type { Workspace } from '../workspace.ts'
import { leaseKey } from './lease.ts'
import { type Member, withStatus } from './member.ts'

/** Heartbeat times stay off the log, so they are added on read. */
export async function withHeartbeats({ store, workspace }: Workspace, members: Member[]): Promise<Member[]> {
  const leases = await store.getMany(members.map(({ metadata: { uid } }) => leaseKey({ workspace, uid })))
  return members.map((member, at) => {
    const seenAt = leases[at]?.seenAt
    return seenAt === undefined ? member : withStatus(member, { lastHeartbeat: timestamp(Number(seenAt)) })
  })
}
