import { StatusError } from '../kube/errors.ts'
import { enrolCluster } from '../members/enrol.ts'
import { syncLeaseNow } from '../members/lease-settings.ts'
import type { Member } from '../members/member.ts'
import type { PushRequest } from '../wire/admin.ts'
import type { Workspace } from '../workspace.ts'
import { accessIn } from './kubeconfig.ts'
import { type Dialer, knock } from './line.ts'
import { createRecord, deleteRecord } from './record.ts'

/** Nothing changes unless the hub itself reaches the cluster that the caller means. */
export async function registerPushMember(
  ws: Workspace,
  { author, dialer }: { author: string; dialer: Dialer },
  { kubeconfig, ...request }: PushRequest,
): Promise<Member> {
  const access = accessIn(kubeconfig, dialer)
  const line = dialer.dial(access)
  const problem = await knock(line, request.clusterUid).finally(line.close)
  if (problem) throw new StatusError(422, 'MemberUnreachable', `the hub cannot use the kubeconfig: ${problem}`)

  const id = await createRecord(ws, { ...access, clusterUid: request.clusterUid })
  const now = ws.clock.now()
  const grant = { issuedAt: new Date(now).toISOString(), memberLabels: request.labels }
  const entrant = { ...request, push: { id, server: access.server } }
  const member = await ws.log
    .commit({ author }, (draft) => enrolCluster(draft, entrant, grant, { now, uid: ws.random.uuid() }))
    .catch(async (error) => {
      // After any other failure the commit may have happened.
      if (error instanceof StatusError && error.code < 500) await deleteRecord(ws, id)
      throw error
    })
  await syncLeaseNow(ws, member)
  return member
}
