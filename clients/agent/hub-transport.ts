import { createHash, X509Certificate } from 'node:crypto'
import { createSecureContext } from 'node:tls'
import { type JsonReply, refusalOf, sendJson, toJsonReply } from '../../shared/kube/json-request.ts'
import { agentVia, proxyFor, withAddedCa } from '../../shared/kube/proxy.ts'
import { type Clock, systemClock } from '../../shared/runtime/clock.ts'
import { TLS_CURVES } from '../../shared/runtime/tls-curves.ts'
import { CA_PATH } from '../../shared/wire/join.ts'
import { within } from './runtime.ts'

/** `ca` is known from an earlier connection. With neither it nor a pin, a public CA must vouch for the hub. */
export type HubAddress = { url: string; caPin?: string; ca?: string }

export type HubRequest = {
  method: 'GET' | 'POST'
  path: string
  body?: unknown
  bearer?: string
  timeoutMs: number
  signal: AbortSignal
  isHeld?: boolean
}

export type HubTransport = {
  /** The private CA that the pin vouched for, as PEM. */
  ca?: string
  /** Resolves with any reply, whatever its status. Rejects when there is none. */
  send(request: HubRequest): Promise<JsonReply>
}

export type ConnectHub = (address: HubAddress, signal: AbortSignal) => Promise<HubTransport>

/** Trying again cannot help. */
export class JoinRefused extends Error {}

/** Whether a reply is the server's last word on a request. */
export const isDefinite = (status: number): boolean => status >= 400 && status < 500 && status !== 408 && status !== 429

/** A hub that stops cuts the whole fleet's connections, and refuses new ones until it is back. */
export const looksLikeRestart = (error: unknown): boolean =>
  error instanceof Error &&
  ['ECONNRESET', 'ECONNREFUSED'].includes((error.cause as NodeJS.ErrnoException | undefined)?.code ?? '')

const authorization = (bearer: string | undefined): Record<string, string> =>
  bearer === undefined ? {} : { authorization: `Bearer ${bearer}` }

function certificateIn(pem: unknown): X509Certificate | undefined {
  try {
    return new X509Certificate(String(pem))
  } catch {
    return undefined
  }
}

/** This request is not verified, so it carries no secret, and only the pinned certificate is taken from its reply. */
async function fetchPinnedCa(server: string, caPin: string, signal: AbortSignal): Promise<string> {
  const agent = agentVia(proxyFor(server), { rejectUnauthorized: false })
  const reply = await sendJson({ server, agent }, { method: 'GET', path: CA_PATH, accept: '*/*', signal })
  if (reply.status !== 200 && !isDefinite(reply.status)) throw new Error(refusalOf(reply))
  const ca = certificateIn(reply.body)
  if (ca && createHash('sha256').update(ca.raw).digest('hex') === caPin.toLowerCase()) return ca.toString()
  throw new JoinRefused(
    `the CA of ${server} does not match the join token's pin: this is not the hub that made the token`,
  )
}

/** Closes a spare connection, while one that heartbeats at up to 20 s keep busy stays open. It ends no request. */
const IDLE_CONNECTION_MS = 25_000
/** Often enough to keep a firewall's entry for a held poll. By itself Node sends a TCP probe each second. */
const PROBE_AFTER_MS = 15_000

export const connectHttps: ConnectHub = async ({ url, caPin, ca: knownCa }, signal) => {
  const server = url.replace(/\/+$/, '')
  const ca = knownCa ?? (caPin && (await fetchPinnedCa(server, caPin, signal)))
  const agent = agentVia(proxyFor(server), {
    keepAlive: true,
    keepAliveMsecs: PROBE_AFTER_MS,
    timeout: IDLE_CONNECTION_MS,
    rejectUnauthorized: true,
    // Loading a saved session costs as much as checking the certificate, and is paid for a refused connection too.
    maxCachedSessions: 0,
    secureContext: createSecureContext({ ca: withAddedCa(ca), ...TLS_CURVES }),
  })
  signal.addEventListener('abort', () => agent.destroy())
  // A function on Lambda can send a large work only compressed.
  const headers = ({ bearer }: HubRequest) => ({ ...authorization(bearer), 'accept-encoding': 'gzip' })
  return { ca, send: (request) => sendJson({ server, agent, headers: headers(request) }, request) }
}

/** For a hub in the same process. There is no TLS, and so no pin to check. */
export const connectFetch =
  (handle: (request: Request) => Response | Promise<Response>, clock: Clock = systemClock): ConnectHub =>
  async ({ url }) => {
    async function exchange({ method, path, body, bearer, signal }: HubRequest): Promise<JsonReply> {
      const headers = { 'content-type': 'application/json', ...authorization(bearer) }
      const request = new Request(new URL(path, url), { method, headers, body: JSON.stringify(body), signal })
      const response = await handle(request)
      return toJsonReply(response.status, await response.text(), (name) => response.headers.get(name))
    }
    return {
      async send(request) {
        request.signal.throwIfAborted()
        // A Request listens to its signal until it is collected, so each gets one of its own.
        const ended = new AbortController()
        const reply = exchange({ ...request, signal: ended.signal })
        return within({ clock, signal: request.signal }, request.timeoutMs, reply).catch((error) => {
          ended.abort()
          throw error
        })
      },
    }
  }
