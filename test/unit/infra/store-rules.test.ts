import { expect, test } from 'vitest'
import { itemBytes } from '../../../infra/store-rules.ts'

const KEY = { pk: 'p', sk: 's' }

test.each([
  [0, 2],
  [7, 2],
  [12, 3],
  [123, 3],
  [1000, 2],
  [1001, 4],
  [-1001, 5],
  [0.25, 3],
  [1_798_000_000_000, 4],
  [1_798_000_000_001, 8],
  [Number.MAX_SAFE_INTEGER, 10],
  [1e21, 2],
])('the number %d takes %d bytes', (n, bytes) => {
  expect(itemBytes({ ...KEY, n }) - itemBytes({ ...KEY, n: '' })).toBe(bytes)
})
