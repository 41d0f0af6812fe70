import { once } from 'node:events'
import { Agent, createServer } from 'node:https'
import { type AddressInfo, connect } from 'node:net'
import { connect as connectTls } from 'node:tls'
import { expect, onTestFinished, test } from 'vitest'
import { LEAN_TLS, startTlsAfterHello } from '../../../infra/local/lean-tls.ts'
import { sendJson } from '../../../shared/kube/json-request.ts'
import { newCertificates } from '../agent/https-server.ts'

async function leanServer() {
  const { certPem: cert, keyPem: key, caPem: ca } = await newCertificates()
  const server = createServer({ cert, key, ...LEAN_TLS }, (_, response) => response.end('ok'))
  const closeSilent = startTlsAfterHello(server)
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => server.close().closeAllConnections())
  const { port } = server.address() as AddressInfo
  return { ca, port, closeSilent }
}

test('a client that says nothing, hangs up or speaks no TLS keeps no other from being served', async () => {
  const { ca, port, closeSilent } = await leanServer()
  const client = () => connect(port, '127.0.0.1').resume()

  const silent = client()
  await Promise.all([once(client().end(), 'close'), once(client().end('GET / HTTP/1.1\r\n\r\n'), 'close')])
  const peer = { server: `https://127.0.0.1:${port}`, agent: new Agent({ ca }) }
  expect(await sendJson(peer, { method: 'GET', path: '/' })).toMatchObject({ status: 200, body: 'ok' })

  expect(silent.closed).toBe(false)
  closeSilent()
  await once(silent, 'close')
})

test.each(['TLSv1.2', 'TLSv1.3'] as const)(
  'a client of %s that would rather speak HTTP/2 gets HTTP/1.1',
  async (maxVersion) => {
    const { ca, port } = await leanServer()
    const socket = connectTls({ host: '127.0.0.1', port, ca, maxVersion, ALPNProtocols: ['h2', 'http/1.1'] })
    await once(socket, 'secureConnect')
    expect([socket.getProtocol(), socket.alpnProtocol]).toEqual([maxVersion, 'http/1.1'])
    socket.destroy()
  },
)
