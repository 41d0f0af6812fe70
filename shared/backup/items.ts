// Items as they travel in a backup. Sealed values stay sealed.
import * as z from 'zod'
import { mapValues } from '../runtime/collections.ts'
import type { Item, Page, Store } from '../state/store.ts'

/** Every item of the table, in pages and in no order. Only a backup and a change of key need it. */
export type Scan = (after?: string) => Promise<Page<Item>>

export type Table = { store: Store; scan: Scan }

const bytes = z.strictObject({ base64: z.base64() })

export const portableItem = z
  .object({ pk: z.string(), sk: z.string() })
  .catchall(z.union([z.string(), z.number(), bytes]))
export type PortableItem = z.infer<typeof portableItem>

export const toPortable = (item: Item): PortableItem =>
  mapValues(item, (value) =>
    value instanceof Uint8Array ? { base64: Buffer.from(value).toString('base64') } : value,
  ) as PortableItem

export const fromPortable = (item: PortableItem): Item =>
  mapValues(item, (value) => (typeof value === 'object' ? Buffer.from(value.base64, 'base64') : value)) as Item

/** The part of a partition key before its first `#`, and the workspace that follows in most. */
export function partsOf({ pk }: { pk: string }): { family: string; workspace: string } {
  const [family = '', workspace = ''] = pk.split('#')
  return { family, workspace }
}

export async function* everyPage<T>(read: (after?: string) => Promise<Page<T>>): AsyncGenerator<T[]> {
  let after: string | undefined
  do {
    const page = await read(after)
    yield page.items
    after = page.next
  } while (after !== undefined)
}
