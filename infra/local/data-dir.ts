import { readFileSync, renameSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import * as z from 'zod'
import type { Random } from '../../shared/runtime/random.ts'
import { KEY_BYTES } from '../../shared/state/cipher.ts'

const keptSettings = z.object({
  port: z.int().optional(),
  adminToken: z.string().min(1),
  encryptionKey: z.base64(),
  /** While the key is being changed. */
  nextEncryptionKey: z.base64().optional(),
  /** For the backups from before each change. */
  formerEncryptionKeys: z.array(z.base64()).optional(),
})

/** What `hubless up` keeps across restarts, beside the store and never in it. */
export type KeptSettings = z.infer<typeof keptSettings>

export const CA_FILE = 'ca-with-key.pem'

export const settingsPath = (dir: string): string => join(dir, 'hub.json')
export const statePath = (dir: string): string => join(dir, 'state.db')

/** Whole or not at all, and for the owner's eyes only. */
export function writePrivateFile(path: string, text: string): void {
  writeFileSync(`${path}.new`, text, { mode: 0o600, flush: true })
  renameSync(`${path}.new`, path)
}

export function readSettings(dir: string, random: Random): KeptSettings {
  try {
    return keptSettings.parse(JSON.parse(readFileSync(settingsPath(dir), 'utf8')))
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ENOENT') {
      // A parse error would quote the secrets.
      const why = (error as NodeJS.ErrnoException).code ?? 'it is damaged'
      throw new Error(
        `cannot read ${settingsPath(dir)} (${why}); it holds the encryption key, so restore it rather than delete it`,
      )
    }
    return {
      adminToken: `hubless-admin.${random.bytes(32).toString('base64url')}`,
      encryptionKey: random.bytes(KEY_BYTES).toString('base64'),
    }
  }
}

export const writeSettings = (dir: string, settings: KeptSettings): void =>
  writePrivateFile(settingsPath(dir), `${JSON.stringify(settings, null, 2)}\n`)
