import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import * as z from 'zod'
import { type Clock, DAY } from '../../shared/runtime/clock.ts'
import { digest } from '../../shared/runtime/digest.ts'
import type { Certificates } from './certificates.ts'
import { CA_FILE, writePrivateFile } from './data-dir.ts'

const REUSE_MS = 30 * DAY

const keptCertificates = z.object({
  issuedAt: z.number(),
  /** A digest of the CA and the hosts. */
  issuedFor: z.string(),
  certificates: z.object({ caPem: z.string(), caPin: z.string(), certPem: z.string(), keyPem: z.string() }),
})

/** Issuing one, with its library, is a tenth of a restart. So a recent one is used again. */
export async function certificatesFor(dir: string, hosts: readonly string[], clock: Clock): Promise<Certificates> {
  const path = join(dir, 'server-certificate.json')
  const purpose = (): string => digest(JSON.stringify([readFileSync(join(dir, CA_FILE), 'utf8'), hosts]))
  try {
    const kept = keptCertificates.parse(JSON.parse(readFileSync(path, 'utf8')))
    const age = clock.now() - kept.issuedAt
    if (age >= 0 && age < REUSE_MS && kept.issuedFor === purpose()) return kept.certificates
  } catch {
    // It is only a copy, and is made anew.
  }
  const certificates = await (await import('./certificates.ts')).ensureCertificates(dir, hosts, clock)
  writePrivateFile(path, JSON.stringify({ issuedAt: clock.now(), issuedFor: purpose(), certificates }))
  return certificates
}
