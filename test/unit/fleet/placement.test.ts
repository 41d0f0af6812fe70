import { describe, expect, test } from 'vitest'
import type { Json } from '../../support/api-client.ts'
import { eventually, startFleet } from '../../support/fleet.ts'
import {
  aConfigMap,
  aDeployment,
  aMemberCluster,
  aNamespace,
  aPlacement,
  conditionIn,
  MEMBER_CLUSTERS,
  onLabels,
  PLACEMENTS,
  selectingNamespace,
} from '../../support/objects.ts'

const aRole = (name: string, labels?: object) => ({
  apiVersion: 'rbac.authorization.k8s.io/v1',
  kind: 'ClusterRole',
  metadata: { name, labels },
})
const roles = { group: 'rbac.authorization.k8s.io', version: 'v1', kind: 'ClusterRole' }
const selected = ({ status }: Json) =>
  (status.selectedResources ?? []).map(({ kind, name }: Json) => `${kind} ${name}`).sort()
const terms = (...clusterSelectorTerms: object[]) => ({ affinity: { clusterAffinity: { clusterSelectorTerms } } })

describe('which members', () => {
  test('each policy chooses the members that Fleet documents', async () => {
    const fleet = await startFleet()
    await Promise.all([
      fleet.join('eu', { labels: { env: 'prod', region: 'eu' } }),
      fleet.join('us', { labels: { env: 'prod' } }),
      fleet.join('dev'),
    ])
    await fleet.apply(aRole('r'), aMemberCluster('never-joined', {}, { env: 'prod' }))
    const cases: [object | undefined, string[]][] = [
      [undefined, ['dev', 'eu', 'us']],
      [{ clusterNames: [], affinity: {} }, ['dev', 'eu', 'us']],
      [{ clusterNames: ['us', 'never-joined', 'unknown'] }, ['us']],
      [onLabels({ env: 'prod' }), ['eu', 'us']],
      [{ clusterNames: ['us', 'dev'], ...onLabels({ env: 'prod' }) }, ['us']],
      [terms({ labelSelector: {} }), ['dev', 'eu', 'us']],
      [
        terms(
          { labelSelector: { matchLabels: { region: 'eu' } } },
          { labelSelector: { matchExpressions: [{ key: 'env', operator: 'DoesNotExist' }] } },
        ),
        ['dev', 'eu'],
      ],
      [terms(), []],
      [{ affinity: { clusterAffinity: {} } }, []],
    ]
    await fleet.apply(...cases.map(([policy], at) => aPlacement(`p${at}`, policy, [roles])))
    for (const [at, [, expected]] of cases.entries()) {
      const { status } = await fleet.settled(`p${at}`, 'Scheduled', expected.length ? 'True' : 'False')
      expect((status.targetClusters ?? []).sort(), `case ${at}`).toEqual(expected)
    }
    expect(conditionIn(await fleet.placement('p2'), 'Scheduled').message).toContain(
      'not in the fleet: never-joined, unknown',
    )
    expect(conditionIn(await fleet.placement('p7'), 'Scheduled').reason).toBe('ScheduleFailed')
  })

  test('it follows a member that joins, is relabelled, leaves and joins again', async () => {
    const fleet = await startFleet()
    await fleet.apply(aNamespace('shop'), aConfigMap('shop', 'c'), aPlacement('shop', onLabels({ env: 'prod' })))
    const a = await fleet.join('a', { labels: { env: 'prod' } })
    const patch = (body: object) => fleet.must('PATCH', `${MEMBER_CLUSTERS}/a`, body)
    await eventually(() => expect(a.find('ConfigMap', 'c')).toBeDefined())

    await patch({ metadata: { labels: { env: 'dev' } } })
    await eventually(() => expect(a.find('Namespace', 'shop')).toBeUndefined())
    await patch({ metadata: { labels: { env: 'prod' } } })
    await fleet.settled('shop')
    const { uid } = a.find('ConfigMap', 'c').metadata

    await patch({ spec: { state: 'Leave' } })
    await eventually(async () =>
      expect(conditionIn(await fleet.memberCluster('a'), 'Joined')).toMatchObject({
        status: 'False',
        reason: 'MemberClusterLeft',
      }),
    )
    await fleet.apply(aConfigMap('shop', 'c', { a: '2' }))
    await fleet.settled('shop', 'Scheduled', 'False')
    expect(a.find('ConfigMap', 'c')).toMatchObject({ metadata: { uid }, data: { a: '1' } })

    await patch({ spec: { state: 'Join' } })
    await fleet.settled('shop')
    expect(a.find('ConfigMap', 'c')).toMatchObject({ metadata: { uid }, data: { a: '2' } })
  })
})

describe('which objects', () => {
  test('by name, by labels, or the whole kind, each object once', async () => {
    const fleet = await startFleet()
    await fleet.join('a')
    await fleet.apply(aRole('one', { team: 'x' }), aRole('two', { team: 'x' }), aRole('three'))
    const byLabel = { ...roles, labelSelector: { matchLabels: { team: 'x' } } }
    await fleet.apply(
      aPlacement('named', undefined, [
        { ...roles, name: 'three' },
        { ...roles, name: 'absent' },
      ]),
      aPlacement('labelled', undefined, [byLabel, { ...roles, name: 'one' }]),
      aPlacement('all', undefined, [roles, { group: '', version: 'v1', kind: 'Node' }]),
    )
    expect(selected(await fleet.settled('named'))).toEqual(['ClusterRole three'])
    expect(selected(await fleet.settled('labelled'))).toEqual(['ClusterRole one', 'ClusterRole two'])
    expect(selected(await fleet.settled('all'))).toHaveLength(3)

    await fleet.apply(aRole('two', { team: 'y' }))
    expect(selected(await fleet.settled('labelled'))).toEqual(['ClusterRole one'])
  })

  test("a Namespace brings what is in it, less each cluster's own objects and the hub's own fields", async () => {
    const fleet = await startFleet()
    const a = await fleet.join('a')
    const inShop = (apiVersion: string, kind: string, name: string, rest = {}) => ({
      apiVersion,
      kind,
      metadata: { name, namespace: 'shop' },
      ...rest,
    })
    const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': '{}', note: 'kept' }
    const ownerReferences = [{ apiVersion: 'v1', kind: 'Pod', name: 'x', uid: 'on-the-hub' }]
    await fleet.apply(aNamespace('shop'), aPlacement('shop'))
    await fleet.must('POST', '/api/v1/namespaces/shop/configmaps', {
      metadata: { name: 'c', annotations, ownerReferences },
    })
    await fleet.apply(
      aConfigMap('shop', 'kube-root-ca.crt'),
      inShop('v1', 'ServiceAccount', 'default'),
      inShop('v1', 'Service', 'web', { spec: { ports: [{ port: 80 }] } }),
      inShop('v1', 'Endpoints', 'web'),
      inShop('v1', 'Secret', 'release', { type: 'helm.sh/release.v1' }),
      inShop('coordination.k8s.io/v1', 'Lease', 'leader'),
    )
    expect(selected(await fleet.settled('shop'))).toEqual(['ConfigMap c', 'Namespace shop', 'Service web'])
    const { metadata } = a.find('ConfigMap', 'c')
    expect([
      metadata.ownerReferences,
      metadata.annotations.note,
      Object.keys(annotations)[0] in metadata.annotations,
    ]).toEqual([undefined, 'kept', false])
  })

  test.each([
    ['a reserved namespace by name', selectingNamespace('kube-system'), '"kube-system" is reserved'],
    ["the agent's namespace", selectingNamespace('hubless-system'), '"hubless-system" is reserved'],
    ['a reserved namespace among all', { group: '', version: 'v1', kind: 'Namespace' }, 'is reserved'],
    ['a namespaced kind', { group: '', version: 'v1', kind: 'ConfigMap' }, 'namespaced kind'],
    ['an unknown kind', { group: '', version: 'v1', kind: 'Namespcae' }, 'v1 Namespcae'],
  ])('an edit that selects %s fails the placement and removes nothing', async (_, selector, message) => {
    const fleet = await startFleet()
    const a = await fleet.join('a')
    await fleet.apply(aNamespace('shop'), aConfigMap('shop', 'c'), aPlacement('shop'))
    await fleet.settled('shop')
    await fleet.apply(aPlacement('shop', { clusterNames: ['other'] }, [selector]))
    const placement = await fleet.settled('shop', 'Scheduled', 'False')
    expect(conditionIn(placement, 'Scheduled')).toMatchObject({
      reason: 'ScheduleFailed',
      message: expect.stringContaining(message),
      observedGeneration: 2,
    })
    expect([conditionIn(placement, 'Applied').status, placement.status.targetClusters]).toEqual(['Unknown', ['a']])
    expect(a.find('ConfigMap', 'c')).toBeDefined()
  })
})

describe('status', () => {
  test('Applied does not wait for readiness, and the detail says what is not ready', async () => {
    const fleet = await startFleet()
    await fleet.join('a')
    await fleet.apply(
      aNamespace('shop'),
      aDeployment('shop', 'web', { image: 'broken', replicas: 2 }),
      aPlacement('shop'),
    )
    expect((await fleet.settled('shop')).status.clusterCounts).toMatchObject({ targets: 1, applied: 1, ready: 0 })
    const { items } = await fleet.must('GET', '/v1/placements/clusterresourceplacements.fleet.azure.com/shop')
    expect(items).toMatchObject([
      {
        member: 'a',
        progress: 'Applied',
        message: expect.stringContaining('Deployment shop/web'),
        observed: [{ name: 'web', value: { replicas: 2 } }],
      },
    ])
  })

  test("someone else's object fails on that member alone, and the rest arrives", async () => {
    const fleet = await startFleet()
    const [a] = await Promise.all([fleet.join('a'), fleet.join('b')])
    await a.api({
      method: 'POST',
      path: '/api/v1/namespaces/default/configmaps',
      body: aConfigMap('default', 'theirs', { own: 'x' }),
    })
    await fleet.apply(aConfigMap('default', 'theirs'), aConfigMap('default', 'ours'), aPlacement('default'))
    await eventually(async () =>
      expect((await fleet.placement('default')).status.clusterCounts).toMatchObject({ applied: 1, failed: 1 }),
    )
    const placement = await fleet.placement('default')
    expect(conditionIn(placement, 'Applied')).toMatchObject({ status: 'False', reason: 'ApplyFailed' })
    expect(placement.status.failedPlacements).toMatchObject([
      {
        clusterName: 'a',
        kind: 'ConfigMap',
        name: 'theirs',
        namespace: 'default',
        condition: { status: 'False', reason: 'appliedManifestFailed' },
      },
    ])
    expect([a.find('ConfigMap', 'theirs').data, a.find('ConfigMap', 'ours').data]).toEqual([{ own: 'x' }, { a: '1' }])
  })

  test('a report on older content does not count, and a deletion waits for the member', async () => {
    const fleet = await startFleet()
    const a = await fleet.join('a')
    await fleet.apply(aNamespace('shop'), aConfigMap('shop', 'c'), aPlacement('shop'))
    await fleet.settled('shop')
    await a.stop()
    await fleet.apply(aConfigMap('shop', 'c', { a: '2' }))
    expect(conditionIn(await fleet.settled('shop', 'Applied', 'Unknown'), 'Applied').reason).toBe('ApplyPending')

    await fleet.must('DELETE', `${PLACEMENTS}/shop`)
    await eventually(async () =>
      expect(conditionIn(await fleet.placement('shop'), 'Applied').message).toContain('waiting for removal from 1: a'),
    )
    a.start()
    await eventually(async () => expect((await fleet.call('GET', `${PLACEMENTS}/shop`)).status).toBe(404))
    expect(a.find('Namespace', 'shop')).toBeUndefined()

    await fleet.apply(aPlacement('shop'))
    await fleet.settled('shop')
    expect(a.find('ConfigMap', 'c').data).toEqual({ a: '2' })
  })
})

describe('bad input', () => {
  const many = (count: number, make: (at: number) => unknown) => Array.from({ length: count }, (_, at) => make(at))
  const badExpression = { labelSelector: { matchExpressions: [{ key: 'a', operator: 'In' }] } }

  test('is refused with its field, whatever validation the client asks for', async () => {
    const fleet = await startFleet()
    const cases: [object, string][] = [
      [aPlacement('p', { clusterName: ['a'] }), 'spec.policy.clusterName'],
      [{ ...aPlacement('p'), policy: { clusterNames: ['a'] } }, 'policy'],
      [
        aPlacement('p', terms({ labelSelector: { matchLabel: { a: 'b' } } })),
        'clusterSelectorTerms[0].labelSelector.matchLabel',
      ],
      [aPlacement('p', terms({})), 'clusterSelectorTerms[0].labelSelector'],
      [aPlacement('p', terms(badExpression)), 'matchExpressions[0].values'],
      [aPlacement('p', onLabels({ 'bad key': 'x' })), 'matchLabels.bad key'],
      [aPlacement('p', terms(...(many(11, () => ({ labelSelector: {} })) as object[]))), 'clusterSelectorTerms'],
      [aPlacement('p', { clusterNames: many(101, (at) => `c${at}`) }), 'spec.policy.clusterNames'],
      [aPlacement('p', undefined, []), 'spec.resourceSelectors'],
      [aPlacement('p', undefined, many(101, () => roles) as object[]), 'spec.resourceSelectors'],
      [aPlacement('p', undefined, [{ ...roles, name: '' }]), 'spec.resourceSelectors[0].name'],
      [aPlacement('p', undefined, [{ ...roles, name: null }]), 'spec.resourceSelectors[0].name'],
      [aPlacement('p', { affinity: { clusterAffinity: null } }), 'spec.policy.affinity.clusterAffinity'],
      [
        aPlacement('p', undefined, [{ ...roles, name: 'r', labelSelector: {} }]),
        'spec.resourceSelectors[0].labelSelector',
      ],
    ]
    for (const [object, field] of cases) {
      const { status, body } = await fleet.call('POST', `${PLACEMENTS}?fieldValidation=Ignore`, object)
      expect.soft([Math.floor(status / 100), body.message], field).toEqual([4, expect.stringContaining(field)])
    }
    expect((await fleet.must('GET', PLACEMENTS)).items).toEqual([])
  })

  test('one bad object keeps a whole apply out', async () => {
    const fleet = await startFleet()
    await expect(fleet.apply(aNamespace('shop'), aPlacement('shop', { cluster: 'a' }))).rejects.toThrow(
      'ClusterResourcePlacement shop',
    )
    expect((await fleet.call('GET', '/api/v1/namespaces/shop')).status).toBe(404)
  })
})
