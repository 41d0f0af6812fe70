import { apiFunction } from '../../../functions/api/app.ts'
import { openLambdaHub } from '../lambda/hub.ts'
import { deadLettersAt, lambdaPorts } from '../lambda/ports.ts'
import { streamedHandler } from '../lambda/streaming.ts'

const ports = {
  ...lambdaPorts('api'),
  deadLetters: {
    reconcile: deadLettersAt('HUBLESS_RECONCILE_QUEUE', 'HUBLESS_RECONCILE_DEAD_LETTERS'),
    apply: deadLettersAt('HUBLESS_APPLY_QUEUE', 'HUBLESS_APPLY_DEAD_LETTERS'),
  },
}

export const handler = streamedHandler(async () => apiFunction(await openLambdaHub(ports)), ports)
