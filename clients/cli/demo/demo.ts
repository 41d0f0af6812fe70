import { matchesLabels } from '../../../shared/kube/label-selector.ts'
import { SECOND } from '../../../shared/runtime/clock.ts'
import { messageOf, silentLogger } from '../../../shared/runtime/logger.ts'
import { memberOverview, tokenReply } from '../../../shared/wire/admin.ts'
import type { Ports } from '../../../shared/workspace.ts'
import { runAgent } from '../../agent/agent.ts'
import { type ConnectHub, connectHttps } from '../../agent/hub-transport.ts'
import { applyObjects } from '../apply.ts'
import { connectHub, getAll, type HubClient, type HubOptions, progress } from '../hub-client.ts'
import { waitForPlacements } from '../placements.ts'
import { describeStatus, readStatus } from '../status.ts'
import { DEMO_MEMBERS, DEMO_NAME, DEMO_OBJECTS, SIMULATED } from './example.ts'
import { memoryCluster } from './memory-cluster.ts'

const HEARTBEAT_SECONDS = 10
const TIMEOUT_SECONDS = 60

type Deps = Pick<Ports, 'clock' | 'random' | 'logger'>
type Options = HubOptions & { kubeconfig: string; url: string }

const nextSteps = (kubeconfig: string): string => `Try next, in another terminal:

  export KUBECONFIG=${kubeconfig}
  npx hubless status ${DEMO_NAME}                                    # member by member
  kubectl label membercluster sim-dev-1 env=prod --overwrite      # the app follows the label
  kubectl -n ${DEMO_NAME} set image deployment/web web=broken        # the status says why it is not ready
  npx hubless apply -f docs/examples/shop --wait                  # your own files, with no kubectl

To join real clusters, see docs/getting-started.md. Ctrl-C stops the hub.`

const simulatedMembers = async (hub: HubClient) =>
  (await getAll(hub, '/v1/members', memberOverview)).filter(({ labels }) =>
    matchesLabels({ matchLabels: SIMULATED }, labels),
  )

async function joinMembers(
  hub: HubClient,
  { url }: Options,
  { clock, random, logger }: Deps,
  signal: AbortSignal,
): Promise<void> {
  // Their clusters lived in the memory of the last run.
  for (const { name } of await simulatedMembers(hub)) {
    if (name in DEMO_MEMBERS) await hub.post(`/v1/members/${name}/leave`, { force: true })
  }

  const members = Object.entries(DEMO_MEMBERS)
  const { token: joinToken } = await hub.post('/v1/tokens', { uses: members.length, labels: SIMULATED }, tokenReply)
  // The advertised address may not be reachable from this machine.
  const connectLocally: ConnectHub = (address, until) => connectHttps({ ...address, url }, until)
  for (const [name, labels] of members) {
    const ports = {
      api: memoryCluster({ clock, random }).api,
      connectHub: connectLocally,
      clock,
      random,
      logger: silentLogger,
    }
    runAgent({ joinToken, name, labels, heartbeatSeconds: HEARTBEAT_SECONDS }, ports, signal).catch((error) =>
      logger.error({ member: name, error: messageOf(error) }, 'a simulated member could not join'),
    )
  }

  const deadline = clock.now() + TIMEOUT_SECONDS * SECOND
  const healthy = async (): Promise<number> =>
    (await simulatedMembers(hub)).filter(({ health }) => health.status === 'True').length
  while (!signal.aborted && (await healthy()) < members.length) {
    if (clock.now() > deadline) throw new Error('the simulated members did not all join')
    await clock.sleep(100, signal)
  }
}

/** Joins members that run the real agent over clusters in memory, places an example, and prints the result. */
export async function startDemo(options: Options, deps: Deps, signal: AbortSignal): Promise<void> {
  const { clock } = deps
  const hub = connectHub(options)
  const say = (text: string): void => progress(options, text)

  say(
    `Joining ${Object.keys(DEMO_MEMBERS).length} simulated members: the real agent, over clusters that exist only in memory.`,
  )
  await joinMembers(hub, options, deps, signal)
  if (signal.aborted) return
  say(`Placing the namespace ${DEMO_NAME} on those labelled env=prod.\n`)
  const ids = (await applyObjects(hub, DEMO_OBJECTS)).placements.filter((id) => id.endsWith(`/${DEMO_NAME}`))
  const { failure } = await waitForPlacements(hub, ids, {
    goal: 'ready',
    timeoutSeconds: TIMEOUT_SECONDS,
    clock,
    say: () => undefined,
  })
  if (failure) throw new Error(failure)
  say(`${describeStatus(await readStatus(hub), clock.now())}\n\n${nextSteps(options.kubeconfig)}`)
}
