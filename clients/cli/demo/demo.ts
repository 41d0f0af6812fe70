import { matchesLabels } from '../../../shared/kube/label-selector.ts'
import type { Labels } from '../../../shared/kube/object.ts'
import { SECOND } from '../../../shared/runtime/clock.ts'
import { messageOf, silentLogger } from '../../../shared/runtime/logger.ts'
import {
  type MemberOverview,
  memberOverview,
  type PlacementOverview,
  placementOverview,
  tokenReply,
} from '../../../shared/wire/admin.ts'
import type { Ports } from '../../../shared/workspace.ts'
import { ROOT_WORKSPACE } from '../../../shared/workspaces/names.ts'
import { runAgent } from '../../agent/agent.ts'
import { type ConnectHub, connectHttps } from '../../agent/hub-transport.ts'
import { applyObjects } from '../apply.ts'
import { describeLink, newLink } from '../console.ts'
import { connectHub, getAll, type HubClient, type HubOptions, progress } from '../hub-client.ts'
import { describeStatus, readStatus } from '../status.ts'
import {
  DEMO_NAME,
  DEMO_OBJECTS,
  LAB,
  LAB_WORKSPACE,
  LOGS,
  LOGS_NAME,
  labObjects,
  NEXT_RELEASE,
  STAGED_NAME,
} from './example.ts'
import { DEMO_MEMBERS, demoCluster, LAB_MEMBERS, SILENT, SIMULATED } from './fleet.ts'

const HEARTBEAT_SECONDS = 10
const TIMEOUT_MS = 120 * SECOND
const POLL_MS = 250

type Deps = Pick<Ports, 'clock' | 'random' | 'logger'>
type Options = HubOptions & { kubeconfig: string; url: string }
/** `silence` stops the one member that is to fall silent. */
type Run = Deps & { url: string; signal: AbortSignal; silence: AbortSignal }

const nextSteps = (kubeconfig: string): string => `Try next, in another terminal:

  export KUBECONFIG=${kubeconfig}
  npx hubless rollout approve ${STAGED_NAME}                          # on to the last stage
  kubectl label membercluster sim-eu-west-8 env=prod --overwrite     # the apps follow the label
  kubectl -n ${DEMO_NAME} set image deployment/web web=broken           # the status says why it is not ready
  npx hubless apply -f docs/examples/shop --wait                     # your own files, with no kubectl

To join real clusters, see docs/getting-started.md. Ctrl-C stops the hub.`

/** It gives up without failing: on a directory from an earlier run, the user may have paused or changed anything. */
async function until({ clock, signal, logger }: Run, what: string, isSo: () => Promise<boolean>): Promise<void> {
  for (
    const deadline = clock.now() + TIMEOUT_MS;
    !signal.aborted && !(await isSo());
    await clock.sleep(POLL_MS, signal)
  ) {
    if (clock.now() > deadline) return logger.warn({}, `the demo stopped waiting for ${what}`)
  }
}

const simulatedMembers = async (hub: HubClient): Promise<MemberOverview[]> =>
  (await getAll(hub, '/v1/members', memberOverview)).filter(({ labels }) =>
    matchesLabels({ matchLabels: SIMULATED }, labels),
  )

async function joinMembers(run: Run, hub: HubClient, wanted: Record<string, Labels>): Promise<void> {
  const { clock, random, logger, url, signal, silence } = run
  // Their clusters lived in the memory of the last run.
  const earlier = (await simulatedMembers(hub)).filter(({ name }) => name.startsWith('sim-'))
  await Promise.all(earlier.map(({ name }) => hub.post(`/v1/members/${name}/leave`, { force: true })))

  const members = Object.entries(wanted)
  const { token: joinToken } = await hub.post('/v1/tokens', { uses: members.length, labels: SIMULATED }, tokenReply)
  // The advertised address may not be reachable from this machine.
  const connectLocally: ConnectHub = (address, ending) => connectHttps({ ...address, url }, ending)
  for (const [name, labels] of members) {
    const ports = { api: await demoCluster(name, run), connectHub: connectLocally, clock, random, logger: silentLogger }
    const [heartbeatSeconds, ending] =
      name === SILENT ? [1, AbortSignal.any([signal, silence])] : [HEARTBEAT_SECONDS, signal]
    runAgent({ joinToken, name, labels, heartbeatSeconds }, ports, ending).catch((error) =>
      logger.error({ member: name, error: messageOf(error) }, 'a simulated member could not join'),
    )
  }
  const joined = async (): Promise<number> =>
    (await simulatedMembers(hub)).filter(({ state }) => state === 'Joined').length
  await until(run, 'its members to join', async () => (await joined()) >= members.length)
}

const placementNamed = async (hub: HubClient, wanted: string): Promise<PlacementOverview | undefined> =>
  (await getAll(hub, '/v1/placements', placementOverview)).find(({ name }) => name === wanted)

/** Before a member falls silent, so that it has a last report to show. */
async function placeLogs(run: Run, hub: HubClient): Promise<void> {
  const isReported = ({ rollout, counts }: PlacementOverview): boolean =>
    rollout?.reason === 'Paused' || (counts.targets > 0 && counts.applied + counts.failed === counts.targets)
  await applyObjects(hub, LOGS)
  await until(run, 'the first reports', () => placementNamed(hub, LOGS_NAME).then((each) => !each || isReported(each)))
}

async function place(run: Run, hub: HubClient): Promise<void> {
  const staged = (): Promise<PlacementOverview | undefined> => placementNamed(hub, STAGED_NAME)
  const isOut = ({ rollout, counts }: PlacementOverview): boolean =>
    rollout?.reason === 'Paused' || (rollout?.status === 'True' && counts.ready === counts.targets)

  await applyObjects(hub, DEMO_OBJECTS)
  await until(run, 'the first release', () => staged().then((each) => !each || isOut(each)))
  await applyObjects(hub, NEXT_RELEASE)
  await until(run, 'the approval gate', () =>
    staged().then((each) => !each || isOut(each) || each.rollout?.reason === 'AwaitingApproval'),
  )
}

/** Joins the simulated members, places the examples, and prints the result. */
export async function startDemo(options: Options, deps: Deps, signal: AbortSignal): Promise<void> {
  const { url, kubeconfig } = options
  const silencing = new AbortController()
  const run = { ...deps, url, signal, silence: silencing.signal }
  const hub = connectHub(options)
  const lab = connectHub(options, `${url}/clusters/${ROOT_WORKSPACE}:${LAB}`)
  const say = (text: string): void => progress(options, text)

  say(
    `Joining ${Object.keys(DEMO_MEMBERS).length} simulated members: the real agent, over clusters that exist only in memory.`,
  )
  await applyObjects(hub, [LAB_WORKSPACE])
  await Promise.all([joinMembers(run, hub, DEMO_MEMBERS), joinMembers(run, lab, LAB_MEMBERS)])
  if (signal.aborted) return

  say('Placing an example in each dialect, and rolling one out as far as its approval.\n')
  await placeLogs(run, hub)
  silencing.abort()
  await Promise.all([place(run, hub), applyObjects(lab, labObjects(Object.keys(LAB_MEMBERS)))])
  await until(run, 'a member to fall silent', async () =>
    (await simulatedMembers(hub)).some(({ name, health }) => name === SILENT && health.reason === 'Silent'),
  )
  if (signal.aborted) return
  const link = options.output === 'json' ? '' : `\n\n${describeLink((await newLink(hub, url)).url)}`
  say(`${describeStatus(await readStatus(hub), deps.clock.now())}\n\n${nextSteps(kubeconfig)}${link}`)
}
