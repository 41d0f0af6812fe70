import { expect, onTestFinished, test } from 'vitest'
import { connectHttps, JoinRefused } from '../../../clients/agent/hub-transport.ts'
import { httpsServer, newCertificates } from './https-server.ts'

function lifetime() {
  const stopping = new AbortController()
  onTestFinished(() => stopping.abort())
  return stopping.signal
}

const secretRequest = () =>
  ({ method: 'POST', path: '/v1/join', bearer: 'secret', timeoutMs: 5000, signal: lifetime() }) as const

test('sends a secret only after the CA has matched the pin', async () => {
  const hub = await httpsServer((_, response) => response.end(hub.caPem))
  const transport = await connectHttps({ url: hub.url, caPin: hub.caPin }, lifetime())
  await transport.send(secretRequest())
  expect(hub.requests.map(({ url, headers }) => [url, headers.authorization])).toEqual([
    ['/v1/ca', undefined],
    ['/v1/join', 'Bearer secret'],
  ])
})

test('another CA is a definite refusal', async () => {
  const hub = await httpsServer((_, response) => response.end(hub.caPem))
  const { caPin } = await newCertificates()
  await expect(connectHttps({ url: hub.url, caPin }, lifetime())).rejects.toThrow(JoinRefused)
})

test('a hub that is failing is not', async () => {
  const hub = await httpsServer((_, response) => response.writeHead(503).end())
  const error = await connectHttps({ url: hub.url, caPin: hub.caPin }, lifetime()).catch((error) => error)
  expect(error.message).toBe('HTTP 503')
  expect(error).not.toBeInstanceOf(JoinRefused)
})

test('a CA that is served after the pinned one is not trusted', async () => {
  const pinned = await newCertificates()
  const other = await httpsServer((_, response) => response.end(pinned.caPem + other.caPem))
  const transport = await connectHttps({ url: other.url, caPin: pinned.caPin }, lifetime())
  await expect(transport.send(secretRequest())).rejects.toThrow('cannot reach')
  expect(other.requests.map(({ url }) => url)).toEqual(['/v1/ca'])
})

test('without a pin, a private CA is not trusted', async () => {
  const hub = await httpsServer((_, response) => response.end(hub.caPem))
  const transport = await connectHttps({ url: hub.url }, lifetime())
  await expect(transport.send(secretRequest())).rejects.toThrow('cannot reach')
  expect(hub.requests).toEqual([])
})
