import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { labelSelector, matchesLabels } from '../../../shared/kube/label-selector.ts'
import { isDnsLabel, isDnsSubdomain, isLabelValue, isQualifiedName } from '../../../shared/kube/names.ts'
import { formatBinary, formatDecimal, parseMillis } from '../../../shared/kube/quantity.ts'

describe('quantities', () => {
  test.each([
    ['500m', 500n],
    ['1.5Ki', 1_536_000n],
    ['.5', 500n],
    ['2.', 2000n],
    ['1e3', 1_000_000n],
    ['1E', 10n ** 21n],
    ['1n', 1n],
    ['-1k', -1_000_000n],
  ])('%s', (text, millis) => expect(parseMillis(text)).toBe(millis))

  test.each(['', '.', 'Gi', '1GB', '1K', '1 Gi', '1e', '1e999', '1\n'])('%j is none', (text) =>
    expect(parseMillis(text)).toBeUndefined(),
  )

  test('are written with the largest whole suffix', () => {
    expect(['1.5Gi', '1024Mi', '1000', '0', '1500m'].map((text) => formatBinary(parseMillis(text)))).toEqual([
      '1536Mi',
      '1Gi',
      '1000',
      '0',
      '1500m',
    ])
  })

  test.each([formatBinary, formatDecimal])('%o reads back', (format) => {
    fc.assert(
      fc.property(
        fc.bigInt(-(2n ** 40n), 2n ** 40n),
        fc.constantFrom(1n, 1_024_000n),
        (count, unit) => parseMillis(format(count * unit)) === count * unit,
      ),
      { seed: 1 },
    )
  })
})

test.each([
  [isDnsLabel, ['a', '1-a', 'a'.repeat(63)], ['', 'A', 'a.b', '-a', 'a-', 'a\n', 'a'.repeat(64)]],
  [isDnsSubdomain, ['a.b', 'a'.repeat(253)], ['', 'a..b', 'a.', 'a_b', 'a'.repeat(254)]],
  [isLabelValue, ['', 'A_b.c'], ['a b', '_a', 'a/b', 'a'.repeat(64)]],
  [isQualifiedName, ['A', 'example.com/A_b'], ['', '/a', 'a/', 'A/b', 'a/b/c']],
])('%o', (accepts, good, bad) => expect([...good, ...bad].filter(accepts)).toEqual(good))

describe('label selectors', () => {
  const having = (key, operator, ...values) => ({ matchExpressions: [{ key, operator, values }] })

  test.each([
    [{}, true],
    [{ matchLabels: { env: 'prod' } }, true],
    [{ matchLabels: { env: 'prod', zone: '' } }, false],
    [having('env', 'In', 'dev', 'prod'), true],
    [having('env', 'NotIn', 'prod'), false],
    [having('zone', 'NotIn', 'a'), true],
    [having('constructor', 'Exists'), false],
    [having('zone', 'DoesNotExist'), true],
    [{ matchLabels: { env: 'prod' }, ...having('env', 'DoesNotExist') }, false],
  ])('%j', (selector, matches) => expect(matchesLabels(labelSelector.parse(selector), { env: 'prod' })).toBe(matches))

  test.each([
    { matchLables: {} },
    { matchLabels: { 'a b': 'c' } },
    having('a', 'In'),
    having('a', 'Exists', 'b'),
    having('a', 'Gt', '1'),
  ])('refuses %j', (selector) => expect(labelSelector.safeParse(selector).success).toBe(false))
})
