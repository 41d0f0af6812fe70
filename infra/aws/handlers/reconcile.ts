import { reconcileFunction } from '../../../functions/reconcile.ts'
import { openLambdaHub } from '../lambda/hub.ts'
import { lambdaPorts } from '../lambda/ports.ts'
import { queueHandler } from '../lambda/queue.ts'

const ports = lambdaPorts('reconcile')

export const handler = queueHandler(
  async () => reconcileFunction(await openLambdaHub(ports)),
  ports.reconcileQueue,
  ports,
)
