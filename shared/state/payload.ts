import type { Blobs } from './blobs.ts'
import type { Cipher } from './cipher.ts'
import type { Item } from './store.ts'

const INLINE_BYTES = 128 * 1024
/** Longer texts go to a blob untried, so that they are not compressed twice. */
const INLINE_CHARACTERS = 1024 * 1024

type Deps = { cipher: Cipher; blobs: Blobs }

/** The attributes that carry a text on an item: sealed in place, or the address of a blob. */
export async function packText(
  { cipher, blobs }: Deps,
  text: string,
): Promise<{ data: Uint8Array } | { blob: string }> {
  const data = text.length <= INLINE_CHARACTERS ? cipher.seal(text) : undefined
  return data && data.length <= INLINE_BYTES ? { data } : { blob: await blobs.put(text) }
}

export async function unpackText({ cipher, blobs }: Deps, item: Item): Promise<string> {
  return typeof item.blob === 'string' ? blobs.get(item.blob) : cipher.open(item.data as Uint8Array)
}

/** For values that are small by construction. */
export const sealJson = (cipher: Cipher, value: unknown): Uint8Array => cipher.seal(JSON.stringify(value))

export const openJson = <T>(cipher: Cipher, sealed: Item[string]): T => JSON.parse(cipher.open(sealed as Uint8Array))
