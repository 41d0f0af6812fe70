import { expect, test } from 'vitest'
import { memoryCluster } from '../../../clients/cli/demo/memory-cluster.ts'
import { readServedKinds } from '../../../shared/applier/served-kinds.ts'
import { MINUTE, SECOND } from '../../../shared/runtime/clock.ts'
import { systemRandom as random } from '../../../shared/runtime/random.ts'
import { aDeployment, aNamespace, driveApplier } from '../../support/applier.ts'
import { anUnschedulablePod, PODS } from '../../support/kruise.ts'
import { steppedClock } from '../../support/stepped-clock.ts'

const WEB = '/apis/apps/v1/namespaces/shop/deployments/web'
const observe = [{ apiVersion: 'apps/v1', kind: 'Deployment', namespace: 'shop', name: 'web', part: 'replicas' }]

async function observed(skewMs = 0) {
  const clock = steppedClock()
  const { api } = memoryCluster({ clock, random })
  const driver = await driveApplier(api, { ...clock, now: () => clock.now() + skewMs })
  await driver.place('work', 1, [aNamespace('shop'), aDeployment('shop/web', 'web:1', { replicas: 5 })], { observe })
  return {
    ...driver,
    clock,
    counts: async () => (await driver.pass('work')).observed[0].replicas,
    addPod: (body) => api({ method: 'POST', path: PODS, body }),
    async setStatus(status) {
      const { body } = await api({ method: 'GET', path: WEB })
      await api({ method: 'PUT', path: WEB, body: { ...(body as object), status } })
    },
  }
}

test('a ready workload costs no list of pods and no retry', async () => {
  const { pass, sent } = await observed()
  expect(await pass('work')).toMatchObject({
    observed: [{ replicas: { replicas: 5, ready: 5, stuck: 0 } }],
    retryInMs: undefined,
  })
  expect(sent()).toEqual(['GET web'])
})

test.each([0, 10 * MINUTE, -10 * MINUTE])(
  'a pod is stuck after 60 s by the member, with %i ms of skew',
  async (skew) => {
    const { clock, counts, pass, addPod, setStatus } = await observed(skew)
    await setStatus({ observedGeneration: 1, readyReplicas: 2 })
    await addPod(anUnschedulablePod('old', clock.now() - 61 * SECOND))
    await addPod(anUnschedulablePod('young', clock.now() - 58 * SECOND))
    await addPod(anUnschedulablePod('of-another', clock.now() - 61 * SECOND, 'db'))
    await addPod({ ...anUnschedulablePod('pulling', 0), status: { phase: 'Pending', conditions: [] } })
    for (let passes = 0; passes < 10; passes++) expect(await counts()).toEqual({ replicas: 5, ready: 2, stuck: 1 })

    const { retryInMs } = await pass('work')
    expect(retryInMs).toBe(3 * SECOND)
    await clock.advance(retryInMs)
    expect(await counts()).toEqual({ replicas: 5, ready: 2, stuck: 2 })
  },
)

test('a status of an older generation never raises the ready count', async () => {
  const { counts, setStatus } = await observed()
  await setStatus({ observedGeneration: 1, readyReplicas: 2 })
  expect(await counts()).toMatchObject({ ready: 2 })
  await setStatus({ observedGeneration: 0, readyReplicas: 5 })
  expect(await counts()).toMatchObject({ ready: 2 })
  await setStatus({ observedGeneration: 1, readyReplicas: 9 })
  expect(await counts()).toMatchObject({ ready: 5 })
})

test('stuck pods are at most those missing, and outlast a refused list', async () => {
  const { counts, addPod, setStatus, intercept } = await observed()
  await setStatus({ observedGeneration: 1, readyReplicas: 4 })
  for (const name of ['a', 'b']) await addPod(anUnschedulablePod(name, 0))
  expect(await counts()).toEqual({ replicas: 5, ready: 4, stuck: 1 })
  intercept(({ path }) => (path.startsWith(PODS) ? { status: 403, body: {} } : undefined))
  expect(await counts()).toEqual({ replicas: 5, ready: 4, stuck: 1 })
})

test('only a sure answer says that a kind is not served', async () => {
  const { api } = memoryCluster({ clock: steppedClock(), random })
  const asked = ['apps/v1/Deployment', 'apps/v1/Widget', 'example.com/v1/Widget']
  expect(await readServedKinds(api, asked)).toEqual(['apps/v1/Deployment'])
  for (const broken of ['/apis', '/apis/apps/v1']) {
    for (const status of [200, 403, 404, 503]) {
      const faulty = async (request) => (request.path === broken ? { status, body: '<html>' } : api(request))
      await expect(readServedKinds(faulty, asked), `${status} at ${broken}`).rejects.toThrow()
    }
  }
})
