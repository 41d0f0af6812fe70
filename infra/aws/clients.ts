// Region, credentials and endpoints come from the SDK's own variables, such as AWS_ENDPOINT_URL_DYNAMODB.
import { DynamoDBClient, type DynamoDBClientConfig } from '@aws-sdk/client-dynamodb'
import { SQSClient, type SQSClientConfig } from '@aws-sdk/client-sqs'
import { SECOND } from '../../shared/runtime/clock.ts'

/** The SDK has no timeout of its own, and without `throwOnRequestTimeout` it only warns. */
const requestHandler = {
  connectionTimeout: 3 * SECOND,
  requestTimeout: 5 * SECOND,
  throwOnRequestTimeout: true,
  // `requestTimeout` ends with the headers. This one catches a body that stalls, and outlasts the longest poll.
  socketTimeout: 25 * SECOND,
}

export const dynamoClient = (config: DynamoDBClientConfig = {}): DynamoDBClient =>
  new DynamoDBClient({ requestHandler, ...config })

/** A long poll adds its wait to the timeout; see `timeoutAfterWaiting`. */
export const sqsClient = (config: SQSClientConfig = {}): SQSClient =>
  new SQSClient({ requestHandler, useQueueUrlAsEndpoint: false, ...config })

export const timeoutAfterWaiting = (waitSeconds: number): number => waitSeconds * SECOND + requestHandler.requestTimeout
