import { getHeapStatistics, setFlagsFromString } from 'node:v8'
import { SECOND } from '../../shared/runtime/clock.ts'

const SLACK_BYTES = 16 * 1024 * 1024
const LEAST_GROWTH_PERCENT = 10
const REVIEW_MS = 5 * SECOND

/**
 * Long polls outlive V8's young generation, and by itself it lets them fill four times the live heap. One small
 * percentage would make a starting hub collect a dozen times, so it follows the heap's size. Returns how to stop.
 */
export function limitHeapSlack(): () => void {
  function review(): void {
    const percent = Math.round((100 * SLACK_BYTES) / getHeapStatistics().used_heap_size)
    setFlagsFromString(`--heap-growing-percent=${Math.max(LEAST_GROWTH_PERCENT, percent)}`)
  }
  review()
  const timer = setInterval(review, REVIEW_MS).unref()
  return () => clearInterval(timer)
}
