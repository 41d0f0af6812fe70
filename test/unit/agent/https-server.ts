import { once } from 'node:events'
import type { IncomingMessage, ServerResponse } from 'node:http'
import { createServer } from 'node:https'
import type { AddressInfo } from 'node:net'
import { onTestFinished } from 'vitest'
import { ensureCertificates } from '../../../infra/local/certificates.ts'
import { systemClock } from '../../../shared/runtime/clock.ts'
import { tempDir } from '../../support/temp-dir.ts'

export const newCertificates = () => ensureCertificates(tempDir(), ['127.0.0.1'], systemClock)

/** On loopback under a CA of its own, for as long as the running test. */
export async function httpsServer(answer: (request: IncomingMessage, response: ServerResponse) => void) {
  const certificates = await newCertificates()
  const requests: IncomingMessage[] = []
  const server = createServer({ cert: certificates.certPem, key: certificates.keyPem }, (request, response) => {
    requests.push(request)
    answer(request, response)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => server.close().closeAllConnections())
  return { ...certificates, requests, url: `https://127.0.0.1:${(server.address() as AddressInfo).port}` }
}
