import { afterAll, expect, test } from 'vitest'
import { withValueAt } from '../../../shared/kube/dotted-path.ts'
import { startTestHub } from '../../support/hub.ts'
import { aCloneSetSpec, aFederatedCloneSet, FEDERATED } from '../../support/kruise.ts'
import { aNamespace } from '../../support/objects.ts'

const hub = await startTestHub()
afterAll(hub.stop)
await hub.apply(aNamespace('shop'))

const SELECTOR = 'hubless.dev/cluster-selector'
const POD = 'cloneSetSpec.template.spec'

test.each([
  ['totalReplicas', undefined],
  ['totalReplicas', -1],
  ['totalReplicas', 1.5],
  ['totalReplicas', 2 ** 31],
  ['rebalanse', true],
  ['clusters.eu.minReplicas', -1],
  ['clusters.eu.maxReplicas', -1],
  ['clusters.eu.weight', -1],
  ['clusters.eu.weight', 2 ** 31],
  ['clusters.eu.wieght', 1],
  ['clusters.eu', { minReplicas: 3, maxReplicas: 2 }, '.minReplicas'],
  ['clusters.eu-*', { weight: 1 }],
  ['clusters.__proto__', { weight: 1 }],
  ['cloneSetSpec.replicas', -1],
  ['cloneSetSpec.selector', {}],
  ['cloneSetSpec.selector.matchExpressions', [{ key: 'a', operator: 'Near' }], '[0].operator'],
  ['cloneSetSpec.template', undefined],
  ['cloneSetSpec.template.metadata.labels', { app: 'db' }],
  ['cloneSetSpec.updateStrategy.typ', 'ReCreate'],
  ['cloneSetSpec.updateStrategy.maxSurge', 'many'],
  ['cloneSetSpec.volumeClaimTemplates', [{ spek: {} }], '[0].spek'],
  [`${POD}.containers`, []],
  [`${POD}.containers`, [{ name: 'web', imag: 'web:1' }], '[0].imag'],
  [`${POD}.restartPolicy`, 'Never'],
  [`${POD}.activeDeadlineSeconds`, 5],
])('spec.%s: %j is refused by name', async (field, value, below = '') => {
  const { status, body } = await hub.call('POST', FEDERATED, withValueAt(aFederatedCloneSet(), `spec.${field}`, value))
  expect(status).toBe(422)
  expect(body.details.causes.map((cause) => cause.field)).toContain(`spec.${field}${below}`)
})

test.each([
  [true, undefined],
  [true, ' '],
  [true, 'env in prod'],
  [false, 'env=='.repeat(2)],
])('intersectWithClusterSelector: %s is refused with the selector %j', async (flag, selector) => {
  const sent = aFederatedCloneSet({ intersectWithClusterSelector: flag }, { annotations: { [SELECTOR]: selector } })
  expect(await hub.call('POST', FEDERATED, sent)).toMatchObject({
    status: 422,
    body: { details: { causes: [{ field: `metadata.annotations[${SELECTOR}]` }] } },
  })
})

test('clusters has at most 10,000 entries', async () => {
  const create = (length: number) => {
    const clusters = Object.fromEntries(Array.from({ length }, (_, at) => [`m${at}`, { weight: 1 }]))
    return hub.call('POST', `${FEDERATED}?dryRun=All`, aFederatedCloneSet({ clusters }))
  }
  expect((await create(10_000)).status).toBe(201)
  expect((await create(10_001)).body.message).toContain('spec.clusters: must have at most 10000 entries')
})

test('a reserved namespace is refused', async () => {
  const sent = aFederatedCloneSet({}, { namespace: 'kube-system' })
  expect(await hub.call('POST', FEDERATED.replace('shop', 'kube-system'), sent)).toMatchObject({
    status: 422,
    body: { details: { causes: [{ field: 'metadata.namespace' }] } },
  })
})

test('an edit may drop neither the cluster selector in use nor the pod selector', async () => {
  const metadata = { name: 'edited', annotations: { [SELECTOR]: 'env=prod' } }
  await hub.apply(aFederatedCloneSet({ intersectWithClusterSelector: true }, metadata))
  const edit = async (patch) => (await hub.call('PATCH', `${FEDERATED}/edited`, patch)).body.message
  expect(await edit({ metadata: { annotations: null } })).toContain(SELECTOR)
  const selector = { matchExpressions: [{ key: 'app', operator: 'Exists' }] }
  expect(await edit({ spec: { cloneSetSpec: { selector } } })).toContain(
    'spec.cloneSetSpec.selector: field is immutable',
  )
})

test('an apply removes from the template what the last one had', async () => {
  const cloneSetSpec = withValueAt(aCloneSetSpec(), 'template.spec.nodeSelector', { disk: 'ssd' })
  await hub.apply(aFederatedCloneSet({ cloneSetSpec }, { name: 'applied' }))
  expect((await hub.must('GET', `${FEDERATED}/applied`)).spec.cloneSetSpec).toEqual(cloneSetSpec)
  await hub.apply(aFederatedCloneSet({}, { name: 'applied' }))
  expect((await hub.must('GET', `${FEDERATED}/applied`)).spec.cloneSetSpec).toEqual(aCloneSetSpec())
})
