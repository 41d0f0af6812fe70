import { once } from 'node:events'
import { createServer } from 'node:https'
import { setTimeout as delay } from 'node:timers/promises'
import { expect, onTestFinished, test } from 'vitest'
import { ensureCertificates } from '../../infra/local/certificates.ts'
import { systemClock } from '../../shared/runtime/clock.ts'
import { apiClient } from '../support/api-client.ts'
import { tempDir } from '../support/temp-dir.ts'

const IDLE_MS = 50

async function serverAndClient(answer) {
  const { caPem, certPem, keyPem } = await ensureCertificates(tempDir(), ['127.0.0.1'], systemClock)
  // Like kube-apiserver, it does not say how long it keeps a connection.
  const server = createServer({ cert: certPem, key: keyPem, keepAliveTimeout: 0 }, answer).listen(0, '127.0.0.1')
  await once(server, 'listening')
  const url = `https://127.0.0.1:${server.address().port}`
  const api = apiClient({ server: url, ca: caPem, token: 'any' }, IDLE_MS)
  onTestFinished(() => {
    api.close()
    server.close()
  })
  return { url, api }
}

test("the tests' client waits for a slow answer, then closes its idle connection before a server would", async () => {
  const sockets = []
  const { api } = await serverAndClient(async ({ socket }, response) => {
    sockets.push(socket)
    await delay(4 * IDLE_MS)
    response.end('late')
  })
  expect(await api.get('/slow')).toBe('late')
  await expect.poll(() => sockets.map(({ destroyed }) => destroyed), { timeout: 20_000 }).toEqual([true])
})

test("the tests' client names the request that was lost", async () => {
  const { api, url } = await serverAndClient(({ socket }) => socket.end())
  const lost = { message: `DELETE ${url}/lost: socket hang up`, code: 'ECONNRESET' }
  await expect(api.request('DELETE', '/lost')).rejects.toMatchObject(lost)
})
