import { joinFunction } from '../../../functions/join.ts'
import { bufferedHandler } from '../lambda/http.ts'
import { openLambdaHub } from '../lambda/hub.ts'
import { lambdaPorts } from '../lambda/ports.ts'

const ports = lambdaPorts('join')

export const handler = bufferedHandler(async () => joinFunction(await openLambdaHub(ports)), ports.logger)
