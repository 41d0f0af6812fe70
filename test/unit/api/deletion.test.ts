import { expect, test, vi } from 'vitest'
import { finishDeletions, MAX_DELETIONS_PER_COMMIT } from '../../../shared/objects/delete.ts'
import { removeFinalizer, saveObject } from '../../../shared/objects/save.ts'
import { aConfigMap, anApi, aWidget, CONFIG_MAPS, CRDS, LAMPS, NAMESPACES, WIDGETS, widgetCrd } from './fixture.ts'

const SHOP = `${NAMESPACES}/shop`
const held = { finalizers: ['a.test/hold'] }
const release = { metadata: { finalizers: null } }

test('finalizers hold an object, and none can be added meanwhile', async () => {
  const api = anApi()
  await api.post(CONFIG_MAPS, aConfigMap('a', held))
  const { body } = await api.delete(`${CONFIG_MAPS}/a`)
  expect(body.metadata.deletionTimestamp).toBe('2030-01-01T00:00:00Z')
  await api.clock.advance(5000)
  expect((await api.delete(`${CONFIG_MAPS}/a`)).body).toEqual(body)
  const patch = (metadata: object) => api.patch('merge', `${CONFIG_MAPS}/a`, { metadata })
  expect((await patch({ finalizers: ['a.test/hold', 'b.test/more'] })).code).toBe(422)
  expect((await patch({ deletionTimestamp: null })).body).toEqual(body)
  await patch({ finalizers: null })
  expect((await api.get(`${CONFIG_MAPS}/a`)).code).toBe(404)
})

test('a controller saves only changes, and its last finalizer removes the object', async () => {
  const api = anApi()
  await api.post(LAMPS, { metadata: { name: 'l' }, spec: { watts: 1 } })
  const lamp = () => api.stored('lamps.own.test', 'l', '')
  const save = (fields: object) =>
    api.edit(({ draft }) => saveObject(draft, 'lamps.own.test', { ...lamp(), ...fields }))
  const before = lamp()
  expect(save({ status: undefined })).toBe(before)
  expect(save({ status: { note: 'x' } }).metadata.generation).toBe(1)
  expect(save({ spec: { watts: 2 } }).metadata.generation).toBe(2)
  expect((await api.delete(`${LAMPS}/l`)).body.metadata.generation).toBe(3)
  api.edit(({ draft }) => removeFinalizer(draft, 'lamps.own.test', lamp(), 'own.test/unplug'))
  expect(lamp()).toBeUndefined()
})

test('deleting a collection honours the selector and the namespace', async () => {
  const api = anApi()
  await api.post(CONFIG_MAPS, aConfigMap('a', { labels: { old: 'yes' } }))
  await api.post(CONFIG_MAPS, aConfigMap('b'))
  await api.post(`${NAMESPACES}/kube-system/configmaps`, aConfigMap('c', { labels: { old: 'yes' } }))
  await api.delete(`${CONFIG_MAPS}?labelSelector=old`)
  expect(
    api.table
      .list('configmaps')
      .map(({ metadata }) => metadata.name)
      .sort(),
  ).toEqual(['b', 'c'])
})

test('a namespace is emptied, says what holds it, takes nothing new, and then goes', async () => {
  const api = anApi()
  await api.post(NAMESPACES, { metadata: { name: 'shop' } })
  await api.post(CONFIG_MAPS, aConfigMap('outside'))
  await api.post(`${SHOP}/configmaps`, aConfigMap('free'))
  await api.post(`${SHOP}/configmaps`, aConfigMap('held', held))
  expect((await api.delete(SHOP)).body.status.phase).toBe('Terminating')
  api.settle()

  expect((await api.get(SHOP)).status.conditions).toMatchObject([
    { type: 'NamespaceContentRemaining', message: 'objects remain: configmaps (1)' },
    { type: 'NamespaceFinalizersRemaining', message: 'their finalizers: a.test/hold (1)' },
  ])
  const { position } = api.table
  expect((await api.post(`${SHOP}/configmaps`, aConfigMap('late'))).code).toBe(403)
  await api.patch('merge', SHOP, { spec: { finalizers: null } })
  api.settle()
  expect(api.table.position).toBe(position)

  await api.patch('merge', `${SHOP}/configmaps/held`, release)
  api.settle()
  expect((await api.get(SHOP)).code).toBe(404)
  expect(api.table.list('configmaps')).toMatchObject([{ metadata: { name: 'outside' } }])
})

test("a namespace's own finalizers come off through /finalize", async () => {
  const api = anApi()
  await api.post(NAMESPACES, { metadata: { name: 'shop' }, spec: { finalizers: ['a.test/hold'] } })
  await api.delete(SHOP)
  api.settle()
  const namespace = await api.get(SHOP)
  expect(namespace.spec.finalizers).toEqual(['a.test/hold'])
  await api.put(`${SHOP}/finalize`, { ...namespace, spec: {} })
  expect((await api.get(SHOP)).code).toBe(404)
  expect((await api.delete(`${NAMESPACES}/default`)).code).toBe(403)
})

test('a CRD takes its objects with it, once their finalizers allow', async () => {
  const api = anApi()
  await api.post(CRDS, widgetCrd())
  await api.post(WIDGETS, aWidget({}, held))
  await api.delete(`${CRDS}/widgets.shop.test`)
  api.settle()
  expect((await api.post(WIDGETS, aWidget({}, { name: 'late' }))).code).toBe(403)
  expect((await api.patch('merge', `${WIDGETS}/w`, release)).code).toBe(200)
  api.settle()
  expect([(await api.get(WIDGETS)).code, (await api.get('/apis/shop.test')).code]).toEqual([404, 404])
})

test('a step is bounded, and an idle one looks into no namespace', async () => {
  const api = anApi()
  api.edit(({ draft }) => {
    for (let at = 0; at < 600; at++) {
      draft.put('namespaces', { apiVersion: 'v1', kind: 'Namespace', metadata: { name: `n${at}` } })
      draft.put('configmaps', aConfigMap(`c${at}`, { namespace: 'n0' }))
    }
  })
  const list = vi.spyOn(api.table, 'list')
  expect(api.edit(finishDeletions)).toBe(false)
  expect(list).toHaveBeenCalledTimes(2)

  await api.delete(`${NAMESPACES}/n0`)
  expect(api.edit(finishDeletions)).toBe(true)
  expect(api.table.list('configmaps')).toHaveLength(600 - MAX_DELETIONS_PER_COMMIT)
  api.settle()
  expect(api.stored('namespaces', 'n0', '')).toBeUndefined()
})
