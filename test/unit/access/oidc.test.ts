import { SignJWT, UnsecuredJWT } from 'jose'
import { expect, test, vi } from 'vitest'
import { httpsDialer } from '../../../shared/push/line.ts'
import { HOUR, MINUTE } from '../../../shared/runtime/clock.ts'
import { silentLogger } from '../../../shared/runtime/logger.ts'
import type { TestHubOptions } from '../../support/hub.ts'
import { anIssuer } from '../../support/issuer.ts'
import { aConfigMap, aNamespace } from '../../support/objects.ts'
import { skippingClock } from '../../support/state.ts'
import { aHub, OWN, own, WHO_AM_I } from './world.ts'

const aGrant = (name: string, spec: object) => own('AccessGrant', name, { provider: 'corp', role: 'viewer', ...spec })

async function withIssuer(provider: object = {}, options: TestHubOptions = {}) {
  const clock = skippingClock()
  const warn = vi.fn()
  const [hub, issuer] = await Promise.all([
    aHub({ clock, logger: { ...silentLogger, warn }, ...options }),
    anIssuer(clock.now),
  ])
  await hub.apply(issuer.provider('corp', provider), aGrant('ada', { subjects: ['ada'] }))
  const whoIs = (bearer: string, workspace = 'root') => hub.within(workspace, bearer).call('POST', WHO_AM_I, {})
  const statusOf = async (claims: object = {}) => (await whoIs(await issuer.sign(claims))).status
  return { hub, issuer, clock, whoIs, statusOf, logged: () => JSON.stringify(warn.mock.calls) }
}

test('groups and subjects give roles, which end with their grant', async () => {
  const { hub, issuer, whoIs, statusOf } = await withIssuer()
  await hub.apply(
    aNamespace('shop'),
    aGrant('devs', { groups: ['devs'], role: 'editor', namespaces: ['shop'] }),
    aGrant('ci', { subjects: ['repo:acme/shop:*'] }),
  )
  const bearer = await issuer.sign({ groups: ['devs', 'system:masters'] })
  expect((await whoIs(bearer)).body.status.userInfo).toEqual({
    username: 'oidc:root/corp/ada',
    groups: ['oidc:root/corp/devs', 'oidc:root/corp/system:masters', 'system:authenticated'],
  })
  const ada = hub.within('root', bearer)
  await ada.apply(aConfigMap('shop', 'a'))
  await ada.must('GET', '/api/v1/configmaps')
  await expect(ada.apply(aConfigMap('default', 'a'))).rejects.toThrow('403')

  expect(await statusOf({ sub: 'repo:acme/shop:ref:refs/heads/main' })).toBe(201)
  expect(await statusOf({ sub: 'bo', groups: 'devs' })).toBe(201)
  for (const sub of ['repo:acme/shopping:x', 'adam', 'devs']) expect(await statusOf({ sub })).toBe(403)

  await hub.must('DELETE', `${OWN}/accessgrants/devs`)
  await expect(ada.apply(aConfigMap('shop', 'b'))).rejects.toThrow('403')
  expect(issuer.requests).toHaveLength(2)
})

test('a token has at most 16 KiB', async () => {
  const { issuer, whoIs } = await withIssuer()
  // Base64 skips every fourth length, so the header is padded too.
  const sign = (bytes: number) =>
    new SignJWT({ iss: issuer.url, aud: 'hubless', sub: 'ada', exp: 2 ** 32, padding: 'x'.repeat(bytes) })
      .setProtectedHeader({ alg: 'ES256', kid: 'first', padding: 'x' })
      .sign(issuer.state.key.privateKey)
  const room = Math.floor(((16_384 - (await sign(0)).length) * 3) / 4)
  const near = await Promise.all([-1, 0, 1, 2].map((more) => sign(room + more)))
  const [full = '', over = ''] = [16_384, 16_385].map((wanted) => near.find(({ length }) => length === wanted))
  expect([full.length, over.length]).toEqual([16_384, 16_385])
  expect((await whoIs(full)).status).toBe(201)
  expect(await whoIs(over)).toMatchObject({ status: 401, body: { message: expect.stringContaining('16 KiB') } })
})

test('a token is refused, with the cause, unless all of it is right', async () => {
  const { issuer, whoIs, clock } = await withIssuer({ requiredClaims: [{ claim: 'org', value: 'acme' }] })
  const seconds = clock.now() / 1000
  const good = { iss: issuer.url, aud: 'hubless', sub: 'ada', org: 'acme', exp: seconds + 300 }
  const publicKeyAsSecret = Buffer.from(JSON.stringify(issuer.state.key.jwk))
  expect((await whoIs(await issuer.sign(good))).status).toBe(201)

  const cases: [string, string | Promise<string>][] = [
    ['"aud"', issuer.sign({ ...good, aud: 'another' })],
    ['"exp"', issuer.sign({ ...good, exp: seconds - 60 })],
    ['"exp"', issuer.sign({ ...good, exp: undefined })],
    ['"nbf"', issuer.sign({ ...good, nbf: seconds + 120 })],
    ['"org"', issuer.sign({ ...good, org: 'other' })],
    ['"sub"', issuer.sign({ ...good, sub: 'ada\u001b[2J' })],
    ['no IdentityProvider', issuer.sign({ ...good, iss: `${issuer.url}/` })],
    ['signature', issuer.sign(good, await issuer.newKey('first'))],
    ['"alg"', new UnsecuredJWT(good).encode()],
    ['"alg"', new SignJWT(good).setProtectedHeader({ alg: 'HS256', kid: 'first' }).sign(publicKeyAsSecret)],
  ]
  for (const [cause, bearer] of cases) {
    expect(await whoIs(await bearer)).toMatchObject({ status: 401, body: { message: expect.stringContaining(cause) } })
  }
})

test('an email address counts unless the issuer says that it is unverified', async () => {
  const { statusOf } = await withIssuer({ subjectClaim: 'email' })
  expect(await statusOf({ sub: '1', email: 'ada', email_verified: true })).toBe(201)
  expect(await statusOf({ sub: '1', email: 'ada', email_verified: false })).toBe(401)
})

test("a workspace's own provider cannot speak for the one above it", async () => {
  const { hub, issuer, whoIs } = await withIssuer()
  const team = await hub.createWorkspace('root:team')
  await team.apply(
    issuer.provider('corp', { audiences: ['team'] }),
    aGrant('bo', { provider: 'root/corp', subjects: ['bo'] }),
  )
  const statusIn = async (workspace: string, claims: object) =>
    (await whoIs(await issuer.sign(claims), workspace)).status

  expect(await statusIn('root:team', { sub: 'ada' })).toBe(201)
  expect(await statusIn('root:team', { sub: 'bo' })).toBe(201)
  expect(await statusIn('root', { sub: 'bo' })).toBe(403)
  for (const sub of ['ada', 'bo']) expect(await statusIn('root:team', { sub, aud: 'team' })).toBe(403)
  expect(await statusIn('root', { aud: 'team' })).toBe(401)
})

test('keys follow a rotation, outlast a short outage, and are not fetched for every unknown one', async () => {
  const { issuer, clock, statusOf, whoIs } = await withIssuer()
  expect(await statusOf()).toBe(201)
  const old = issuer.state.key
  issuer.state.key = await issuer.newKey('second')
  clock.skip(MINUTE)
  expect(await statusOf()).toBe(201)
  for (let again = 0; again < 5; again++) expect((await whoIs(await issuer.sign({}, old))).status).toBe(401)
  expect(issuer.requests).toHaveLength(4)

  issuer.state.isDown = true
  clock.skip(30 * MINUTE)
  expect(await statusOf()).toBe(201)
  clock.skip(HOUR)
  expect(await statusOf()).toBe(503)
  issuer.state.isDown = false
  clock.skip(MINUTE)
  expect(await statusOf()).toBe(201)
})

test('a hub that may not call loopback does not call an issuer there', async () => {
  const { issuer, statusOf, logged } = await withIssuer({}, { dialer: httpsDialer() })
  expect(await statusOf()).toBe(503)
  expect(logged()).toContain('loopback')
  expect(issuer.requests).toEqual([])
})

test('a discovery document is held to the guard and to its issuer', async () => {
  const { issuer, clock, statusOf, logged } = await withIssuer()
  for (const [discovery, cause] of [
    [{ jwks_uri: `${issuer.url.replace('https', 'http')}/keys` }, 'must be an https'],
    [{ issuer: `${issuer.url}/other` }, 'another issuer'],
  ] as const) {
    issuer.state.discovery = discovery
    clock.skip(MINUTE)
    expect(await statusOf()).toBe(503)
    expect(logged()).toContain(cause)
  }
  expect(issuer.requests.map(({ url }) => url)).not.toContain('/keys')
})

test('a bad provider or grant is refused by field', async () => {
  const { hub, issuer } = await withIssuer()
  for (const [object, field] of [
    [issuer.provider('p', { issuer: issuer.url.replace('https', 'http') }), 'spec.issuer'],
    [issuer.provider('p', { audiences: [] }), 'spec.audiences'],
    [issuer.provider('p', { certificateAuthority: 'ca.pem' }), 'spec.certificateAuthority'],
    [aGrant('g', {}), 'subjects or groups'],
    [aGrant('g', { subjects: ['*'] }), 'spec.subjects[0]'],
    [aGrant('g', { groups: ['a'], namespaces: [] }), 'spec.namespaces'],
    [aGrant('g', { groups: ['a'], role: 'owner' }), 'spec.role'],
    [aGrant('g', { groups: ['a'], provider: 'root:team/corp' }), 'spec.provider'],
  ] as const) {
    await expect(hub.apply(object)).rejects.toThrow(field)
  }
})
