import { getHeapStatistics, setFlagsFromString } from 'node:v8'
import { SECOND } from '../../shared/runtime/clock.ts'

const MB = 1024 * 1024
const SLACK_BYTES = 16 * MB
const LEAST_GROWTH_PERCENT = 20
/** From here on V8 also compacts more, which saves a tenth of the heap for a tenth more CPU. */
const LARGE_HEAP_BYTES = 160 * MB
const REVIEW_MS = 5 * SECOND

/**
 * Long polls outlive V8's young generation, and by itself it lets them fill four times the live heap. One small
 * percentage would make a starting hub collect a dozen times, so it follows the heap's size. Returns how to stop.
 */
export function limitHeapSlack(): () => void {
  let inForce = ''
  function review(): void {
    const used = getHeapStatistics().used_heap_size
    const percent = Math.max(LEAST_GROWTH_PERCENT, Math.round((100 * SLACK_BYTES) / used))
    const flags = `--heap-growing-percent=${percent}${used > LARGE_HEAP_BYTES ? ' --optimize-for-size' : ''}`
    if (flags !== inForce) setFlagsFromString(flags)
    inForce = flags
  }
  review()
  const timer = setInterval(review, REVIEW_MS).unref()
  return () => clearInterval(timer)
}
