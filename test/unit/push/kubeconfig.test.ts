import { expect, onTestFinished, test } from 'vitest'
import { systemNetwork } from '../../../shared/net/guarded-agent.ts'
import { accessIn } from '../../../shared/push/kubeconfig.ts'
import { httpsDialer, knock } from '../../../shared/push/line.ts'
import { httpsServer, newCertificates } from '../agent/https-server.ts'

const POLICY = { allowLoopback: false }
const TOKEN = 'the-secret-token'

const config = ({ cluster = {}, user = {}, otherUser = {} }: Record<string, object | undefined>) =>
  JSON.stringify({
    'current-context': 'a',
    contexts: [{ name: 'a', context: { cluster: 'a', user: 'a' } }],
    clusters: [{ name: 'a', cluster: { server: 'https://member.invalid/k8s/', ...cluster } }],
    users: [
      { name: 'a', user: { token: TOKEN, ...user } },
      { name: 'unused', user: otherUser },
    ],
  })

test.each([
  ['users[0].user.exec', config({ user: { exec: { command: 'aws', args: [TOKEN] } } })],
  ['users[1].user.exec', config({ otherUser: { exec: { command: 'aws' } } })],
  ['users[0].user.auth-provider', config({ user: { 'auth-provider': { name: 'oidc' } } })],
  ['users[0].user.tokenFile', config({ user: { tokenFile: 'token' } })],
  ['users[0].user.client-certificate', config({ user: { 'client-certificate': 'cert.pem' } })],
  ['users[0].user.client-key', config({ user: { 'client-key': 'key.pem' } })],
  ['users[0].user.client-key-data', config({ user: { 'client-key-data': btoa(TOKEN) } })],
  ['users[0].user.password', config({ user: { password: TOKEN } })],
  ['users[0].user.token', config({ user: { token: `${TOKEN}\r\nx: y` } })],
  ['users[0].user', config({ user: { token: undefined } })],
  ['clusters[0].cluster.certificate-authority', config({ cluster: { 'certificate-authority': 'ca.pem' } })],
  ['clusters[0].cluster.certificate-authority-data', config({ cluster: { 'certificate-authority-data': 'AAAA' } })],
  ['clusters[0].cluster.proxy-url', config({ cluster: { 'proxy-url': 'http://proxy.invalid' } })],
  ['clusters[0].cluster.insecure-skip-tls-verify', config({ cluster: { 'insecure-skip-tls-verify': true } })],
  ['clusters[0].cluster.server', config({ cluster: { server: 'http://member.invalid' } })],
  ['clusters[0].cluster.server', config({ cluster: { server: `https://me:${TOKEN}@member.invalid` } })],
  ['clusters[0].cluster.server', config({ cluster: { server: 'https://member.invalid/?' } })],
  ['clusters[0].cluster.server', config({ cluster: { server: 'https://0xa9fea9fe' } })],
  ['contexts', config({}).replace('"a"', '"b"')],
  ['line 2', `users:\n  - { token: ${TOKEN} ]`],
])('%s is refused by name, and no secret is quoted', (field, text) => {
  const refusal = expect.objectContaining({
    code: 422,
    message: expect.not.stringContaining(TOKEN),
    details: expect.objectContaining({ causes: [expect.objectContaining({ field })] }),
  })
  expect(() => accessIn(text, POLICY)).toThrow(refusal)
})

test('a token or a client certificate will do, and the server may have a path', async () => {
  expect(accessIn(config({}), POLICY)).toEqual({ server: 'https://member.invalid/k8s', token: TOKEN })
  const { certPem, keyPem } = await newCertificates()
  const user = { token: undefined, 'client-certificate-data': btoa(certPem), 'client-key-data': btoa(keyPem) }
  expect(accessIn(config({ user }), POLICY)).toMatchObject({ cert: certPem, key: keyPem })
})

function knockAt(server: string, ca: string, serverName?: string) {
  const resolve = async () => [{ address: '127.0.0.1', family: 4 }]
  const dialer = httpsDialer({ ...systemNetwork({ allowLoopback: true }), resolve })
  const line = dialer.dial({ server, ca, serverName, token: TOKEN })
  onTestFinished(line.close)
  return knock(line, 'uid')
}

test('a redirect is not followed', async () => {
  const { url, caPem, requests } = await httpsServer((_, response) => response.writeHead(307, { location: '/x' }).end())
  expect(await knockAt(url, caPem)).toContain('307')
  expect(requests).toHaveLength(1)
})

test('a page of text that quotes the token is shown without it', async () => {
  const { url, caPem } = await httpsServer(({ headers }, response) =>
    response.writeHead(401).end(`bad ${headers.authorization}`),
  )
  const line = httpsDialer(systemNetwork({ allowLoopback: true })).dial({ server: url, ca: caPem, token: TOKEN })
  onTestFinished(line.close)
  expect(await line.request({ method: 'GET', path: '/api' })).toMatchObject({ status: 401, body: 'bad Bearer ***' })
})

test('a refusal that quotes the token is shown without it', async () => {
  const { url, caPem } = await httpsServer(({ headers }, response) =>
    response
      .writeHead(401, { 'content-type': 'application/json' })
      .end(JSON.stringify({ message: `bad ${headers.authorization}` })),
  )
  expect(await knockAt(url, caPem)).toMatch(/bad Bearer \*\*\*$/)
})

test("the token goes to no server under another CA, or whose certificate lacks the kubeconfig's name", async () => {
  const { url, caPem, requests } = await httpsServer((_, response) => response.end())
  expect(await knockAt(url, (await newCertificates()).caPem)).toMatch(/certificate/)
  expect(await knockAt(url.replace('127.0.0.1', 'member.invalid'), caPem)).toMatch(/altnames/)
  expect(requests).toEqual([])
})

test('a reply has at most 64 MiB', async () => {
  const { url, caPem } = await httpsServer((request, response) =>
    response.end(Buffer.alloc(Number(request.url?.slice(1)), 'x')),
  )
  const line = httpsDialer(systemNetwork({ allowLoopback: true })).dial({ server: url, ca: caPem, token: TOKEN })
  onTestFinished(line.close)
  const replyOf = (bytes: number) => line.request({ method: 'GET', path: `/${bytes}` })
  expect((await replyOf(64 * 2 ** 20)).status).toBe(200)
  await expect(replyOf(64 * 2 ** 20 + 1)).rejects.toThrow(`the reply is over ${64 * 2 ** 20} bytes`)
})
