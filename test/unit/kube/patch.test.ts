import { describe, expect, test } from 'vitest'
import { applyJsonPatch } from '../../../shared/kube/patch/json-patch.ts'
import { applyMergePatch } from '../../../shared/kube/patch/merge-patch.ts'
import { applyStrategicPatch } from '../../../shared/kube/patch/strategic.ts'
import { builtinSchema } from '../../../shared/kube/schema/builtin.ts'
import { frozen, refusal } from '../../support/kube-cases.ts'

describe('JSON patch', () => {
  const object = frozen({ list: [1, 2], 'a/b': { '~': 1 } })
  const patched = (...operations) => applyJsonPatch(object, frozen(operations))

  test('performs each operation in turn', () => {
    expect(
      patched(
        { op: 'test', path: '/a~1b/~0', value: 1 },
        { op: 'add', path: '/map', value: {} },
        { op: 'copy', from: '/list', path: '/map/copy' },
        { op: 'add', path: '/list/-', value: 3 },
        { op: 'replace', path: '/list/0', value: 0 },
        { op: 'move', from: '/list/1', path: '/map/moved' },
        { op: 'remove', path: '/a~1b' },
      ),
    ).toEqual({ list: [0, 3], map: { copy: [1, 2], moved: 2 } })
  })

  test.each([
    [{ op: 'test', path: '/list/0', value: 2 }, /^422 .*the test of "\/list\/0" failed/],
    [{ op: 'add', path: '/list/3', value: 2 }, /^422 .*outside the list/],
    [{ op: 'add', path: '/__proto__/x', value: 2 }, /^422 .*does not exist/],
    [{ op: 'move', from: '/a~1b', path: '/a~1b/x' }, /^422 .*does not exist/],
    [{ op: 'swap', path: '/list' }, /^422 .*\[0\]\.op/],
    [{ op: 'replace', path: '', value: 1 }, /^400 .*must leave an object/],
  ])('refuses %j', (operation, message) => expect(refusal(() => patched(operation))).toMatch(message))

  test('refuses copies that double the object or nest it without end', () => {
    const doubling = Array.from({ length: 60 }, (_, at) => ({ op: 'copy', from: '', path: `/${at}` }))
    expect(refusal(() => patched(...doubling))).toMatch(/^413/)
    expect(refusal(() => patched(...Array(200).fill({ op: 'copy', from: '', path: '/x' })))).toMatch(
      /^400 .*deeper than 100/,
    )
  })
})

describe('merge patch', () => {
  test('merges maps, replaces lists and deletes on null', () => {
    const object = frozen({ a: { b: 1, c: 2 }, list: [1] })
    expect(applyMergePatch(object, { a: { b: null }, list: [2], d: { e: null } })).toEqual({
      a: { c: 2 },
      list: [2],
      d: {},
    })
  })

  test('must be an object', () => expect(refusal(() => applyMergePatch({}, []))).toMatch(/^400/))
})

test.each([applyMergePatch, applyStrategicPatch])('%o treats __proto__ as a key', (apply) => {
  const text = '{"__proto__":{"a":1},"constructor":{"b":1}}'
  expect(JSON.stringify(apply({}, JSON.parse(text), undefined))).toBe(text)
})

describe('strategic merge patch', () => {
  const [a, b, c, d] = [...'abcd'].map((name) => ({ name }))
  const spec = {
    containers: [a, { ...b, args: ['1'], image: 'b' }, c],
    volumes: [{ ...a, emptyDir: {} }],
    nodeSelector: { a: '1' },
  }
  const pod = frozen({ metadata: { finalizers: ['a', 'b'] }, spec })
  const patched = (patch) => applyStrategicPatch(pod, frozen(patch), builtinSchema('v1', 'Pod'))

  test.each([
    [{ containers: [{ ...b, args: ['2'] }] }, { containers: [a, { ...b, args: ['2'], image: 'b' }, c] }],
    [{ containers: [d, { ...b, $patch: 'delete' }] }, { containers: [d, a, c] }],
    [{ containers: [d, { $patch: 'replace' }] }, { containers: [d] }],
    [
      { '$setElementOrder/containers': [c, d, a], containers: [d, { ...b, $patch: 'delete' }] },
      { containers: [c, d, a] },
    ],
    [{ volumes: [{ ...a, secret: {}, $retainKeys: ['name', 'secret'] }] }, { volumes: [{ ...a, secret: {} }] }],
    [{ nodeSelector: { b: '2', $patch: 'replace' } }, { nodeSelector: { b: '2' } }],
    [
      { initContainers: [{ ...a, env: null, $retainKeys: ['name'] }], '$setElementOrder/initContainers': [a] },
      { initContainers: [a] },
    ],
  ])('%j', (patch, expected) => expect(patched({ spec: patch }).spec).toEqual({ ...spec, ...expected }))

  test('merges and deletes finalizers by value', () => {
    const metadata = { finalizers: ['c'], '$deleteFromPrimitiveList/finalizers': ['a'] }
    expect(patched({ metadata }).metadata).toEqual({ finalizers: ['c', 'b'] })
  })

  test("replaces a disruption budget's selector", () => {
    const [before, after] = [{ a: '1' }, { b: '2' }].map((matchLabels) => ({ spec: { selector: { matchLabels } } }))
    expect(applyStrategicPatch(before, after, builtinSchema('policy/v1', 'PodDisruptionBudget'))).toEqual(after)
  })

  test.each([
    [{ containers: [{ image: 'a' }] }, 'spec.containers: an item lacks the merge key "name"'],
    [{ tolerations: [{ key: 'a', $patch: 'delete' }] }, 'spec.tolerations: has no merge key'],
    [{ $patch: 'merge' }, 'spec: $patch must be replace or delete'],
    [{ $retainKeys: 'a' }, 'spec: $retainKeys must be a list'],
  ])('refuses %j', (patch, message) => expect(refusal(() => patched({ spec: patch }))).toContain(message))
})
