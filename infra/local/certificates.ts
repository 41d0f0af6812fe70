import 'reflect-metadata'
import { createHash, createPrivateKey, KeyObject, webcrypto, X509Certificate } from 'node:crypto'
import { link, mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises'
import { isIP } from 'node:net'
import { join } from 'node:path'
import { domainToASCII } from 'node:url'
import * as x509 from '@peculiar/x509'
import { type Clock, DAY } from '../../shared/runtime/clock.ts'
import { messageOf } from '../../shared/runtime/logger.ts'
import { CA_FILE } from './data-dir.ts'

export type Certificates = { caPem: string; caPin: string; certPem: string; keyPem: string }

type Authority = { certificate: x509.X509Certificate; key: webcrypto.CryptoKey }

const P256 = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' }
const CA_DAYS = 30 * 365
/** Apple's systems refuse a server certificate that is valid for more than 825 days. */
const SERVER_DAYS = 820

/** Issues a fresh server certificate for `hosts`, under the CA that is kept in `dir` and made on first use. */
export async function ensureCertificates(dir: string, hosts: readonly string[], clock: Clock): Promise<Certificates> {
  if (hosts.length === 0) throw new Error('a certificate needs at least one host')
  const names = [...new Set(hosts)].map(alternativeName)
  const ca = await ensureAuthority(dir, clock)
  const keys = await newKeys()
  const certificate = await x509.X509CertificateGenerator.create({
    subject: 'CN=hubless',
    issuer: ca.certificate.subjectName,
    publicKey: keys.publicKey,
    signingKey: ca.key,
    signingAlgorithm: P256,
    ...validity(clock, SERVER_DAYS),
    extensions: [
      new x509.BasicConstraintsExtension(false, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
      new x509.SubjectAlternativeNameExtension(names),
      await x509.AuthorityKeyIdentifierExtension.create(ca.certificate.publicKey),
    ],
  })
  return {
    caPem: certificatePem(ca.certificate),
    caPin: createHash('sha256').update(Buffer.from(ca.certificate.rawData)).digest('hex'),
    certPem: certificatePem(certificate),
    keyPem: keyPem(keys.privateKey),
  }
}

function alternativeName(host: string): x509.JsonGeneralName {
  const bare = host.replace(/^\[(.*)\]$/, '$1')
  // A URL's form of an IPv6 address has no dotted part, which the library would misread.
  if (isIP(bare) === 6 && !bare.includes('%')) return { type: 'ip', value: domainToASCII(`[${bare}]`).slice(1, -1) }
  if (isIP(bare) === 4) return { type: 'ip', value: bare }
  const name = /[/?#\\]/.test(host) ? '' : domainToASCII(host)
  if (!/^[\w.-]{1,253}$/.test(name)) throw new Error(`${JSON.stringify(host)} is neither a DNS name nor an IP address`)
  return { type: 'dns', value: name }
}

/** One file holds key and certificate, so that a crash cannot leave one without the other. */
async function ensureAuthority(dir: string, clock: Clock): Promise<Authority> {
  const path = join(dir, CA_FILE)
  const pem = await readFile(path, 'utf8').catch(async (error: NodeJS.ErrnoException) => {
    if (error.code !== 'ENOENT') throw error
    await mkdir(dir, { recursive: true, mode: 0o700 })
    await writeOnce(path, await newAuthorityPem(clock))
    return readFile(path, 'utf8')
  })
  try {
    const key = createPrivateKey(pem)
    const certificate = new X509Certificate(pem)
    if (!certificate.checkPrivateKey(key)) throw new Error('the key does not belong to the certificate')
    const der = key.export({ type: 'pkcs8', format: 'der' })
    return {
      certificate: new x509.X509Certificate(certificate.toString()),
      key: await webcrypto.subtle.importKey('pkcs8', der, P256, false, ['sign']),
    }
  } catch (error) {
    throw new Error(`${path} is damaged (${messageOf(error)}). Restore it: members trust only this CA.`)
  }
}

async function newAuthorityPem(clock: Clock): Promise<string> {
  const keys = await newKeys()
  const certificate = await x509.X509CertificateGenerator.createSelfSigned({
    name: 'CN=hubless CA',
    keys,
    signingAlgorithm: P256,
    ...validity(clock, CA_DAYS),
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
      await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
    ],
  })
  return certificatePem(certificate) + keyPem(keys.privateKey)
}

/** The file appears whole or not at all. Unlike a rename, a link never replaces what another start wrote first. */
async function writeOnce(path: string, content: string): Promise<void> {
  const scratch = await mkdtemp(`${path}.`)
  try {
    await writeFile(join(scratch, 'draft'), content, { mode: 0o600, flush: true })
    await link(join(scratch, 'draft'), path)
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error
  } finally {
    await rm(scratch, { recursive: true })
  }
}

/** Starts a day ago, for clients whose clocks are behind. */
const validity = (clock: Clock, days: number): { notBefore: Date; notAfter: Date } => ({
  notBefore: new Date(clock.now() - DAY),
  notAfter: new Date(clock.now() + days * DAY),
})

const newKeys = (): Promise<webcrypto.CryptoKeyPair> => webcrypto.subtle.generateKey(P256, true, ['sign', 'verify'])

const certificatePem = (certificate: x509.X509Certificate): string => `${certificate.toString('pem')}\n`

const keyPem = (key: webcrypto.CryptoKey): string =>
  KeyObject.from(key).export({ type: 'pkcs8', format: 'pem' }).toString()
