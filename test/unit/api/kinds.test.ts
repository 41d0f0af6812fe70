import { describe, expect, test } from 'vitest'
import { applyManifests } from '../../../shared/objects/apply-manifests.ts'
import { AS_TABLE, aConfigMap, anApi, aWidget, CRDS, WIDGETS, widgetCrd } from './fixture.ts'

const W = `${WIDGETS}/w`
const OLD_W = W.replace('/v1/', '/v1beta1/')

async function withWidgets(spec = {}) {
  const api = anApi()
  expect((await api.post(CRDS, widgetCrd(spec))).code).toBe(201)
  return api
}

describe('a CRD', () => {
  test('is established, discovered and published at once', async () => {
    const api = await withWidgets()
    const { status } = await api.get(`${CRDS}/widgets.shop.test`)
    expect(status.conditions).toContainEqual(expect.objectContaining({ type: 'Established', status: 'True' }))
    expect((await api.get('/apis/shop.test')).preferredVersion.version).toBe('v1')
    expect((await api.get('/apis/shop.test/v1')).resources).toMatchObject([
      { name: 'widgets', singularName: 'widget', shortNames: ['wd'] },
      { name: 'widgets/scale', group: 'autoscaling', kind: 'Scale' },
      { name: 'widgets/status', kind: 'Widget' },
    ])
    const url = async () => (await api.get('/openapi/v3')).paths['apis/shop.test/v1'].serverRelativeURL
    const before = await url()
    expect((await api.get(before)).components.schemas).toHaveProperty(['test.shop.v1.Widget', 'properties', 'spec'])
    const path = '/spec/versions/1/schema/openAPIV3Schema/description'
    await api.patch('json', `${CRDS}/widgets.shop.test`, [{ op: 'add', path, value: 'new' }])
    expect(await url()).not.toBe(before)
  })

  test.each([
    ['spec.group', { group: 'own.test' }],
    ['spec.names.plural', { group: 'networking.k8s.io', names: { plural: 'ingresses', kind: 'Other' } }],
    ['spec.names.kind', { names: { plural: 'gadgets', kind: 'Widget' } }],
    ['metadata.name', { names: { plural: 'gadgets', kind: 'Gadget' } }],
    ['spec.versions', { versions: [] }],
    ['spec.versions[0].schema', { versions: [{ name: 'v1', served: true, storage: true }] }],
    ['spec.scope', { scope: 'Everywhere' }],
  ])('is refused for its %s', async (field, spec) => {
    const api = await withWidgets()
    const { body } = await api.post(CRDS, { ...widgetCrd(spec), metadata: { name: 'other.shop.test' } })
    expect(body).toMatchObject({ code: 422, details: { causes: [{ field }] } })
  })

  test('gives its objects a schema, defaults that are never stored, scale, columns and field selectors', async () => {
    const api = await withWidgets()
    expect((await api.post(WIDGETS, aWidget({ size: 'big' }))).body.details.causes[0].field).toBe('spec.size')
    const { body } = await api.post(WIDGETS, aWidget({ colour: 'red' }))
    expect((await api.put(W, { ...body, spec: { ...body.spec, colour: 'blue' } })).body.spec).toEqual({
      size: 2,
      colour: 'blue',
    })
    expect(api.stored('widgets.shop.test', 'w').spec).toEqual({ colour: 'blue' })
    expect((await api.put(W, aWidget())).body.message).toContain('metadata.resourceVersion')

    await api.patch('merge', `${W}/status`, { status: { size: 1, conditions: [{ type: 'Ready', status: 'True' }] } })
    expect((await api.patch('merge', `${W}/scale`, { spec: { replicas: 4 } })).body).toMatchObject({
      spec: { replicas: 4 },
      status: { replicas: 1 },
    })
    expect((await api.get(`${WIDGETS}?fieldSelector=spec.colour=blue`, AS_TABLE)).rows[0].cells).toEqual([
      'w',
      4,
      'True',
    ])
  })

  test('keeps an object in the version written, whichever version labels it', async () => {
    const api = await withWidgets()
    const apply = (path: string, apiVersion: string) =>
      api.patch('apply', `${path}?fieldManager=m`, { ...aWidget(), apiVersion })
    await apply(OLD_W, 'shop.test/v1beta1')
    expect((await api.patch('merge', W, { metadata: { labels: { a: 'b' } } })).body.apiVersion).toBe('shop.test/v1')
    expect(api.stored('widgets.shop.test', 'w').apiVersion).toBe('shop.test/v1beta1')
    await apply(W, 'shop.test/v1')
    expect(api.stored('widgets.shop.test', 'w')).toMatchObject({
      apiVersion: 'shop.test/v1',
      metadata: { generation: 1 },
    })
  })

  test('whose versions differ loses no field to a label', async () => {
    const crd = widgetCrd()
    crd.spec.versions[0].schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } }
    const api = await withWidgets(crd.spec)
    await api.post(WIDGETS.replace('/v1/', '/v1beta1/'), { metadata: { name: 'w' }, spec: { shade: 'red' } })
    await api.patch('merge', W, { metadata: { labels: { a: 'b' } } })
    expect(await api.get(OLD_W)).toMatchObject({ metadata: { labels: { a: 'b' } }, spec: { shade: 'red' } })
  })

  test('with a conversion webhook refuses a patch to the spec through another version', async () => {
    const api = await withWidgets({ conversion: { strategy: 'Webhook' } })
    await api.post(WIDGETS, aWidget())
    expect((await api.patch('merge', OLD_W, { spec: { size: 3 } })).body.message).toContain('stored as shop.test/v1')
  })

  test('that became stricter does not block the removal of a finalizer', async () => {
    const api = await withWidgets()
    await api.post(WIDGETS, aWidget({ size: 9 }, { finalizers: ['a.test/hold'] }))
    const path = '/spec/versions/1/schema/openAPIV3Schema/properties/spec/properties/size/maximum'
    await api.patch('json', `${CRDS}/widgets.shop.test`, [{ op: 'add', path, value: 5 }])
    expect((await api.patch('merge', W, { spec: { size: 8 } })).code).toBe(422)
    expect((await api.patch('merge', W, { metadata: { finalizers: null } })).code).toBe(200)
  })
})

test('an autoscaler is one object in v1 and v2, and v1 loses nothing that it cannot say', async () => {
  const api = anApi()
  const at = (version: string) => `/apis/autoscaling/${version}/namespaces/default/horizontalpodautoscalers`
  const stored = () => api.stored('horizontalpodautoscalers.autoscaling', 'h')
  const metric = (name: string, averageUtilization: number) => ({
    type: 'Resource',
    resource: { name, target: { type: 'Utilization', averageUtilization } },
  })
  const spec = {
    scaleTargetRef: { kind: 'Deployment', name: 'web' },
    maxReplicas: 3,
    targetCPUUtilizationPercentage: 50,
  }
  await api.post(at('v1'), { metadata: { name: 'h' }, spec })
  expect((await api.patch('merge', `${at('v2')}/h`, { metadata: { labels: { a: 'b' } } })).body.spec.metrics).toEqual([
    metric('cpu', 50),
  ])
  expect(stored()).toMatchObject({ apiVersion: 'autoscaling/v1', spec })

  await api.patch('merge', `${at('v2')}/h`, { spec: { metrics: [metric('cpu', 50), metric('memory', 70)] } })
  expect((await api.get(`${at('v1')}/h`)).spec).toEqual(spec)
  await api.put(`${at('v1')}/h`, { spec: { ...spec, targetCPUUtilizationPercentage: 60 } })
  expect(stored().spec.metrics).toEqual([metric('cpu', 60), metric('memory', 70)])
})

describe('applyManifests', () => {
  const shop = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'shop' } }
  const set = (size: number) => [
    aWidget({ size }),
    aConfigMap('a'),
    aConfigMap('a', { namespace: 'shop' }),
    shop,
    widgetCrd(),
  ]

  test('takes a set in any order and says what changed', () => {
    const api = anApi()
    const apply = (size: number) =>
      api
        .edit((writer) => applyManifests(writer, set(size), { defaultNamespace: 'shop' }))
        .map(({ ref, outcome }) => `${ref.namespace ?? ''}/${ref.name} ${outcome}`)
    expect(apply(1)).toEqual(['shop/w created', 'shop/a created', '/shop created', '/widgets.shop.test created'])
    const catalog = api.catalogOf(api.table)
    expect(apply(2)).toEqual([
      'shop/w configured',
      'shop/a unchanged',
      '/shop unchanged',
      '/widgets.shop.test unchanged',
    ])
    expect(api.catalogOf(api.table)).toBe(catalog)
  })

  test.each([
    [[aWidget()], /^Widget w: no kind Widget/],
    [[aConfigMap('a'), aConfigMap('a', { labels: { a: 'b' } })], /^ConfigMap a: it is given twice/],
    [[aConfigMap('a', {}, { dta: {} })], /^ConfigMap a: .*unknown field "dta"/],
    [[shop, { kind: 'ConfigMap' }], /^manifest 2 is invalid: apiVersion/],
  ])('names the object that it refuses: %#', (manifests, message) => {
    expect(() => anApi().edit((writer) => applyManifests(writer, manifests))).toThrow(message)
  })
})
