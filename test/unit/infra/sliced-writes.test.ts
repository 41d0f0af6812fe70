import { once } from 'node:events'
import { connect } from 'node:tls'
import { expect, test } from 'vitest'
import { writeInSlices } from '../../../infra/local/sliced-writes.ts'
import { apiClient } from '../../support/api-client.ts'
import { httpsServer } from '../agent/https-server.ts'

const textOf = (length: number) => Array.from({ length }, (_, at) => (at % 7 ? at % 10 : 'é')).join('')

/** Answers `/N` with N characters. */
async function slicingServer() {
  const server = await httpsServer(({ socket, url }, response) => {
    writeInSlices(socket)
    response.end(textOf(Number(url?.slice(1))))
  })
  function ask(length: number) {
    const socket = connect({ host: '127.0.0.1', port: Number(new URL(server.url).port), ca: server.caPem })
    socket.write(`GET /${length} HTTP/1.1\r\nhost: hub\r\nconnection: close\r\n\r\n`)
    return socket
  }
  return { ...server, ask, client: apiClient({ server: server.url, ca: server.caPem, token: 'none' }) }
}

test('replies of any length arrive whole, one after another on one connection', async () => {
  const { client, requests } = await slicingServer()
  for (const length of [0, 700, 1000, 3000, 8000, 300_000, 1])
    expect(await client.get(`/${length}`)).toBe(textOf(length))
  expect(new Set(requests.map(({ socket }) => socket)).size).toBe(1)
})

test.each([
  [3000, 1000],
  [100_000, 16_000],
])('a reply of %i characters comes in records of up to %i bytes', async (length, most) => {
  const sizes: number[] = []
  const socket = (await slicingServer()).ask(length).on('data', (record) => sizes.push(record.length))
  await once(socket, 'close')
  expect(Math.max(...sizes)).toBe(most)
})

test('a client that hangs up in the middle of a reply harms no other', async () => {
  const { ask, client, requests } = await slicingServer()
  const socket = ask(2_000_000)
  await once(socket, 'data')
  socket.destroy()
  await new Promise((closed) => requests[0].socket.on('close', closed))
  expect(await client.get('/3000')).toBe(textOf(3000))
})
