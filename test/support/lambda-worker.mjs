// One instance of a function, as Lambda's Node runtime runs it: one event at a time, and frozen in between.
import { readFileSync } from 'node:fs'
import { Writable } from 'node:stream'
import { finished } from 'node:stream/promises'
import { setImmediate as nextTurn } from 'node:timers/promises'
import tls from 'node:tls'
import { pathToFileURL } from 'node:url'
import { parentPort, receiveMessageOnPort, workerData } from 'node:worker_threads'

const { file, exported, thaw } = workerData
const streaming = new WeakSet()

globalThis.awslambda = {
  streamifyResponse: (handler) => streaming.add(handler) && handler,
  HttpResponseStream: { from: (stream, head) => Object.assign(stream, { head }) },
}

// Node reads this variable only when a process starts.
const { createSecureContext } = tls
tls.createSecureContext = (options) =>
  createSecureContext({ ...options, ca: readFileSync(process.env.NODE_EXTRA_CA_CERTS) })

// A worker's own output would wait for the thaw.
for (const output of [process.stdout, process.stderr]) {
  output.write = (text) => parentPort.postMessage({ log: String(text) }) ?? true
}

async function invoke(handler, { event, deadline, requestId }) {
  const context = { awsRequestId: requestId, getRemainingTimeInMillis: () => deadline - Date.now() }
  if (!streaming.has(handler)) return JSON.stringify((await handler(JSON.parse(event), context)) ?? null)
  const stream = new Writable({
    write(chunk, _, done) {
      // The status and headers leave only with a write.
      parentPort.postMessage({ head: this.head, chunk })
      done()
    },
  })
  await handler(JSON.parse(event), stream, context)
  await finished(stream)
  return 'null'
}

const handler = (await import(pathToFileURL(file)))[exported]
for (;;) {
  Atomics.wait(thaw, 0, 0)
  Atomics.store(thaw, 0, 0)
  const outcome = await invoke(handler, receiveMessageOnPort(parentPort).message).then(
    (result) => ({ result }),
    (error) => ({ error: error.stack }),
  )
  await nextTurn()
  parentPort.postMessage(outcome)
}
