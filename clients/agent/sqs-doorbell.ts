import type { Agent } from 'node:https'
import { type JsonReply, sendJson } from '../../shared/kube/json-request.ts'
import { agentVia, proxyFor } from '../../shared/kube/proxy.ts'
import { remembered } from '../../shared/runtime/collections.ts'
import { type Ring, sqsRing } from '../../shared/wire/heartbeat.ts'
import type { HubRequest } from './hub-transport.ts'

type Limits = Pick<HubRequest, 'timeoutMs' | 'signal'>

/** A `GET` of a server that is not the hub. Resolves with any reply, whatever its status. */
export type GetPublic = (url: URL, limits: Limits) => Promise<JsonReply>

/** Its connections are its own, so neither the member's credential nor the hub's private CA has any part in them. */
export function publicHttps(signal: AbortSignal): GetPublic {
  const agents = new Map<string, Agent>()
  const agentFor = (origin: string): Agent =>
    remembered(agents, origin, () => agentVia(proxyFor(origin), { keepAlive: true, rejectUnauthorized: true }))
  signal.addEventListener('abort', () => {
    for (const agent of agents.values()) agent.destroy()
  })
  // Asked for JSON, SQS answers in a form that it does not document.
  return ({ origin, pathname, search }, limits) =>
    sendJson(
      { server: origin, agent: agentFor(origin) },
      { method: 'GET', path: pathname + search, accept: 'text/xml', ...limits },
    )
}

function ringIn(body: string): Ring[] {
  try {
    return [sqsRing.decode(body)]
  } catch {
    // Not ours, or of a later release. The next heartbeat covers it.
    return []
  }
}

/** One long poll of a presigned ReceiveMessage. Rings may repeat, and come in any order. */
export async function receiveRings(get: GetPublic, url: URL, limits: Limits): Promise<Ring[]> {
  const { status, body } = await get(url, limits)
  const xml = typeof body === 'string' ? body : ''
  if (status !== 200 || !xml.includes('<ReceiveMessageResponse')) {
    // Only the code: the message can quote the signed request.
    throw new Error(`SQS answered ${status} ${/<Code>([\w.]{1,100})</.exec(xml)?.[1] ?? 'with no messages'}`)
  }
  return [...xml.matchAll(/<Body>([\w-]+)<\/Body>/g)].flatMap(([, text = '']) => ringIn(text))
}
