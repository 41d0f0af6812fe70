import * as z from 'zod'
import { digest } from '../../../shared/runtime/digest.ts'
import { parseRateLimits } from '../../../shared/runtime/rate-limits.ts'
import { KEY_BYTES } from '../../../shared/state/cipher.ts'

const MIN_TOKEN_LENGTH = 32

const variables = z
  .object({
    HUBLESS_DOMAIN: z.hostname().optional(),
    HUBLESS_CERTIFICATE_ARN: z.string().startsWith('arn:').optional(),
    HUBLESS_AGENTS_USE_DOMAIN: z.stringbool().default(false),
    HUBLESS_DOORBELL: z.stringbool().default(true),
    HUBLESS_RESERVE_CONCURRENCY: z.stringbool().default(true),
    HUBLESS_ALARM_EMAIL: z.email().optional(),
    HUBLESS_RATE_LIMITS: z.string().optional(),
  })
  .refine((all) => all.HUBLESS_DOMAIN || !(all.HUBLESS_AGENTS_USE_DOMAIN || all.HUBLESS_CERTIFICATE_ARN), {
    path: ['HUBLESS_DOMAIN'],
    message: 'HUBLESS_AGENTS_USE_DOMAIN and HUBLESS_CERTIFICATE_ARN need it',
  })

export type Settings = z.infer<typeof variables>
export type Secrets = Record<'encryptionKey' | 'adminTokenHash', $util.Output<string>>

/** SST loads `.env.STAGE` into the environment. */
export function readSettings(): Settings {
  const { data, error } = variables.safeParse(
    Object.fromEntries(Object.entries(process.env).filter(([, text]) => text)),
  )
  if (error) throw new Error(`a setting is not valid:\n${z.prettifyError(error)}`)
  // A function that is given a bad one would not start.
  parseRateLimits(data.HUBLESS_RATE_LIMITS)
  return data
}

export function checkKey(key: string): string {
  if (z.base64().safeParse(key).success && Buffer.from(key, 'base64').length === KEY_BYTES) return key
  throw new Error(
    `the secret EncryptionKey must be ${KEY_BYTES} bytes in base64: \`openssl rand -base64 ${KEY_BYTES}\``,
  )
}

export function hashToken(token: string): string {
  if (/^[!-~]+$/.test(token) && token.length >= MIN_TOKEN_LENGTH) return digest(token)
  throw new Error(`the secret AdminToken must be at least ${MIN_TOKEN_LENGTH} ASCII characters, with no spaces`)
}

/** Only the token's digest is deployed. */
export const readSecrets = (): Secrets => ({
  encryptionKey: new sst.Secret('EncryptionKey').value.apply(checkKey),
  adminTokenHash: new sst.Secret('AdminToken').value.apply(hashToken),
})
