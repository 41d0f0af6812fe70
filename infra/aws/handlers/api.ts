import { apiFunction } from '../../../functions/api/app.ts'
import { openLambdaHub } from '../lambda/hub.ts'
import { lambdaPorts } from '../lambda/ports.ts'
import { streamedHandler } from '../lambda/streaming.ts'

const ports = lambdaPorts('api')

export const handler = streamedHandler(async () => apiFunction(await openLambdaHub(ports)), ports)
