// Stands between the functions and the AWS doubles. It records each action, and refuses what the caller's policy lacks.
import { createHash, createHmac } from 'node:crypto'
import type { IncomingMessage, ServerResponse } from 'node:http'
import { buffer } from 'node:stream/consumers'
import { SignatureV4 } from '@smithy/signature-v4'
import type { Json } from './api-client.ts'
import type { Deployed, Grant } from './sst-stack.ts'

export type Action = Grant & { by: string; allowed: boolean }

const REGION = 'us-east-1'
const ARN = (service: string, name: string) => `arn:aws:${service}:${REGION}:123456789012:${name}`

/** Dummies. The key's id names the function, and the token has the characters that a real one has. */
export const credentialsOf = (name: string) => ({
  accessKeyId: name,
  secretAccessKey: `secret-of-${name}`,
  sessionToken: `session+of/${name}==`,
})

export const covers = (grant: Grant, { action, resource }: Grant): boolean =>
  grant.action === action &&
  (grant.resource.endsWith('*') ? resource.startsWith(grant.resource.slice(0, -1)) : grant.resource === resource)

/** What IAM is asked, for a call of either service's JSON protocol. */
function needs(target: string, input: Json): Grant[] {
  const [service, operation = ''] = target.split('.')
  if (service === 'AmazonSQS') {
    const queue = input.QueueName ?? input.QueueUrl?.split('/').at(-1) ?? input.SourceArn?.split(':').at(-1) ?? ''
    return [{ action: `sqs:${operation.replace(/Batch$/, '')}`, resource: ARN('sqs', queue) }]
  }
  const index = input.IndexName ? `/index/${input.IndexName}` : ''
  const tables = input.TableName ? [input.TableName] : Object.keys(input.RequestItems)
  return tables.map((table) => ({
    action: `dynamodb:${operation}`,
    resource: ARN('dynamodb', `table/${table}${index}`),
  }))
}

class Sha256 {
  private readonly state
  constructor(key?: Json) {
    this.state = key ? createHmac('sha256', key) : createHash('sha256')
  }
  update = (data: Json) => void this.state.update(data)
  digest = async () => this.state.digest()
}

/** Signs the request again with the AWS SDK's own signer. Gives SQS's error code, or nothing if the URL is good. */
export async function refusalOfPresigned(url: URL, now = Date.now()): Promise<string | undefined> {
  const given = Object.fromEntries(url.searchParams)
  const signingDate = new Date(String(given['X-Amz-Date']).replace(/^(....)(..)(..T..)(..)/, '$1-$2-$3:$4:'))
  const expiresIn = Number(given['X-Amz-Expires'])
  if (!(now < signingDate.getTime() + Math.min(expiresIn, 900) * 1000)) return 'RequestExpired'
  const credentials = credentialsOf(String(given['X-Amz-Credential']).split('/')[0] as string)
  const { query } = await new SignatureV4({ service: 'sqs', region: REGION, credentials, sha256: Sha256 }).presign(
    {
      method: 'GET',
      protocol: url.protocol,
      hostname: url.hostname,
      path: url.pathname,
      headers: { host: url.host },
      query: Object.fromEntries(Object.entries(given).filter(([key]) => !key.startsWith('X-Amz-'))),
    },
    { signingDate, expiresIn },
  )
  return query?.['X-Amz-Signature'] === given['X-Amz-Signature'] ? undefined : 'SignatureDoesNotMatch'
}

export function awsGate(functions: Deployed[], doubles: { sqs: string; dynamodb: string }) {
  const storeCalls = new Set<Promise<void>>()
  const gate = {
    actions: [] as Action[],
    /** The headers of each presigned poll, and the code with which it was refused. */
    polls: [] as { queue: string; headers: IncomingMessage['headers']; refusal?: string }[],
    /** A call for which this is true fails, as in an outage. */
    fails: (_: Action, _input: Json): boolean => false,
    /** dynalite throws if it is closed in the middle of a call. */
    storeIsIdle: () => Promise.allSettled(storeCalls),
    serveSdk,
    servePresigned,
  }

  function record(credential: string, needed: Grant[]): Action[] {
    const by = /(\w+)\/\d{8}\//.exec(credential)?.[1] ?? ''
    const { grants = [] } = functions.find(({ name }) => name === by) ?? {}
    const actions = needed.map((each) => ({ ...each, by, allowed: grants.some((grant) => covers(grant, each)) }))
    gate.actions.push(...actions)
    return actions
  }

  async function relay(url: string, headers: Json, body: Json, response: ServerResponse) {
    const reply = await fetch(url, { method: 'POST', headers, body })
    const kept = [...reply.headers].filter(([name]) => /^(content-type|x-amzn-)/.test(name))
    response.writeHead(reply.status, Object.fromEntries(kept)).end(Buffer.from(await reply.arrayBuffer()))
  }

  async function serveSdk(request: IncomingMessage, response: ServerResponse) {
    const body = await buffer(request)
    const input = JSON.parse(body.toString())
    const target = String(request.headers['x-amz-target'])
    const actions = record(String(request.headers.authorization), needs(target, input))
    const refuse = (__type: string) =>
      void response.writeHead(400, { 'content-type': 'application/x-amz-json-1.0' }).end(JSON.stringify({ __type }))
    if (actions.some(({ allowed }) => !allowed)) return refuse('AccessDeniedException')
    if (actions.some((action) => gate.fails(action, input))) return refuse('InjectedFailure')
    const headers = Object.entries(request.headers).filter(([name]) => /^(authorization|content-type|x-amz)/.test(name))
    if (target.startsWith('AmazonSQS')) return relay(doubles.sqs, headers, body, response)
    const call = relay(doubles.dynamodb, headers, body, response)
    storeCalls.add(call)
    return call.finally(() => storeCalls.delete(call))
  }

  /** moto takes the query protocol only as a POST. The XML that comes back is its own. */
  async function servePresigned(request: IncomingMessage, response: ServerResponse) {
    const url = new URL(request.url ?? '', `https://${request.headers.host}`)
    const queue = url.pathname.split('/').at(-1) as string
    const credential = url.searchParams.get('X-Amz-Credential') ?? ''
    const [action] = record(credential, [
      { action: `sqs:${url.searchParams.get('Action')}`, resource: ARN('sqs', queue) },
    ])
    const refusal = (await refusalOfPresigned(url)) ?? (action?.allowed ? undefined : 'AccessDenied')
    gate.polls.push({ queue, headers: request.headers, refusal })
    if (refusal)
      return void response.writeHead(403).end(`<ErrorResponse><Error><Code>${refusal}</Code></Error></ErrorResponse>`)

    const form = new URLSearchParams([...url.searchParams].filter(([key]) => !key.startsWith('X-Amz-')))
    form.set('QueueUrl', doubles.sqs + url.pathname)
    const authorization = `AWS4-HMAC-SHA256 Credential=${credential}, SignedHeaders=host, Signature=checked`
    return relay(doubles.sqs, { authorization }, form, response)
  }

  return gate
}
