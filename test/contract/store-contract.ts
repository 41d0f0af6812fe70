import { randomUUID } from 'node:crypto'
import { expect, test } from 'vitest'
import {
  type Condition,
  exists,
  type Item,
  isNew,
  type Key,
  MAX_ITEM_BYTES,
  MAX_PAGE_BYTES,
  type Query,
  queryAll,
  queryPages,
  type Store,
} from '../../shared/state/store.ts'
import { checkAgainstModel } from './store-model.ts'

type Options = { modelRuns: number; racesAreAtomic?: boolean }

const range = (length: number) => Array.from({ length }, (_, index) => index)
const newKey = () => ({ pk: randomUUID(), sk: 'item' })

/** What every Store must do. Each test keeps to partitions and shards of its own. */
export function storeContract(store: Store, { modelRuns, racesAreAtomic = true }: Options) {
  async function partitionOf(sortKeys: string[], attributes = {}) {
    const pk = randomUUID()
    await Promise.all(sortKeys.map((sk) => store.put({ pk, sk, ...attributes })))
    return pk
  }
  const sortKeys = async (query: Query) => (await store.query(query)).items.map(({ sk }) => sk)

  test('gives back every kind of value, and leaves out undefined ones', async () => {
    const key = { pk: `${randomUUID()}\0é`, sk: '😀\0"' }
    const plain = { text: 'a\0"😀', blank: '', constructor: 'c', 'a.b #c': -1.5, large: Number.MAX_SAFE_INTEGER }
    await store.put({ ...key, ...plain, no: undefined, a: Buffer.of(9, 0, 255).subarray(1), b: Uint8Array.of(7) })

    expect(Object.entries((await store.get(key)) ?? {}).sort()).toStrictEqual(
      Object.entries({ ...key, ...plain, a: Uint8Array.of(0, 255), b: Uint8Array.of(7) }).sort(),
    )
    expect(await store.get({ ...key, sk: '😀' })).toBeUndefined()
  })

  test('keeps an empty binary value', async () => {
    const item = { ...newKey(), bytes: new Uint8Array() }
    await store.put(item)
    expect(await store.get(item)).toEqual(item)
  })

  test('getMany keeps the order of many, missing and repeated keys', async () => {
    const pk = await partitionOf(['0', '7', '120'])
    const keys = [...range(130), 7, 0].reverse().map((index) => ({ pk, sk: String(index) }))
    expect(await store.getMany(keys)).toEqual(keys.map((key) => (['0', '7', '120'].includes(key.sk) ? key : undefined)))
    expect(await store.getMany([])).toEqual([])
  })

  test('put replaces the whole item, and a failed condition changes nothing', async () => {
    const key = newKey()
    expect(await store.put({ ...key, a: 0 }, exists)).toBe(false)
    expect(await store.put({ ...key, a: 1 }, isNew)).toBe(true)
    expect(await store.put({ ...key, a: 2 }, isNew)).toBe(false)
    expect(await store.update(key, { set: { a: 3 }, when: isNew })).toBeUndefined()
    expect(await store.delete(key, isNew)).toBe(false)
    expect(await store.put({ ...key, b: 1 }, ['a', '=', 1])).toBe(true)
    expect(await store.get(key)).toEqual({ ...key, b: 1 })
  })

  test('delete succeeds on a missing item, unless its condition needs one', async () => {
    const key = newKey()
    await store.put(key)
    expect(await store.delete(key, exists)).toBe(true)
    expect(await store.get(key)).toBeUndefined()
    expect(await store.delete(key, exists)).toBe(false)
    expect(await store.delete(key)).toBe(true)
  })

  test.each<[Condition, boolean]>([
    [['n', '<', 10], true],
    [['n', '<', 9], false],
    [['n', '<=', 9], true],
    [['n', '>', 9], false],
    [['n', '=', '9'], false],
    [['s', '>', 'Z'], true],
    [['missing', '<', 1], false],
    [['missing', '>', ''], false],
    [['constructor', 'present'], false],
    [{ all: [] }, true],
    [{ any: [] }, false],
    [{ all: [{ any: [exists, isNew] }, isNew] }, false],
    [{ any: [{ all: [{ any: [exists] }] }, isNew] }, true],
  ])('the condition %j is %s', async (when, outcome) => {
    const item = { ...newKey(), n: 9, s: 'a' }
    await store.put(item)
    expect(await store.delete(item, when)).toBe(outcome)
  })

  test('a comparison with a missing item is false', async () => {
    expect(await store.put(newKey(), ['n', '<', 1])).toBe(false)
  })

  test('update creates, sets, removes and adds, and returns either state', async () => {
    const key = newKey()
    expect(await store.update(key, { set: { a: 'x', b: 'y' }, add: { n: 2 }, returns: 'before' })).toEqual(key)
    const after = { ...key, b: 'y', n: -3 }
    expect(await store.update(key, { set: { a: undefined }, add: { n: -5 } })).toStrictEqual(after)
    expect(await store.update(key, { add: { n: 1 }, returns: 'before' })).toEqual(after)
  })

  test('an update that changes nothing still creates the item', async () => {
    const key = newKey()
    expect(await store.update(key, {})).toEqual(key)
    expect(await store.get(key)).toEqual(key)
  })

  test('takes the widest update and the longest condition', async () => {
    const key = newKey()
    const set = Object.fromEntries(range(100).map((index) => [`attribute-${index}`, index]))
    const when = { all: range(100).map((index): Condition => [`other-${index}`, 'absent']) }
    expect(await store.update(key, { set, when })).toEqual({ ...key, ...set })
  })

  if (racesAreAtomic) {
    test('of racing writes, one creation wins and every addition counts', async () => {
      const key = newKey()
      const won = await Promise.all(range(16).map((writer) => store.put({ ...key, writer }, isNew)))
      await Promise.all(range(16).map(() => store.update(key, { add: { n: 1 } })))
      expect(won.filter(Boolean)).toHaveLength(1)
      expect(await store.get(key)).toEqual({ ...key, writer: won.indexOf(true), n: 16 })
    })
  }

  test.each<[string, (key: Key) => Promise<unknown>]>([
    ['an empty pk', (key) => store.get({ ...key, pk: '' })],
    ['an empty sk', (key) => store.put({ ...key, sk: '' })],
    ['a pk over 2048 bytes', (key) => store.delete({ ...key, pk: 'é'.repeat(1025) })],
    ['an sk over 1024 bytes', (key) => store.getMany([{ ...key, sk: 'é'.repeat(513) }])],
    ['half a surrogate pair in a key', (key) => store.put({ ...key, sk: '\ud800' })],
    ['an item over 400 KB', (key) => store.put({ ...key, text: 'é'.repeat(MAX_ITEM_BYTES / 2) })],
    [
      'an oversize item under a failing condition',
      (key) => store.put({ ...key, a: 'x'.repeat(MAX_ITEM_BYTES) }, isNew),
    ],
    ['growing past 400 KB', (key) => store.update(key, { set: { more: 'x'.repeat(MAX_ITEM_BYTES - 500) } })],
    ['NaN', (key) => store.put({ ...key, n: Number.NaN })],
    ['a due that is no number', (key) => store.update(key, { set: { due: 'soon' } })],
    ['adding to text', (key) => store.update(key, { add: { text: 1 } })],
    ['setting and adding to one attribute', (key) => store.update(key, { set: { n: 1 }, add: { n: 1 } })],
    ['changing the key', (key) => store.update(key, { set: { sk: 'other' } })],
    ['an attribute named __proto__', (key) => store.update(key, { set: { ['__proto__']: 1 } })],
    ['too long a condition', (key) => store.delete(key, { all: range(101).map(() => exists) })],
    ['a limit of 0', ({ pk }) => store.query({ pk, limit: 0 })],
    ['a start outside the prefix', ({ pk }) => store.query({ pk, prefix: 'b', after: 'a' })],
  ])('refuses %s, and a write beside it goes through', async (_, call) => {
    const item = { ...newKey(), text: 'x'.repeat(1000) }
    await store.put(item)
    const outcomes = await Promise.allSettled([call({ pk: item.pk, sk: item.sk }), store.put({ ...item, sk: 'next' })])
    expect(outcomes.map(({ status }) => status)).toEqual(['rejected', 'fulfilled'])
    expect(await queryAll(store, { pk: item.pk })).toEqual([item, { ...item, sk: 'next' }])
  })

  test('takes keys of the greatest length', async () => {
    expect(await store.put({ pk: randomUUID().padEnd(2048, 'p'), sk: 's'.repeat(1024) })).toBe(true)
  })

  test('sort keys order by their UTF-8 bytes', async () => {
    const ordered = ['10', '9', 'Z', 'a', 'a b', 'é', '\uff5e', '😀']
    const pk = await partitionOf(ordered)
    expect(await sortKeys({ pk })).toEqual(ordered)
    expect(await sortKeys({ pk, descending: true })).toEqual(ordered.toReversed())
  })

  test('a query keeps to its prefix, and starts past `after` in either direction', async () => {
    const pk = await partitionOf(['a', 'b', 'b%', 'b1', 'b😀', 'c'])
    expect(await sortKeys({ pk, prefix: 'b' })).toEqual(['b', 'b%', 'b1', 'b😀'])
    expect(await sortKeys({ pk, prefix: 'b%' })).toEqual(['b%'])
    expect(await sortKeys({ pk, prefix: 'b', after: 'b%' })).toEqual(['b1', 'b😀'])
    expect(await sortKeys({ pk, prefix: 'b', after: 'b1', descending: true })).toEqual(['b%', 'b'])
    expect(await sortKeys({ pk, prefix: '', after: 'b0', limit: 2 })).toEqual(['b1', 'b😀'])
  })

  test('a page that stops at its limit can be continued', async () => {
    const pk = await partitionOf(['a', 'b', 'c'])
    const { next } = await store.query({ pk, limit: 2 })
    expect(await store.query({ pk, limit: 2, after: next })).toEqual({ items: [{ pk, sk: 'c' }] })
  })

  test('a page ends at about 1 MB', async () => {
    const bytes = 300 * 1024
    const pk = await partitionOf(['a', 'b', 'c', 'd', 'e', 'f'], { text: 'x'.repeat(bytes) })
    const pages: Item[][] = []
    for await (const page of queryPages(store, { pk })) pages.push(page)
    for (const page of pages) expect((page.length - 1) * bytes).toBeLessThan(MAX_PAGE_BYTES)
    expect(pages.flat().map(({ sk, text }) => [sk, String(text).length])).toEqual(
      [...'abcdef'].map((sk) => [sk, bytes]),
    )
  })

  test('the index has the keys of items with a shard and a due time, earliest first', async () => {
    const pk = randomUUID()
    const due = async () => (await store.due(1, 100)).items
    const keys = (...all: string[]) => all.map((sk) => ({ pk, sk }))
    await store.put({ pk, sk: 'a', dueShard: 1, due: 100, other: 'not in the index' })
    await store.put({ pk, sk: 'b', dueShard: 1, due: 9 })
    await store.put({ pk, sk: 'c', dueShard: 1, due: 0 })
    await store.put({ pk, sk: 'later', dueShard: 1, due: 101 })
    await store.put({ pk, sk: 'elsewhere', dueShard: 2, due: 1 })
    await store.put({ pk, sk: 'no shard', due: 1 })
    await store.put({ pk, sk: 'no time', dueShard: 1 })
    await expect.poll(due).toEqual(keys('c', 'b', 'a'))

    await store.update({ pk, sk: 'a' }, { set: { due: undefined } })
    await store.update({ pk, sk: 'later' }, { set: { due: 5 } })
    await store.delete({ pk, sk: 'c' })
    await expect.poll(due).toEqual(keys('later', 'b'))
  })

  test('the index is read in pages, with no key lost among equal times', async () => {
    const pk = randomUUID().padEnd(2048, 'p')
    const all = range(360).map((index) => String(index).padEnd(1024, 's'))
    for (const sk of all) await store.put({ pk, sk, dueShard: 3, due: 7 })
    const first = await store.due(3, 7)
    expect(first.next).toBeDefined()
    const second = await store.due(3, 7, first.next)
    expect(second.next).toBeUndefined()
    expect([...first.items, ...second.items].map(({ sk }) => sk).sort()).toEqual(all.sort())
  })

  test('random writes and queries agree with a model', () => checkAgainstModel(store, modelRuns))
}
