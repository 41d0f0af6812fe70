// A backup is gzipped JSON lines: a header, the items, and their count.
import { createReadStream, createWriteStream, renameSync, rmSync } from 'node:fs'
import { createInterface } from 'node:readline'
import { pipeline } from 'node:stream/promises'
import { createGunzip, createGzip } from 'node:zlib'
import * as z from 'zod'
import { fromPortable, type PortableItem, portableItem } from '../../shared/backup/items.ts'
import { oneLineJson } from '../../shared/kube/json.ts'
import { messageOf } from '../../shared/runtime/logger.ts'
import type { Item } from '../../shared/state/store.ts'

const VERSION = 1
const header = z.object({ hublessBackup: z.int() })
const trailer = z.strictObject({ items: z.int() })

/** The file appears whole or not at all. Returns how many items it has. */
export async function writeBackup(file: string, items: AsyncIterable<PortableItem>): Promise<number> {
  let count = 0
  async function* lines(): AsyncGenerator<string> {
    yield `${JSON.stringify({ hublessBackup: VERSION })}\n`
    for await (const item of items) {
      count++
      yield `${oneLineJson(item)}\n`
    }
    yield `${JSON.stringify({ items: count })}\n`
  }
  const draft = `${file}.${process.pid}.partial`
  try {
    await pipeline(lines, createGzip(), createWriteStream(draft, { mode: 0o600, flush: true }))
    renameSync(draft, file)
  } finally {
    rmSync(draft, { force: true })
  }
  return count
}

async function* linesIn(file: string): AsyncGenerator<string> {
  const input = createGunzip()
  pipeline(createReadStream(file), input).catch(() => undefined)
  const lines = createInterface({ input })
  try {
    yield* lines
  } finally {
    // Left open, it would read on, and throw any later damage with nobody to catch it.
    lines.close()
    input.destroy()
  }
}

export async function* readBackup(file: string): AsyncGenerator<Item> {
  let [lineNumber, count] = [0, 0]
  let total: number | undefined
  try {
    for await (const line of linesIn(file)) {
      lineNumber++
      const value: unknown = JSON.parse(line)
      if (lineNumber === 1) {
        if (header.parse(value).hublessBackup > VERSION) throw new Error('a later release has written it')
        continue
      }
      total = trailer.safeParse(value).data?.items
      if (total !== undefined) continue
      count++
      yield fromPortable(portableItem.parse(value))
    }
    if (total !== count) throw new Error('it is cut short')
  } catch (error) {
    const isForeign = error instanceof z.ZodError || error instanceof SyntaxError
    throw new Error(
      `cannot read the backup ${file}: ${isForeign ? `line ${lineNumber} is not of one` : messageOf(error)}`,
    )
  }
}
