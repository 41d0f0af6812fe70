import { readClusterUid } from '../../../shared/applier/cluster-facts.ts'
import type { MemberApi } from '../../../shared/applier/member-api.ts'
import { type Clock, SECOND } from '../../../shared/runtime/clock.ts'
import { messageOf } from '../../../shared/runtime/logger.ts'
import type { MemberOverview, PushRequest } from '../../../shared/wire/admin.ts'
import { decodeJoinToken } from '../../../shared/wire/join.ts'
import { readSaved } from '../../agent/identity.ts'
import { type Diagnosis, diagnose, loopbackAdvice } from './diagnose.ts'
import { checkRights, install, installedToken } from './install.ts'
import { agentManifests, type Installation, LOGS_COMMAND, podSelector } from './manifests.ts'

export type JoinPlan = Omit<Installation, 'token'> & { token?: string; replace: boolean; timeoutSeconds: number }

export type JoinHub = {
  member(name: string): Promise<MemberOverview | undefined>
  replace(name: string): Promise<unknown>
  newToken(): Promise<string>
  register(request: PushRequest): Promise<unknown>
}

export type JoinPorts = { api: MemberApi; hub: JoinHub; clock: Clock; say(line: string): void }

export const POLL_MS = 250
const POLLS_PER_DIAGNOSIS = 8

/** The new agent would be refused, after it had taken the place of one that works. */
async function refuseSecondName({ api, hub }: JoinPorts, name: string, clusterUid: string): Promise<void> {
  const known = (await readSaved(api)).identity?.name
  const twin = known === undefined || known === name ? undefined : await hub.member(known)
  if (twin?.clusterUid !== clusterUid || twin.state === 'Left') return
  throw new Error(`this cluster has already joined as "${known}"; \`hubless leave ${known}\` frees it`)
}

export const isBeating = ({ health }: MemberOverview): boolean =>
  health.status !== 'Unknown' || health.reason === 'Left'

/** Returns the member that has the name so far. */
export async function claimName(
  { name, replace }: Pick<JoinPlan, 'name' | 'replace'>,
  { hub }: JoinPorts,
  clusterUid: string,
): Promise<MemberOverview | undefined> {
  const before = await hub.member(name)
  if (!before?.clusterUid || before.clusterUid === clusterUid) return before
  if (!replace) {
    throw new Error(`the name "${name}" is held by another cluster. If this one was rebuilt from it, add --replace`)
  }
  await hub.replace(name)
  return before
}

/** Installs the agent, and returns the member once the hub has heard from it. */
export async function join(plan: JoinPlan, ports: JoinPorts): Promise<MemberOverview> {
  const { api, hub, say } = ports
  const { name } = plan
  await checkRights(api)
  const clusterUid = await readClusterUid(api)
  await refuseSecondName(ports, name, clusterUid)
  const before = await claimName(plan, ports, clusterUid)

  // An agent that works keeps its token, so that running this again restarts nothing and leaves no spare token.
  const working = before?.clusterUid === clusterUid && !before.pushesTo && isBeating(before)
  const token = plan.token ?? ((working && (await installedToken(api))) || (await hub.newToken()))
  const installation = { ...plan, token }
  const advice = loopbackAdvice(decodeJoinToken(token).url)
  if (advice) say(`warning: ${advice}`)
  const restarted = await install(api, agentManifests(installation))
  say('installed the agent; waiting for its heartbeat')

  const staleBeat = restarted && before?.clusterUid === clusterUid ? before.lastHeartbeat : undefined
  const arrived = (member: MemberOverview): boolean =>
    member.clusterUid === clusterUid &&
    !member.pushesTo &&
    isBeating(member) &&
    ![undefined, staleBeat].includes(member.lastHeartbeat)
  return awaitHeartbeat(plan, ports, { arrived, selector: podSelector(installation), advice })
}

type Watch = { arrived(member: MemberOverview): boolean; selector: string; advice?: string }

async function awaitHeartbeat(
  plan: JoinPlan,
  { api, hub, clock, say }: JoinPorts,
  watch: Watch,
): Promise<MemberOverview> {
  const deadline = clock.now() + plan.timeoutSeconds * SECOND
  let shown: string | undefined
  for (let polls = 1; ; polls++) {
    const member = await hub.member(plan.name)
    if (member && watch.arrived(member)) return member
    const late = clock.now() >= deadline
    if (late || polls % POLLS_PER_DIAGNOSIS === 0) {
      const { message, final } = await diagnose(api, watch.selector).catch(
        (error): Diagnosis => ({ message: `cannot read the agent's pod: ${messageOf(error)}` }),
      )
      if (final) throw new Error(message)
      if (late) {
        const causes = [`no heartbeat within ${plan.timeoutSeconds} s: ${message}`, watch.advice]
        const next = `the agent stays installed and keeps trying; see \`${LOGS_COMMAND}\``
        throw new Error([...causes, next].filter(Boolean).join('\n'))
      }
      if (message !== shown) say(message)
      shown = message
    }
    await clock.sleep(POLL_MS)
  }
}
