import { randomBytes, randomUUID } from 'node:crypto'

export type Random = {
  bytes(count: number): Buffer
  uuid(): string
  /** In [0, 1). For jitter, never for secrets. */
  fraction(): number
}

export const systemRandom: Random = { bytes: randomBytes, uuid: randomUUID, fraction: Math.random }
