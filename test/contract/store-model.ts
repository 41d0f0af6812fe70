import { randomUUID } from 'node:crypto'
import fc from 'fast-check'
import { expect } from 'vitest'
import { type Condition, type Item, queryPages, type Store } from '../../shared/state/store.ts'

// Few values, so that conditions often hold. The sort keys are in order.
const SORT_KEYS = ['a', 'a/1', 'a/2', 'b', 'é']
const sk = fc.constantFrom(...SORT_KEYS)
const number = fc.constantFrom(-1, 0, 2, 10)
const text = fc.constantFrom('10', '2', 'x')
const attributes = fc.record(
  { n: fc.option(number, { nil: undefined }), s: fc.option(text, { nil: undefined }) },
  { requiredKeys: [], noNullPrototype: true },
)
const comparison = fc.constantFrom('=', '<', '<=', '>')

const { condition } = fc.letrec<{ condition: Condition }>((tie) => ({
  condition: fc.oneof(
    { maxDepth: 2 },
    fc.tuple(fc.constantFrom('pk', 'n', 's', 'count'), fc.constantFrom('absent', 'present')),
    fc.tuple(fc.constantFrom('n', 'count'), comparison, number),
    fc.tuple(fc.constant('s'), comparison, text),
    fc.record({ all: fc.array(tie('condition'), { maxLength: 3 }) }),
    fc.record({ any: fc.array(tie('condition'), { maxLength: 3 }) }),
  ),
}))

const step = fc.record({
  verb: fc.constantFrom('put', 'update', 'update', 'delete'),
  sk,
  set: attributes,
  amount: fc.option(number, { nil: undefined, freq: 2 }),
  when: fc.option(condition, { nil: undefined, freq: 3 }),
  returns: fc.constantFrom('before', 'after'),
})

const query = fc.record({
  prefix: fc.constantFrom('', 'a', 'a/', 'c'),
  descending: fc.boolean(),
  limit: fc.integer({ min: 1, max: 4 }),
})

function isTrue(when: Condition, item: Partial<Item>): boolean {
  if ('all' in when) return !when.all.some((part) => !isTrue(part, item))
  if ('any' in when) return when.any.some((part) => isTrue(part, item))
  const [name, test, operand = 0] = when
  const value = item[name]
  if (value === undefined) return test === 'absent'
  const outcomes = { '=': value === operand, '<': value < operand, '<=': value <= operand, '>': value > operand }
  return { ...outcomes, absent: false, present: true }[test]
}

export function checkAgainstModel(store: Store, numRuns: number) {
  const property = fc.asyncProperty(fc.array(step, { minLength: 8, maxLength: 16 }), query, async (steps, query) => {
    const pk = randomUUID()
    const model = new Map<string, Item>()
    for (const { verb, sk, set, amount, when, returns } of steps) {
      const key = { pk, sk }
      const allowed = !when || isTrue(when, model.get(sk) ?? {})
      if (verb === 'put') {
        expect(await store.put({ ...key, ...set }, when)).toBe(allowed)
        if (allowed) model.set(sk, { ...key, ...set })
      } else if (verb === 'delete') {
        expect(await store.delete(key, when)).toBe(allowed)
        if (allowed) model.delete(sk)
      } else {
        const before: Item = model.get(sk) ?? key
        const add = amount === undefined ? undefined : { count: amount }
        const after = { ...before, ...set, ...(add && { count: Number(before.count ?? 0) + add.count }) }
        const expected = allowed ? { before, after }[returns] : undefined
        expect(await store.update(key, { set, add, when, returns })).toEqual(expected)
        if (allowed) model.set(sk, after)
      }
    }

    const found: Item[] = []
    for await (const page of queryPages(store, { pk, ...query })) {
      expect(page.length).toBeLessThanOrEqual(query.limit)
      found.push(...page)
    }
    const expected = SORT_KEYS.filter((sk) => sk.startsWith(query.prefix)).flatMap((sk) => model.get(sk) ?? [])
    expect(found).toEqual(query.descending ? expected.reverse() : expected)
  })
  return fc.assert(property, { seed: 1, numRuns })
}
