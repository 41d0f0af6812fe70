import { afterAll } from 'vitest'
import { dynamoStore } from '../../infra/aws/dynamo-store.ts'
import { startDynalite } from '../support/aws-doubles.ts'
import { storeContract } from './store-contract.ts'

const { dynamo, table, stop } = await startDynalite()
afterAll(stop)

storeContract(dynamoStore({ client: dynamo, table }), { modelRuns: 25 })
