import { X509Certificate } from 'node:crypto'
import { once } from 'node:events'
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:https'
import type { AddressInfo } from 'node:net'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { ensureCertificates } from '../../../infra/local/certificates.ts'
import { certificatesFor } from '../../../infra/local/kept-certificates.ts'
import { DAY, systemClock } from '../../../shared/runtime/clock.ts'
import { apiClient } from '../../support/api-client.ts'
import { steppedClock } from '../../support/stepped-clock.ts'
import { tempDir } from '../../support/temp-dir.ts'

const issue = (dir: string, hosts = ['127.0.0.1']) => ensureCertificates(dir, hosts, systemClock)

test("a client that has the first start's CA trusts a later start, and one with another CA does not", async () => {
  const dir = tempDir()
  const first = await issue(dir, ['old.example'])
  const { certPem, keyPem } = await issue(dir)
  const server = createServer({ cert: certPem, key: keyPem }, (_, reply) => reply.end('hello')).listen(0, '127.0.0.1')
  onTestFinished(() => void server.close())
  await once(server, 'listening')
  const url = `https://127.0.0.1:${(server.address() as AddressInfo).port}`
  const getWith = (ca: string) => apiClient({ server: url, ca, token: 'none' }).get('/')

  expect(await getWith(first.caPem)).toBe('hello')
  await expect(getWith((await issue(tempDir())).caPem)).rejects.toThrow('certificate')
})

test('names every host, starts a day early, and pins the CA', async () => {
  const clock = steppedClock()
  const hosts = ['Hub.example', 'bücher.example', '10.0.0.1', '::1', '[2001:db8::7]', '::ffff:10.0.0.2', '::']
  const { caPem, caPin, certPem } = await ensureCertificates(tempDir(), hosts, clock)
  const [ca, certificate] = [new X509Certificate(caPem), new X509Certificate(certPem)]

  for (const name of ['hub.example', 'xn--bcher-kva.example']) expect(certificate.checkHost(name)).toBe(name)
  for (const ip of ['10.0.0.1', '::1', '2001:db8::7', '::ffff:10.0.0.2', '::']) expect(certificate.checkIP(ip)).toBe(ip)
  for (const { validFrom } of [ca, certificate]) expect(Date.parse(validFrom)).toBe(clock.now() - DAY)
  expect(caPin).toBe(ca.fingerprint256.replaceAll(':', '').toLowerCase())
  expect(caPem).not.toContain('PRIVATE')
})

test('starts that race agree on one CA, in one private file', async () => {
  const dir = tempDir()
  const [one, other] = await Promise.all([issue(dir), issue(dir)])
  expect(one.caPin).toBe(other.caPin)
  expect(readdirSync(dir).map((name) => statSync(join(dir, name)).mode & 0o777)).toEqual([0o600])
})

test('a damaged CA is reported, not replaced', async () => {
  const dir = tempDir()
  const path = join(dir, 'ca-with-key.pem')
  writeFileSync(path, 'damaged')
  await expect(issue(dir)).rejects.toThrow(`${path} is damaged`)
  expect(readFileSync(path, 'utf8')).toBe('damaged')
})

test.each(['', 'a b', 'hub:8443', 'hub/path', 'fe80::1%eth0'])('refuses the host %j', async (host) => {
  await expect(issue(tempDir(), [host])).rejects.toThrow('neither a DNS name nor an IP address')
})

test('a restart serves the same certificate, unless it is a month old, or the hosts or the CA have changed', async () => {
  const [dir, clock] = [tempDir(), steppedClock()]
  const serve = async (host = 'a.example') => (await certificatesFor(dir, [host], clock)).certPem
  const first = await serve()
  expect(await serve()).toBe(first)
  expect(readdirSync(dir).map((name) => statSync(join(dir, name)).mode & 0o777)).toEqual([0o600, 0o600])

  await clock.advance(30 * DAY)
  expect(await serve()).not.toBe(first)
  expect(new X509Certificate(await serve('b.example')).checkHost('b.example')).toBe('b.example')
  writeFileSync(join(dir, 'ca-with-key.pem'), 'damaged')
  await expect(serve('b.example')).rejects.toThrow('is damaged')
})
