import { describe, expect, test } from 'vitest'
import * as z from 'zod'
import { builtinSchema, withObjectMeta } from '../../../shared/kube/schema/builtin.ts'
import { conform } from '../../../shared/kube/schema/conform.ts'
import { BUILTIN_OBJECTS, CONFORM_CASES, frozen, WIDGET_SCHEMA } from '../../support/kube-cases.ts'

const check = (object, schema, applyDefaults = true) => conform(frozen(object), schema, { applyDefaults })
const fieldsOf = ({ causes }) => causes.map(({ field }) => field)

describe('a custom kind', () => {
  test.each(CONFORM_CASES)('$name', ({ spec, stored = spec, unknown = [], refused }) => {
    const result = check({ spec }, withObjectMeta(WIDGET_SCHEMA))
    expect(fieldsOf(result)).toEqual(refused ? [refused] : [])
    expect(result.unknownFields).toEqual(unknown)
    if (!refused) expect(result.object).toEqual({ spec: stored })
  })

  test('gets defaults only when asked', () => {
    expect(check({ spec: { tuning: {} } }, WIDGET_SCHEMA, false).object).toEqual({ spec: { tuning: {} } })
  })

  test('with no schema keeps everything but unknown metadata', () => {
    const result = check(JSON.parse('{"metadata":{"nmae":1},"__proto__":{"a":null}}'), withObjectMeta(undefined))
    expect(JSON.stringify(result.object)).toBe('{"metadata":{},"__proto__":{"a":null}}')
    expect(result.unknownFields).toEqual(['metadata.nmae'])
  })

  test('may restrict its name', () => {
    const schema = withObjectMeta({
      properties: { metadata: { properties: { name: { type: 'string', maxLength: 2 } } } },
    })
    expect(fieldsOf(check({ metadata: { name: 'long', labels: { a: 'b' } } }, schema))).toEqual(['metadata.name'])
  })

  test('is refused when its patterns would take too long', () => {
    const { causes } = check('a'.repeat(1_000_000), { type: 'string', pattern: '[ab]{1000}c' })
    expect(causes[0].message).toBe(
      'is too long to check against its pattern: the limit for one object is 50000000 steps',
    )
  })

  test('lists only the start of a long enum', () => {
    const items = { type: 'integer', enum: Array.from({ length: 50_000 }, (_, at) => at) }
    const { causes } = check(Array(50_000).fill(-1), { type: 'array', items })
    expect(causes[0].message).toMatch(/supported values: 0, 1, .*, 29, \.\.\.$/)
  })

  test('has at most 100 findings', () => {
    expect(check(Array(500).fill(1), { type: 'array', items: { type: 'string' } }).causes).toHaveLength(100)
  })
})

describe('a built-in kind', () => {
  test.each(BUILTIN_OBJECTS)('$kind stays as written', (object) => {
    expect(check(object, builtinSchema(object.apiVersion, object.kind))).toEqual({
      object,
      unknownFields: [],
      causes: [],
    })
  })

  const pod = (container) => check({ spec: { containers: [{ name: 'a', ...container }] } }, builtinSchema('v1', 'Pod'))

  test('names unknown fields, inherited names too', () => {
    expect(pod({ imgae: 'a', constructor: 1 }).unknownFields).toEqual([
      'spec.containers[0].imgae',
      'spec.containers[0].constructor',
    ])
  })

  test.each([
    [{ resources: { limits: { memory: '1GB' } } }, 'resources.limits.memory'],
    [{ env: [{ name: 'A', value: 1 }] }, 'env[0].value'],
    [{ ports: [{ containerPort: 2 ** 31 }] }, 'ports[0].containerPort'],
    [{ ports: [{ name: 'http' }] }, 'ports[0].containerPort'],
    [{ livenessProbe: { httpGet: { port: true } } }, 'livenessProbe.httpGet.port'],
  ])('refuses %j', (container, field) => {
    expect(fieldsOf(pod(container))).toEqual([`spec.containers[0].${field}`])
  })

  test('keeps quantities as written and repeated variables, and drops nulls', () => {
    const kept = { resources: { limits: { cpu: 0.5, memory: '1024Mi' } }, env: [{ name: 'A' }, { name: 'A' }] }
    expect(pod({ ...kept, args: null })).toEqual({
      object: { spec: { containers: [{ name: 'a', ...kept }] } },
      unknownFields: [],
      causes: [],
    })
  })

  test('names bad base64 without quoting it', () => {
    expect(check({ data: { key: 'hunter2' } }, builtinSchema('v1', 'Secret')).causes).toEqual([
      { field: 'data.key', message: 'must be base64', reason: 'FieldValueInvalid' },
    ])
  })
})

describe("zod's output", () => {
  const tree = z.strictObject({
    get children() {
      return z.array(tree).optional()
    },
  })
  const shape = z.strictObject({
    count: z.int().positive().default(1),
    note: z.string().nullable().optional(),
    source: z.discriminatedUnion('type', [
      z.object({ type: z.literal('git'), url: z.string() }),
      z.object({ type: z.literal('none') }),
    ]),
    free: z.record(z.string(), z.unknown()).optional(),
    tree: tree.optional(),
  })

  describe.each(['draft-2020-12', 'draft-7', 'openapi-3.0'])('for %s', (target) => {
    const schema = withObjectMeta(z.toJSONSchema(shape, { io: 'input', target }))

    test('accepts, prunes and defaults', () => {
      const kept = { note: null, free: { a: { b: 1 }, c: null } }
      expect(check({ ...kept, source: { type: 'none', url: 'a' }, tree: { children: [{ x: 1 }] } }, schema)).toEqual({
        object: { ...kept, count: 1, source: { type: 'none' }, tree: { children: [{}] } },
        unknownFields: ['source.url', 'tree.children[0].x'],
        causes: [],
      })
    })

    test('refuses', () => {
      expect(fieldsOf(check({ count: 0, source: { type: 'git' } }, schema))).toEqual(['count', 'source'])
    })
  })
})
