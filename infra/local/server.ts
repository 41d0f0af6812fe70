import { once } from 'node:events'
import { mkdirSync } from 'node:fs'
import type { ServerResponse } from 'node:http'
import { createServer, type Server } from 'node:https'
import { type AddressInfo, isIPv6 } from 'node:net'
import { resolve } from 'node:path'
import { getRequestListener } from '@hono/node-server'
import { adminKubeconfig } from '../../shared/kube/admin-kubeconfig.ts'
import { SECOND } from '../../shared/runtime/clock.ts'
import { digest } from '../../shared/runtime/digest.ts'
import { TLS_CURVES } from '../../shared/runtime/tls-curves.ts'
import type { Ports } from '../../shared/workspace.ts'
import { functionAt } from '../routes.ts'
import { answerDurably } from './answer.ts'
import { type AwsResources, awsBackend, sqliteBackend } from './backend.ts'
import { readSettings, writePrivateFile, writeSettings } from './data-dir.ts'
import { CROWD } from './doorbell.ts'
import { limitHeapSlack } from './heap-slack.ts'
import { certificatesFor } from './kept-certificates.ts'
import { LEAN_TLS, startTlsAfterHello } from './lean-tls.ts'
import { writeInSlices, writesInSlices } from './sliced-writes.ts'

const USUAL_PORT = 7443
/** Longer than clients keep an idle connection, so that the hub never closes one under a new request. */
const KEEP_ALIVE_MS = 120 * SECOND
/** A whole fleet may reconnect at once. The kernel caps it further. */
const BACKLOG = 8192
/** Their connections are many, and stay open. */
const FLEET_FUNCTIONS = new Set(['join', 'heartbeat'])
const LOOPBACK_FOR: Record<string, string> = { '0.0.0.0': '127.0.0.1', '::': '::1' }

export type ServerOptions = {
  dataDir: string
  host: string
  port?: number
  advertise?: string
  aws?: AwsResources
  /** In place of the key in the data directory, for hubs that share a table. */
  encryptionKey?: string
  sweepMs: number
  credentialSeconds: number
}

export type LocalHub = {
  url: string
  advertised: string
  kubeconfig: string
  consoleLink(): Promise<string>
  stop(): Promise<void>
}

async function listen(server: Server, host: string, port: number | undefined): Promise<number> {
  try {
    await once(server.listen({ host, port: port ?? USUAL_PORT, backlog: BACKLOG }), 'listening')
    return (server.address() as AddressInfo).port
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EADDRINUSE') throw error
    // A port that agents may know already is never swapped for another.
    if (port !== undefined) throw new Error(`port ${port} on ${host} is in use; free it, or choose another with --port`)
    return listen(server, host, 0)
  }
}

/** A small fleet has more to gain from the turns that slices would take. */
function sliceWritesWhenCrowded(server: Server): void {
  let isCrowded = false
  server.on('secureConnection', () =>
    server.getConnections((_, open) => {
      isCrowded = open >= CROWD
    }),
  )
  server.on('request', ({ url = '', socket }) => {
    if (!isCrowded || writesInSlices(socket)) return
    if (FLEET_FUNCTIONS.has(functionAt(url.replace(/\?.*/, '')))) writeInSlices(socket)
  })
}

/** The whole control plane, on HTTPS. */
export async function startServer(
  options: ServerOptions,
  deps: Pick<Ports, 'clock' | 'random' | 'logger' | 'rateLimits'>,
): Promise<LocalHub> {
  const { host, advertise, aws, sweepMs, credentialSeconds } = options
  const stopLimitingHeap = limitHeapSlack()
  const dir = resolve(options.dataDir)
  mkdirSync(dir, { recursive: true, mode: 0o700 })
  // First, since opening SQLite also locks the directory against a second hub.
  const backend = aws ? await awsBackend(aws, deps.random) : sqliteBackend(dir, deps.clock)

  const kept = readSettings(dir, deps.random)
  const ownHost = LOOPBACK_FOR[host] ?? host
  const hosts = [ownHost, 'localhost', '127.0.0.1', ...(advertise ? [new URL(advertise).hostname] : [])]
  const { caPem, caPin, certPem, keyPem } = await certificatesFor(dir, hosts, deps.clock)
  const server = createServer({
    cert: certPem,
    key: keyPem,
    keepAliveTimeout: KEEP_ALIVE_MS,
    ...LEAN_TLS,
    ...TLS_CURVES,
  })
  const closeSilent = startTlsAfterHello(server)
  const port = await listen(server, host, options.port || (kept.port ?? options.port))
  writeSettings(dir, { ...kept, port })

  const url = `https://${isIPv6(ownHost) ? `[${ownHost}]` : ownHost}:${port}`
  const advertised = advertise ?? url
  const settings = {
    encryptionKey: Buffer.from(options.encryptionKey ?? kept.encryptionKey, 'base64'),
    adminTokenHash: digest(kept.adminToken),
    url: advertised,
    privateCa: { pem: caPem, pin: caPin },
    credentialSeconds,
  }
  // Loaded only now, so that after a restart the fleet's handshakes begin meanwhile, and fewer tries are refused.
  const starting = import('./runtime.ts').then(({ startRuntime }) =>
    startRuntime({ ...deps, ...backend }, settings, sweepMs),
  )
  sliceWritesWhenCrowded(server)
  server.on(
    'request',
    getRequestListener(async (request, { outgoing }) =>
      answerDurably(await starting, backend, request, outgoing as ServerResponse),
    ),
  )
  const runtime = await starting

  const kubeconfig = resolve(dir, 'kubeconfig')
  writePrivateFile(kubeconfig, adminKubeconfig({ server: url, token: kept.adminToken, caPem }))
  return {
    url,
    advertised,
    kubeconfig,
    consoleLink: async () => url + (await runtime.consolePath(kept.adminToken)),
    async stop() {
      server.close().closeAllConnections()
      closeSilent()
      stopLimitingHeap()
      await runtime.stop()
      await backend.close()
    },
  }
}
