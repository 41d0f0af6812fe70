// Lambda's side of a deployed function: its instances and limits, its URL, and its SQS event source.
import { randomUUID } from 'node:crypto'
import type { IncomingMessage, ServerResponse } from 'node:http'
import { join } from 'node:path'
import { buffer } from 'node:stream/consumers'
import { Worker } from 'node:worker_threads'
import {
  DeleteMessageBatchCommand,
  GetQueueAttributesCommand,
  type Message,
  ReceiveMessageCommand,
  type SQSClient,
} from '@aws-sdk/client-sqs'
import pLimit from 'p-limit'
import type { Json } from './api-client.ts'
import type { Deployed } from './sst-stack.ts'

const MAX_PAYLOAD_BYTES = 6 * 1024 * 1024
const MAX_STREAMED_BYTES = 200_000_000
/** Fewer than Lambda would start, to spare the machine. Watches never wait for an instance. */
const INSTANCES = 3

type OnChunk = (head: Json, chunk: Uint8Array) => void
type Instance = { worker: Worker; thaw: Int32Array; hear?(message: Json): void }

export function startFunction({ name, inputs, bundle }: Deployed, env: NodeJS.ProcessEnv) {
  const [module, exported] = inputs.handler.split('.')
  const limit = pLimit(name === 'watch' ? inputs.reservedConcurrentExecutions : INSTANCES)
  const all = new Set<Instance>()
  let idle: Instance[] = []
  let stopped = false
  const self = {
    /** A test may shorten it. */
    timeoutSeconds: inputs.timeout as number,
    invocations: 0,
    log: [] as string[],
    /** What Lambda would count as errors: throws, crashes, timeouts and payloads over its limits. */
    failures: [] as string[],
    invoke: (event: unknown, onChunk?: OnChunk): Promise<Json> => limit(run, JSON.stringify(event), onChunk),
    /** The next event meets a cold start. */
    async chill() {
      const cold = [...all]
      all.clear()
      idle = []
      await Promise.all(cold.map(({ worker }) => worker.terminate()))
    },
    stop() {
      stopped = true
      return self.chill()
    },
  }

  function coldStart(): Instance {
    const thaw = new Int32Array(new SharedArrayBuffer(4))
    const worker = new Worker(new URL('lambda-worker.mjs', import.meta.url), {
      workerData: { file: join(bundle, `${module}.mjs`), exported, thaw },
      env: { ...inputs.environment.variables, ...env, AWS_LAMBDA_FUNCTION_NAME: inputs.name },
      execArgv: [],
    })
    const instance: Instance = { worker, thaw }
    worker
      .on('message', (message) => instance.hear?.(message))
      .on('error', (error) => instance.hear?.({ error: error.stack }))
      .on('exit', () => instance.hear?.({ error: 'exited' }))
    all.add(instance)
    return instance
  }

  async function run(event: string, onChunk?: OnChunk): Promise<Json> {
    if (stopped) throw new Error(`${name} has stopped`)
    self.invocations++
    const instance = idle.pop() ?? coldStart()
    const { worker, thaw } = instance
    const timeoutMs = self.timeoutSeconds * 1000
    let timer: NodeJS.Timeout | undefined
    let streamed = 0
    const outcome = new Promise<string>((resolve, reject) => {
      timer = setTimeout(() => reject(new Error('timed out')), timeoutMs)
      instance.hear = ({ log, head, chunk, result, error }) => {
        streamed += chunk?.length ?? 0
        if (log !== undefined) self.log.push(log)
        else if (streamed > MAX_STREAMED_BYTES) reject(new Error('streamed too much'))
        else if (chunk) onChunk?.(head, chunk)
        else if (error) reject(new Error(error))
        else if (Buffer.byteLength(result) > MAX_PAYLOAD_BYTES) reject(new Error('its reply is over the payload limit'))
        else resolve(result)
      }
    })
    worker.postMessage({ event, deadline: Date.now() + timeoutMs, requestId: randomUUID() })
    Atomics.store(thaw, 0, 1)
    Atomics.notify(thaw, 0)
    try {
      const result = JSON.parse(await outcome)
      if (all.has(instance)) idle.push(instance)
      return result
    } catch (error) {
      if (all.delete(instance)) self.failures.push(`${name}: ${(error as Error).message}`)
      void worker.terminate()
      throw error
    } finally {
      clearTimeout(timer)
    }
  }

  return self
}
export type RunningFunction = ReturnType<typeof startFunction>

/** Payload format 2.0. */
async function urlEvent(request: IncomingMessage, domainName: string) {
  const [, rawPath = '', rawQueryString = ''] = /^([^?]*)\??(.*)$/.exec(request.url ?? '') ?? []
  const query = new URLSearchParams(rawQueryString)
  const body = await buffer(request)
  const isText = /^text\/|^application\/(json|xml|javascript)/.test(request.headers['content-type'] ?? '')
  const headers = Object.entries(request.headersDistinct).map(([key, values]) => [key, values?.join(',')])
  return {
    version: '2.0',
    routeKey: '$default',
    rawPath,
    rawQueryString,
    headers: { ...Object.fromEntries(headers), host: domainName, 'x-forwarded-proto': 'https' },
    queryStringParameters: rawQueryString
      ? Object.fromEntries([...query.keys()].map((key) => [key, query.getAll(key).join(',')]))
      : undefined,
    requestContext: {
      accountId: 'anonymous',
      domainName,
      http: { method: request.method, path: rawPath, protocol: 'HTTP/1.1', sourceIp: '127.0.0.1' },
      requestId: randomUUID(),
      routeKey: '$default',
      stage: '$default',
      timeEpoch: Date.now(),
    },
    body: body.length > 0 ? body.toString(isText ? 'utf8' : 'base64') : undefined,
    isBase64Encoded: body.length > 0 && !isText,
  }
}

/** Answers as the function's URL does. The function is not told if the client leaves. */
export async function serveUrl(
  fn: RunningFunction,
  { url }: Deployed,
  request: IncomingMessage,
  response: ServerResponse,
) {
  try {
    const event = await urlEvent(request, new URL(url?.outputs.functionUrl).host)
    if (Buffer.byteLength(JSON.stringify(event)) > MAX_PAYLOAD_BYTES) return void response.writeHead(413).end()
    const result = await fn.invoke(event, ({ statusCode, headers }, chunk) => {
      if (!response.headersSent) response.writeHead(statusCode, headers)
      response.write(chunk)
    })
    if (url?.inputs.invokeMode === 'RESPONSE_STREAM') return void response.end()
    response.writeHead(result.statusCode, result.headers)
    response.end(Buffer.from(result.body, result.isBase64Encoded ? 'base64' : 'utf8'))
  } catch {
    if (response.headersSent) response.destroy()
    else response.writeHead(502).end('Internal Server Error')
  }
}

const toRecord = (message: Message, eventSourceARN: string) => ({
  messageId: message.MessageId,
  receiptHandle: message.ReceiptHandle,
  body: message.Body,
  attributes: message.Attributes,
  messageAttributes: Object.fromEntries(
    Object.entries(message.MessageAttributes ?? {}).map(([key, { StringValue, DataType }]) => [
      key,
      { stringValue: StringValue, dataType: DataType, stringListValues: [], binaryListValues: [] },
    ]),
  ),
  md5OfBody: message.MD5OfBody,
  eventSource: 'aws:sqs',
  eventSourceARN,
  awsRegion: 'us-east-1',
})

/** `sqs` has the function's own rights, as Lambda's pollers have. */
export async function runEventSource(
  fn: RunningFunction,
  { sqs, QueueUrl, mapping }: { sqs: SQSClient; QueueUrl: string; mapping: Json },
  abortSignal: AbortSignal,
) {
  async function deliver(messages: Message[]) {
    const result = await fn.invoke({ Records: messages.map((message) => toRecord(message, mapping.eventSourceArn)) })
    const reported = mapping.functionResponseTypes.includes('ReportBatchItemFailures') ? result.batchItemFailures : []
    const done = messages.filter(({ MessageId }) => !reported.some((each: Json) => each.itemIdentifier === MessageId))
    const Entries = done.map(({ ReceiptHandle }, at) => ({ Id: String(at), ReceiptHandle }))
    if (Entries.length > 0) await sqs.send(new DeleteMessageBatchCommand({ QueueUrl, Entries }), { abortSignal })
  }

  await sqs.send(new GetQueueAttributesCommand({ QueueUrl, AttributeNames: ['QueueArn'] }))
  while (!abortSignal.aborted) {
    const receive = new ReceiveMessageCommand({
      QueueUrl,
      MaxNumberOfMessages: mapping.batchSize,
      WaitTimeSeconds: 1,
      MessageSystemAttributeNames: ['All'],
      MessageAttributeNames: ['All'],
    })
    const received = await sqs.send(receive, { abortSignal }).catch(() => undefined)
    // A failed invocation is in `failures`, and its messages come again.
    if (received?.Messages?.length) deliver(received.Messages).catch(() => undefined)
  }
}
