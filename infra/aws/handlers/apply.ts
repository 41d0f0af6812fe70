import { applyFunction } from '../../../functions/apply.ts'
import { lambdaPorts } from '../lambda/ports.ts'
import { queueHandler } from '../lambda/queue.ts'

const ports = lambdaPorts('apply')

export const handler = queueHandler(async () => applyFunction(ports), ports.applyQueue, ports)
