import { readFileSync, writeFileSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { text } from 'node:stream/consumers'
import { afterEach, expect, test, vi } from 'vitest'
import { httpsMemberApi } from '../../../shared/applier/https-member-api.ts'
import { MemberUnreachable } from '../../../shared/applier/member-api.ts'
import { loadConnection } from '../../../shared/kube/connection.ts'
import { MINUTE } from '../../../shared/runtime/clock.ts'
import { steppedClock } from '../../support/stepped-clock.ts'
import { tempDir } from '../../support/temp-dir.ts'
import { httpsServer, newCertificates } from './https-server.ts'

afterEach(() => vi.unstubAllEnvs())

const GET = { method: 'GET', path: '/' } as const

function write(content: unknown, dir = tempDir(), name = 'config') {
  writeFileSync(join(dir, name), typeof content === 'string' ? content : JSON.stringify(content))
  return join(dir, name)
}

const configFor = ({ url, caPem }: { url: string; caPem: string }, user: unknown = { token: 'secret' }) => ({
  'current-context': 'a',
  contexts: [{ name: 'a', context: { cluster: 'a', user: 'a' } }],
  clusters: [{ name: 'a', cluster: { server: url, 'certificate-authority-data': btoa(caPem) } }],
  users: [{ name: 'a', user }],
})

const somewhere = { url: 'https://127.0.0.1:1', caPem: '' }

test('sends and returns raw JSON over one connection, for DELETE too', async () => {
  const server = await httpsServer(async (request, response) => {
    response.writeHead(429, { 'content-type': 'application/json', 'retry-after': '3' }).end(await text(request))
  })
  const connection = loadConnection({ kubeconfig: write(configFor(server)) })
  const body = { ingress: [{ from: ['é'] }], default: 1 }
  for (const method of ['PATCH', 'DELETE']) {
    expect(await connection.request({ method, path: '/', body })).toEqual({
      status: 429,
      body,
      retryAfterSeconds: 3,
      date: expect.stringMatching(/ GMT$/),
    })
  }
  expect(server.requests[0].headers.authorization).toBe('Bearer secret')
  expect(server.requests[1].socket).toBe(server.requests[0].socket)
})

test('a reply that stalls half way meets the deadline', async () => {
  const server = await httpsServer((_, response) => response.write('{'))
  const connection = loadConnection({ kubeconfig: write(configFor(server)) })
  await expect(connection.request({ ...GET, timeoutMs: 200 })).rejects.toThrow('no answer within 0.2 s')
})

test('a connection that the server dropped while idle costs no error', async () => {
  const server = await httpsServer((request, response) =>
    server.requests.length === 2 ? request.socket.destroy() : response.end('ok'),
  )
  const connection = loadConnection({ kubeconfig: write(configFor(server)) })
  await connection.request(GET)
  expect(await connection.request(GET)).toEqual({ status: 200, body: 'ok', date: expect.any(String) })
})

test('a long poll whose connection is dropped is not sent again', async () => {
  const server = await httpsServer((request, response) =>
    server.requests.length === 2 ? request.socket.destroy() : response.end('ok'),
  )
  const connection = loadConnection({ kubeconfig: write(configFor(server)) })
  await connection.request(GET)
  await expect(connection.request({ ...GET, isHeld: true })).rejects.toMatchObject({ cause: { code: 'ECONNRESET' } })
  expect(server.requests).toHaveLength(2)
})

test('a server under another CA gets no request, and is unreachable', async () => {
  const server = await httpsServer((_, response) => response.end())
  const kubeconfig = write(configFor({ ...server, caPem: (await newCertificates()).caPem }))
  await expect(httpsMemberApi(loadConnection({ kubeconfig }))(GET)).rejects.toThrow(MemberUnreachable)
  expect(server.requests).toEqual([])
})

test('rereads a token file after a minute, and at once on 401', async () => {
  let valid = ['one']
  const server = await httpsServer(({ headers }, response) => {
    const token = headers.authorization?.slice('Bearer '.length) ?? ''
    response.writeHead(valid.includes(token) ? 200 : 401).end(token)
  })
  const dir = tempDir()
  const clock = steppedClock()
  const connection = loadConnection({ kubeconfig: write(configFor(server, { tokenFile: 'token' }), dir) }, clock)
  const tokenUsed = async (inFile: string, accepted: string[]) => {
    write(`${inFile}\n`, dir, 'token')
    valid = accepted
    return (await connection.request(GET)).body
  }
  expect(await tokenUsed('one', ['one'])).toBe('one')
  expect(await tokenUsed('two', ['two'])).toBe('two')
  expect(await tokenUsed('three', ['two', 'three'])).toBe('two')
  await clock.advance(MINUTE)
  expect(await tokenUsed('three', ['two', 'three'])).toBe('three')
})

test('runs an exec plugin once for many requests', async () => {
  const server = await httpsServer(({ headers }, response) => response.end(headers.authorization))
  const runs = join(tempDir(), 'runs')
  const script = `require('fs').appendFileSync(process.env.RUNS, 'x')
    console.log(JSON.stringify({ status: { token: JSON.parse(process.env.KUBERNETES_EXEC_INFO).kind } }))`
  const exec = { command: process.execPath, args: ['-e', script], env: [{ name: 'RUNS', value: runs }] }
  const connection = loadConnection({ kubeconfig: write(configFor(server, { exec })) })
  const replies = await Promise.all([1, 2, 3].map(() => connection.request(GET)))
  expect(replies.map(({ body }) => body)).toEqual(Array(3).fill('Bearer ExecCredential'))
  expect(readFileSync(runs, 'utf8')).toBe('x')
})

test('in a KUBECONFIG list the first to set a name wins, and missing files are skipped', () => {
  const first = write({
    'current-context': 'b',
    clusters: [{ name: 'a', cluster: { server: 'https://127.0.0.1:2/' } }],
  })
  const contexts = [{ name: 'b', context: { cluster: 'a', namespace: 'shop' } }]
  const files = [join(tempDir(), 'missing'), write(''), first, write(configFor(somewhere)), write({ contexts })]
  vi.stubEnv('KUBECONFIG', files.join(delimiter))
  expect(loadConnection()).toMatchObject({ server: 'https://127.0.0.1:2', namespace: 'shop' })
  expect(loadConnection({ context: 'a' }).namespace).toBe('default')
})

test('with no kubeconfig it guesses no server', () => {
  vi.stubEnv('KUBECONFIG', '')
  vi.stubEnv('HOME', tempDir())
  expect(() => loadConnection()).toThrow(/no kubeconfig at .*\.kube\/config/)
})

test.each([
  { content: 'users:\n- user: {token: hunter2\n', error: /^(?!.*hunter2)cannot read kubeconfig .*, line \d/s },
  { content: {}, error: 'has no current-context' },
  { content: { ...configFor(somewhere), users: [] }, error: 'has no user "a"' },
  { content: { clusters: [{ name: 'a', cluster: {} }] }, error: 'clusters[0].cluster.server' },
  { content: configFor({ ...somewhere, url: 'http://127.0.0.1:1' }), error: 'must start with https://' },
  { content: configFor(somewhere, { 'auth-provider': { name: 'oidc' } }), error: 'use an exec plugin' },
])('refuses a bad kubeconfig: $error', ({ content, error }) => {
  expect(() => loadConnection({ kubeconfig: write(content) })).toThrow(error)
})
