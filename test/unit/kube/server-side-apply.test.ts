import { expect, test } from 'vitest'
import { recordUpdate, serverSideApply } from '../../../shared/kube/patch/server-side-apply.ts'
import { builtinSchema } from '../../../shared/kube/schema/builtin.ts'
import { frozen, refusal } from '../../support/kube-cases.ts'

const schema = builtinSchema('v1', 'Service')
const service = (spec, metadata = {}) => ({
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { name: 'web', ...metadata },
  spec,
})
const apply = (live, manager, applied, options = {}) =>
  frozen(serverSideApply({ live, applied: frozen(applied), schema, manager, force: false, now: 0, ...options }))
const update = (live, manager, fields, options = {}) =>
  frozen(recordUpdate({ live, next: frozen({ ...live, ...fields }), schema, manager, now: 0, ...options }))
const owners = ({ metadata }) => metadata.managedFields?.map(({ manager }) => manager)

const full = service({ type: 'NodePort', ports: [{ port: 53 }, { port: 53, protocol: 'UDP' }] }, { labels: { a: '1' } })
const first = apply(undefined, 'a', full)

test('records FieldsV1, with defaults in keys but not in the object', () => {
  const ports = {
    'k:{"port":53,"protocol":"TCP"}': { '.': {}, 'f:port': {} },
    'k:{"port":53,"protocol":"UDP"}': { '.': {}, 'f:port': {}, 'f:protocol': {} },
  }
  const fieldsV1 = { 'f:metadata': { 'f:labels': { 'f:a': {} } }, 'f:spec': { 'f:type': {}, 'f:ports': ports } }
  const entry = {
    manager: 'a',
    operation: 'Apply',
    apiVersion: 'v1',
    time: '1970-01-01T00:00:00Z',
    fieldsType: 'FieldsV1',
    fieldsV1,
  }
  expect(first).toEqual({ ...full, metadata: { ...full.metadata, managedFields: [entry] } })
})

test('removes omitted fields unless they are shared', () => {
  const shared = apply(first, 'b', service({ type: 'NodePort' }))
  const result = apply(shared, 'a', service({ ports: [{ port: 53 }] }))
  expect(result.spec).toEqual({ type: 'NodePort', ports: [{ port: 53 }] })
  expect(result.metadata.labels).toBeUndefined()
})

test('a map that the removal empties goes too, unless it is applied empty', () => {
  const created = update(undefined, 'create', service({ sessionAffinityConfig: { clientIP: { timeoutSeconds: 1 } } }))
  const live = apply(created, 'a', service({ sessionAffinityConfig: { clientIP: { timeoutSeconds: 2 } } }), {
    force: true,
  })
  expect(apply(live, 'a', service({ type: 'NodePort' })).spec).toEqual({ type: 'NodePort' })
  expect(apply(live, 'a', service({ sessionAffinityConfig: {} })).spec).toEqual({ sessionAffinityConfig: {} })
})

test('conflicts until forced, and the loser then cannot remove the field', () => {
  const rival = service({ type: 'ClusterIP' })
  expect(refusal(() => apply(first, 'b', rival))).toBe(
    '409 Apply failed with 1 conflict: conflict with "a": .spec.type',
  )
  expect(apply(apply(first, 'b', rival, { force: true }), 'a', service({})).spec).toEqual({ type: 'ClusterIP' })
})

test('an update takes the fields that it changes', () => {
  const edited = update(first, 'edit', { spec: { ...first.spec, type: 'ClusterIP' } }, { subresource: 'scale' })
  expect(refusal(() => apply(edited, 'a', full))).toContain(
    'conflict with "edit" with subresource "scale" using v1: .spec.type',
  )
})

test('an atomic map is owned whole', () => {
  const live = apply(undefined, 'a', service({ selector: { a: '1' } }))
  expect(refusal(() => apply(live, 'b', service({ selector: { b: '1' } })))).toMatch(/: \.spec\.selector$/)
})

test('a write that changes nothing keeps the times', () => {
  const live = update(first, 'edit', { spec: { ...first.spec, clusterIP: 'None' } })
  expect(JSON.stringify(apply(live, 'a', full, { now: 9000 }))).toBe(JSON.stringify(live))
  expect(JSON.stringify(update(live, 'edit', structuredClone(live), { now: 9000 }))).toBe(JSON.stringify(live))
  expect(update(live, 'edit', { metadata: full.metadata }, { now: 9000 })).toEqual(live)
})

test('a null for a field that is absent changes nothing', () => {
  const applied = service({ type: 'NodePort', selector: null }, { creationTimestamp: null })
  const live = apply(undefined, 'a', applied)
  expect(live.spec).toEqual({ type: 'NodePort' })
  expect(apply(live, 'a', applied, { now: 9000 })).toEqual(live)
})

test('an apply to status touches nothing else', () => {
  const status = { conditions: [{ type: 'Ready' }] }
  const result = apply(first, 'a', { ...service({ type: 'ClusterIP' }), status }, { subresource: 'status' })
  expect(result).toMatchObject({ ...full, status })
  expect(result.metadata.managedFields.map(({ subresource }) => subresource)).toEqual([undefined, 'status'])
})

test('after a reset, the first apply meets an owner of everything', () => {
  const reset = update(first, 'edit', { metadata: { ...first.metadata, managedFields: [{}] } })
  expect(owners(update(reset, 'edit', { spec: {} }))).toBeUndefined()
  expect(refusal(() => apply(reset, 'b', service({ type: 'ClusterIP' })))).toContain('"before-first-apply"')
})

test.each([[{ x: {} }], [{ 'k:{': {} }], [{ 'f:a': 1 }]])('a rewrite to the unreadable %j is ignored', (fieldsV1) => {
  const managedFields = [{ ...first.metadata.managedFields[0], fieldsV1 }]
  expect(update(first, 'edit', { metadata: { ...first.metadata, managedFields } })).toEqual(first)
})

test('kubectl takes over from client-side apply and keeps its annotation true', () => {
  const key = 'kubectl.kubernetes.io/last-applied-configuration'
  const live = update(
    undefined,
    'kubectl-client-side-apply',
    service(full.spec, { annotations: { [key]: JSON.stringify(full) } }),
  )
  const next = service({ type: 'ClusterIP' })
  expect(refusal(() => apply(live, 'helm', next))).toMatch(/^409/)
  expect(JSON.parse(apply(live, 'kubectl', next).metadata.annotations[key])).toEqual(next)
})

test("leaves another group's entries alone", () => {
  const result = apply(first, 'a', { ...service({ type: 'ClusterIP' }), apiVersion: 'example.com/v1' })
  expect(result.spec).toEqual({ ...full.spec, type: 'ClusterIP' })
  expect(result.metadata.managedFields).toContainEqual(first.metadata.managedFields[0])
})

test('keeps ten update entries', () => {
  let live = first
  for (let at = 0; at < 15; at++) {
    const metadata = { ...live.metadata, labels: { ...live.metadata.labels, [at]: 'x' } }
    live = update(live, `m${at}`, { metadata }, { now: at * 1000 })
  }
  expect(owners(live)).toEqual(['a', 'ancient-changes', 'm6', 'm7', 'm8', 'm9', 'm10', 'm11', 'm12', 'm13', 'm14'])
  expect(Object.keys(live.metadata.managedFields[1].fieldsV1['f:metadata']['f:labels'])).toHaveLength(6)
})

test('an update may repeat a key, an apply may not', () => {
  const spec = { ports: [{ port: 80 }, { port: 80, protocol: 'TCP' }] }
  const live = update(undefined, 'edit', service(spec))
  expect(apply(live, 'a', service({ type: 'NodePort' })).spec.ports).toEqual(spec.ports)
  expect(apply(live, 'a', service({ ports: [{ port: 80 }] }), { force: true }).spec.ports).toEqual([{ port: 80 }])
  expect(refusal(() => apply(live, 'a', service(spec)))).toBe(
    '400 .spec.ports[port=80,protocol="TCP"] is in the applied list twice',
  )
})

test('refuses applied managedFields', () =>
  expect(refusal(() => apply(first, 'a', first))).toMatch(/^400 metadata.managedFields/))
