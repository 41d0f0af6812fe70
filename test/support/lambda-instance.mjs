// One instance of a function, as Lambda's Node runtime runs it: one event at a time, and frozen in between.
// Events come on stdin, and replies leave on stdout, as lines of JSON. All that the function prints goes to stderr.
import { readSync } from 'node:fs'
import { Writable } from 'node:stream'
import { finished } from 'node:stream/promises'
import { pathToFileURL } from 'node:url'

const [file, exported] = process.argv.slice(2)
const streaming = new WeakSet()

globalThis.awslambda = {
  streamifyResponse: (handler) => streaming.add(handler) && handler,
  HttpResponseStream: { from: (stream, head) => Object.assign(stream, { head }) },
}

const write = process.stdout.write.bind(process.stdout)
process.stdout.write = process.stderr.write.bind(process.stderr)
const say = (message) => new Promise((resolve) => write(`${JSON.stringify(message)}\n`, resolve))

// Node makes a pipe non-blocking, and has no public way back.
process.stdin._handle.setBlocking(true)

/** It blocks, so no timer or socket of the function runs meanwhile. */
function nextInvocation() {
  const chunks = []
  while (chunks.at(-1)?.at(-1) !== 10) {
    const chunk = Buffer.allocUnsafe(65_536)
    const length = readSync(0, chunk)
    if (length === 0) process.exit()
    chunks.push(chunk.subarray(0, length))
  }
  return JSON.parse(Buffer.concat(chunks))
}

async function invoke(handler, { event, deadline, requestId }) {
  const context = { awsRequestId: requestId, getRemainingTimeInMillis: () => deadline - Date.now() }
  if (!streaming.has(handler)) return JSON.stringify((await handler(event, context)) ?? null)
  const stream = new Writable({
    write(chunk, _, done) {
      // The status and headers leave only with a write.
      say({ head: this.head, chunk: chunk.toString('base64') }).then(done)
    },
  })
  await handler(event, stream, context)
  await finished(stream)
  return 'null'
}

const handler = (await import(pathToFileURL(file)))[exported]
await say({ result: 'null' })
for (;;) {
  await invoke(handler, nextInvocation()).then(
    (result) => say({ result }),
    (error) => say({ error: error.stack }),
  )
}
