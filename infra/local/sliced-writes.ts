import { Socket } from 'node:net'
import { promisify } from 'node:util'

/** With a TLS record's framing, these fit the first buffer that Node gives a connection, and the second. */
const SMALL_SLICE_BYTES = 1000
const LARGE_SLICE_BYTES = 16_000
/** Each slice takes a turn of the event loop, so a longer reply goes in large ones. */
const MOST_SMALL_SLICES = 8

type Piece = { chunk: string | Buffer; encoding: BufferEncoding }
type Done = (error?: Error | null) => void

const { _write: writeWhole, _writev: writeAllWhole } = Socket.prototype
const writeSlice = promisify(writeWhole)

async function writeSlices(socket: Socket, bytes: Buffer): Promise<void> {
  const size = bytes.length > MOST_SMALL_SLICES * SMALL_SLICE_BYTES ? LARGE_SLICE_BYTES : SMALL_SLICE_BYTES
  for (let at = 0; at < bytes.length; at += size)
    await writeSlice.call(socket, bytes.subarray(at, at + size), 'buffer' as BufferEncoding)
}

function writeAll(this: Socket, pieces: Piece[], done: Done): void {
  const length = pieces.reduce((sum, { chunk, encoding }) => sum + Buffer.byteLength(chunk, encoding), 0)
  if (length <= SMALL_SLICE_BYTES) return void writeAllWhole?.call(this, pieces, done)
  const parts = pieces.map(({ chunk, encoding }) => (typeof chunk === 'string' ? Buffer.from(chunk, encoding) : chunk))
  writeSlices(this, Buffer.concat(parts)).then(() => done(), done)
}

function writeOne(this: Socket, chunk: Piece['chunk'], encoding: BufferEncoding, done: Done): void {
  writeAll.call(this, [{ chunk, encoding }], done)
}

/**
 * Node grows a TLS connection's output buffer to its largest write, and keeps it for as long as the connection lasts.
 * So a work of 100 KB would cost a hub with 10,000 members a gigabyte for good, unless it is written in slices.
 */
export function writeInSlices(socket: Socket): void {
  socket._write = writeOne
  socket._writev = writeAll
}

export const writesInSlices = (socket: Socket): boolean => socket._write === writeOne
