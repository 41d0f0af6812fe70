import type { Random } from './random.ts'

export type Backoff = { firstMs: number; maxMs: number }

/** Doubles per failure, then draws from the upper half, so that those who failed together retry apart. */
export function backoffMs({ firstMs, maxMs }: Backoff, failures: number, random: Random): number {
  const ceiling = Math.min(maxMs, firstMs * 2 ** Math.max(0, failures - 1))
  return Math.round((ceiling * (1 + random.fraction())) / 2)
}
