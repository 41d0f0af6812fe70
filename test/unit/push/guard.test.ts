// Nothing here connects: names are resolved, and sockets opened, by the test's own functions.
import { isIP } from 'node:net'
import { expect, test, vi } from 'vitest'
import { refusedUrl } from '../../../shared/net/address-guard.ts'
import { httpsDialer } from '../../../shared/push/line.ts'

const ON_LAMBDA = { allowLoopback: false }
const ON_A_LAPTOP = { allowLoopback: true }

test.each(
  Object.entries({
    metadata: `169.254.169.254 2852039166 0xa9fea9fe 0251.0376.0251.0376 169.254.43518 169.254.169.254. %31%369.254.169.254
      ①⑥⑨.254.169.254 [::ffff:169.254.169.254] [0:0:0:0:0:FFFF:A9FE:A9FE] [::169.254.169.254] [::ffff:0:a9fe:a9fe]
      [64:ff9b::a9fe:a9fe] [2002:a9fe:a9fe::1] [fd00:ec2::254] [fd00:ec2::23] [fd20:ce::254] 100.100.100.200
      168.63.129.16 192.0.0.192 metadata.google.internal METADATA.google.internal. instance-data.ec2.internal`,
    'link-local': '169.254.170.2 [fe80::1] [febf::1] [::ffff:169.254.0.1]',
    unspecified: '0.0.0.0 0 0.1.2.3 [::] [::ffff:0.0.0.0]',
    multicast: '224.0.0.251 255.255.255.255 [ff02::fb]',
    Teredo: '[2001:0:1::1]',
  }).flatMap(([kind, hosts]) => hosts.split(/\s+/).map((host) => [host, kind])),
)('%s is refused everywhere as %s', (host, kind) => {
  for (const policy of [ON_LAMBDA, ON_A_LAPTOP]) expect(refusedUrl(`https://${host}:6443`, policy)).toContain(kind)
})

test.each(['127.0.0.1', '127.1', '2130706433', '127.9.9.9', '[::1]', '[::ffff:7f00:1]', 'localhost', 'a.localhost.'])(
  '%s is refused only where loopback is',
  (host) => {
    expect(refusedUrl(`https://${host}`, ON_LAMBDA)).toContain('loopback')
    expect(refusedUrl(`https://${host}`, ON_A_LAPTOP)).toBeUndefined()
  },
)

test.each(['10.0.0.1', '100.64.0.1', '192.0.2.1', '[fd12::1]', '[64:ff9b::c000:201]', 'metadata.example.com'])(
  '%s is allowed',
  (host) => expect(refusedUrl(`https://${host}`, ON_LAMBDA)).toBeUndefined(),
)

test('a dialer refuses loopback unless it is told otherwise', () => expect(httpsDialer().allowLoopback).toBe(false))

function lineTo(server: string, ...answers: string[][]) {
  const connect = vi.fn((): never => {
    throw new Error('it would have connected')
  })
  const resolve = async (host: string) =>
    (answers.shift() ?? [host]).map((address) => ({ address, family: isIP(address) }))
  const line = httpsDialer({ ...ON_LAMBDA, resolve, connect }).dial({ server, token: 'token' })
  return { connect, close: line.close, request: () => line.request({ method: 'GET', path: '/api' }) }
}

test.each([
  [['169.254.169.254'], 'metadata'],
  [['192.0.2.1', '::ffff:169.254.169.254'], 'metadata'],
  [['fe80::1%eth0'], 'link-local'],
  [['127.0.0.1'], 'loopback'],
  [['nonsense'], 'not an IP address'],
])('a name that resolves to %j is refused as %s', async (addresses, kind) => {
  const { request, connect } = lineTo('https://member.invalid', addresses)
  await expect(request()).rejects.toThrow(new RegExp(`member.invalid resolves to .*${kind}`))
  expect(connect).not.toHaveBeenCalled()
})

test('a stored address is checked again, as when a laptop hub moves to Lambda', async () => {
  const { request, connect } = lineTo('https://[::1]:9001')
  await expect(request()).rejects.toThrow('::1 is a loopback address')
  expect(connect).not.toHaveBeenCalled()
})

test('each connection goes to the addresses just checked, so a name that changes its answer gains nothing', async () => {
  const { request, connect } = lineTo('https://member.invalid', ['192.0.2.1'], ['169.254.169.254'])
  await expect(request()).rejects.toThrow('it would have connected')
  await expect(request()).rejects.toThrow('metadata')
  expect(connect.mock.calls).toEqual([
    [[{ address: '192.0.2.1', family: 4 }], expect.objectContaining({ servername: 'member.invalid' })],
  ])
})

test('a line that is closed during a look-up opens no socket', async () => {
  const { request, connect, close } = lineTo('https://member.invalid', ['192.0.2.1'])
  const asked = request()
  close()
  await expect(asked).rejects.toThrow('closed')
  expect(connect).not.toHaveBeenCalled()
})
