// The agent tests' world, with members that run CloneSets.
import { expect } from 'vitest'
import type { MemberRequest } from '../../../shared/applier/member-api.ts'
import { SECOND } from '../../../shared/runtime/clock.ts'
import type { Json } from '../../support/api-client.ts'
import { aFederatedCloneSet, CLONE_SETS, cloneSetController, FEDERATED, PODS, readyIn } from '../../support/kruise.ts'
import { aNamespace } from '../../support/objects.ts'
import { startPushWorld } from '../push/world.ts'

const DEFINITIONS = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions'
const DEFINITION = {
  metadata: { name: 'clonesets.apps.kruise.io' },
  spec: {
    group: 'apps.kruise.io',
    scope: 'Namespaced',
    names: { kind: 'CloneSet', plural: 'clonesets' },
    versions: [{ name: 'v1alpha1', served: true }],
  },
}

type Joining = { crd?: boolean; push?: boolean; labels?: Record<string, string> }

export async function startKruiseWorld() {
  const world = await startPushWorld()
  const members = new Map<string, Awaited<ReturnType<typeof join>>>()
  let leastReady = Infinity

  async function join(name: string, { crd = true, push = false, labels = {} }: Joining = {}) {
    const member = world.member(name)
    const send = (method: MemberRequest['method'], path: string, body?: unknown) =>
      member.cluster.api({ method, path, body })
    const cloneSet = (): Json => member.cluster.objects().find(({ kind }) => kind === 'CloneSet')
    const site = {
      get: async () => cloneSet(),
      writeStatus: (path, object) => send('PUT', path, object),
      createPod: (pod) => send('POST', PODS, pod),
      deletePod: (pod) => send('DELETE', `${PODS}/${pod}`),
      now: world.clock.now,
    }
    // The simulated cluster would call a CloneSet ready at once.
    member.memberFault = (request, pass) =>
      request.method === 'PATCH' && request.path.startsWith(CLONE_SETS)
        ? pass({ ...request, body: { ...(request.body as object), status: cloneSet()?.status ?? {} } })
        : pass(request)
    const self = Object.assign(member, {
      cloneSet,
      controller: cloneSetController(site, { startMs: 3 * SECOND }),
      installKruise: () => send('POST', DEFINITIONS, DEFINITION),
      removeKruise: () => send('DELETE', `${DEFINITIONS}/${DEFINITION.metadata.name}`),
    })
    if (crd) await self.installKruise()
    await (push ? member.join({ labels }) : member.start(undefined, { labels }))
    await world.until(async () => {
      const { status } = await world.admin('GET', `/apis/hubless.dev/v1alpha1/members/${name}`)
      expect(status.kinds).toHaveLength(Number(crd))
    })
    members.set(name, self)
    return self
  }

  async function step() {
    for (const { controller } of members.values()) await controller.step()
    const ready = [...members.values()].reduce((sum, { cloneSet }) => sum + readyIn(cloneSet()), 0)
    leastReady = Math.min(leastReady, ready)
  }

  const until = (check: () => unknown) => world.until(() => step().then(check))
  const status = async (): Promise<Json> => (await world.admin('GET', `${FEDERATED}/web`)).status
  const shares = () =>
    Object.fromEntries(
      [...members].flatMap(([name, { cloneSet }]) => (cloneSet() ? [[name, cloneSet().spec.replicas]] : [])),
    )

  return {
    ...world,
    join,
    until,
    status,
    shares,
    place: (spec?: object, metadata?: object) => world.apply([aNamespace('shop'), aFederatedCloneSet(spec, metadata)]),
    edit: (patch: object) => world.admin('PATCH', `${FEDERATED}/web`, patch),
    async pass(ms: number) {
      for (let passed = 0; passed < ms; passed += SECOND) await step().then(() => world.pass(SECOND))
    },
    /** Waits until the members hold exactly these, and the hub knows that `ready` of them are. */
    untilShares: (wanted: Record<string, number>, ready = 10) =>
      until(async () => {
        expect(shares()).toEqual(wanted)
        expect(await status()).toMatchObject({ readyReplicas: ready })
      }),
    /** The function returned gives the lowest total of ready replicas since. */
    watchReady() {
      leastReady = Infinity
      return () => leastReady
    },
  }
}
