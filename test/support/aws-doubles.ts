// Stand-ins for DynamoDB and SQS, on loopback and with dummy credentials.
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { CreateTableCommand, type DynamoDBClient, waitUntilTableExists } from '@aws-sdk/client-dynamodb'
import { CreateQueueCommand, GetQueueAttributesCommand, type SQSClient } from '@aws-sdk/client-sqs'
// @ts-expect-error dynalite ships no types
import dynalite from 'dynalite'
import { dynamoClient } from '../../infra/aws/dynamo-store.ts'
import { sqsClient } from '../../infra/aws/sqs-queue.ts'
import { tableDefinition } from '../../infra/aws/table.ts'
import { freePort, startDaemon } from './processes.ts'
import { programPath } from './programs.ts'
import { startLongPolls } from './sqs-long-polls.ts'

const TABLE = 'hubless'

export const doubleConfig = (endpoint: string) => ({
  endpoint,
  region: 'us-east-1',
  credentials: { accessKeyId: 'test', secretAccessKey: 'test' },
})

/** DynamoDB in this process, with the table made. It cannot answer while the process blocks, as in `spawnSync`. */
export async function startDynalite() {
  const server = dynalite({ createTableMs: 0 }).listen(0, '127.0.0.1')
  await once(server, 'listening')
  const endpoint = `http://127.0.0.1:${server.address().port}`
  const dynamo = dynamoClient(doubleConfig(endpoint))
  await createTable(dynamo)
  async function stop() {
    dynamo.destroy()
    const closed = new Promise((resolve) => server.close(resolve))
    server.closeAllConnections()
    await closed
  }
  return { endpoint, dynamo, table: TABLE, stop }
}

/** DynamoDB, with the table made, and SQS. In moto two racing conditional writes can both win. */
export async function startMoto() {
  const port = await freePort()
  const endpoint = `http://127.0.0.1:${port}`
  const server = startDaemon(programPath('moto_server'), ['--host', '127.0.0.1', '--port', String(port)])
  await server.until(async () => (await fetch(`${endpoint}/moto-api/`)).ok)
  const dynamo = dynamoClient(doubleConfig(endpoint))
  const sqs = sqsClient(doubleConfig(endpoint))
  await createTable(dynamo)
  async function stop() {
    dynamo.destroy()
    sqs.destroy()
    await server.kill()
  }
  return { endpoint, dynamo, sqs, table: TABLE, stop }
}

/** All that a child `hubless up` needs to run on the AWS adapters: add `env` to its environment. */
export async function startAwsDoubles() {
  const moto = await startMoto()
  const sqs = await startLongPolls(moto.endpoint)
  const store = await startDynalite()
  const settings = { visibilitySeconds: 30, maxReceives: 10 }
  return {
    env: {
      AWS_ENDPOINT_URL: moto.endpoint,
      AWS_ENDPOINT_URL_SQS: sqs.endpoint,
      AWS_ENDPOINT_URL_DYNAMODB: store.endpoint,
      AWS_REGION: 'us-east-1',
      AWS_ACCESS_KEY_ID: 'test',
      AWS_SECRET_ACCESS_KEY: 'test',
      AWS_EC2_METADATA_DISABLED: 'true',
      AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
    },
    table: store.table,
    reconcileQueueUrl: (await createFifoQueue(moto.sqs, settings)).url,
    applyQueueUrl: (await createFifoQueue(moto.sqs, settings)).url,
    async stop() {
      sqs.stop()
      await Promise.all([moto.stop(), store.stop()])
    },
  }
}

export async function createFifoQueue(sqs: SQSClient, settings: { visibilitySeconds: number; maxReceives: number }) {
  async function create(attributes = {}) {
    const request = { QueueName: `${randomUUID()}.fifo`, Attributes: { FifoQueue: 'true', ...attributes } }
    return String((await sqs.send(new CreateQueueCommand(request))).QueueUrl)
  }
  const deadLetterUrl = await create()
  const { Attributes } = await sqs.send(
    new GetQueueAttributesCommand({ QueueUrl: deadLetterUrl, AttributeNames: ['QueueArn'] }),
  )
  const url = await create({
    VisibilityTimeout: String(settings.visibilitySeconds),
    RedrivePolicy: JSON.stringify({ deadLetterTargetArn: Attributes?.QueueArn, maxReceiveCount: settings.maxReceives }),
  })
  return { url, deadLetterUrl }
}

export async function createTable(dynamo: DynamoDBClient, TableName = TABLE) {
  const { fields, primaryIndex, globalIndexes } = tableDefinition
  const keySchema = ({ hashKey, rangeKey }: { hashKey: string; rangeKey: string }) => [
    { AttributeName: hashKey, KeyType: 'HASH' as const },
    { AttributeName: rangeKey, KeyType: 'RANGE' as const },
  ]
  await dynamo.send(
    new CreateTableCommand({
      TableName,
      BillingMode: 'PAY_PER_REQUEST',
      AttributeDefinitions: Object.entries(fields).map(([AttributeName, type]) => ({
        AttributeName,
        AttributeType: type === 'string' ? 'S' : 'N',
      })),
      KeySchema: keySchema(primaryIndex),
      GlobalSecondaryIndexes: Object.entries(globalIndexes).map(([IndexName, index]) => ({
        IndexName,
        KeySchema: keySchema(index),
        Projection: { ProjectionType: index.projection === 'keys-only' ? 'KEYS_ONLY' : 'ALL' },
      })),
    }),
  )
  await waitUntilTableExists({ client: dynamo, minDelay: 0.1, maxDelay: 0.1, maxWaitTime: 30 }, { TableName })
}
