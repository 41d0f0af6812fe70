// The API again, read-only and under a cap of its own, since each open watch holds an instance.
import { apiFunction } from '../../../functions/api/app.ts'
import { openLambdaHub } from '../lambda/hub.ts'
import { lambdaPorts } from '../lambda/ports.ts'
import { streamedHandler } from '../lambda/streaming.ts'

const ports = lambdaPorts('watch')

export const handler = streamedHandler(async () => apiFunction(await openLambdaHub(ports)), ports)
