import { LRUCache } from 'lru-cache'
import pLimit, { type LimitFunction } from 'p-limit'
import type { Ports } from '../../shared/workspace.ts'

export const SHARDS_AT_ONCE = 4

/** If one process wrote all shards side by side, no member would hear of a change until half the fleet's works were written. */
export function shardTurns(): NonNullable<Ports['inTurn']> {
  const turns = new LRUCache<string, LimitFunction>({ max: 100, memoMethod: () => pLimit(SHARDS_AT_ONCE) })
  return (placementUid, write) => turns.memo(placementUid)(write)
}
