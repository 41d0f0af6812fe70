import { randomBytes } from 'node:crypto'
import { EventEmitter, once } from 'node:events'
import { deflateSync } from 'node:zlib'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { requireModest } from '../../shared/git/pack.ts'
import { syncSource } from '../../shared/git/sync.ts'
import { MAX_DOWNLOAD_MIB, openTransport } from '../../shared/git/transport.ts'
import { systemNetwork } from '../../shared/net/guarded-agent.ts'
import { readDecision } from '../../shared/placements/decision.ts'
import { httpsDialer } from '../../shared/push/line.ts'
import { HOUR, MINUTE, SECOND } from '../../shared/runtime/clock.ts'
import type { Json } from '../support/api-client.ts'
import { eventually, startFleet } from '../support/fleet.ts'
import { aGitServer, type Files, fromGithub, githubPush } from '../support/git-server.ts'
import { aConfigMap, aNamespace, aPlacement, conditionIn } from '../support/objects.ts'
import { skippingClock } from '../support/state.ts'
import { as, OWN } from '../unit/access/world.ts'
import { httpsServer } from '../unit/agent/https-server.ts'
import { annotated } from '../unit/placements/world.ts'
import { aTrigger, hookOn } from '../unit/triggers/world.ts'

const SOURCE = `${OWN}/namespaces/default/gitsources/shop`
const PLACEMENT = 'clusterresourceplacements.fleet.azure.com/shop'

const map = (name: string, value = '1') => aConfigMap('shop', name, { value })
const SHOP: Files = {
  'app/ns.yaml': aNamespace('shop'),
  'app/placement.yml': aPlacement('shop'),
  'app/a.yaml': map('a'),
}
const short = (commit: string) => commit.slice(0, 12)

async function start(files: Files = SHOP, spec: object = {}) {
  const clock = skippingClock()
  const [fleet, server] = await Promise.all([startFleet({ clock, sweepMs: HOUR }), aGitServer()])
  const first = server.push(files)
  const hook = await hookOn(fleet, aTrigger({ sync: { gitSource: 'shop' } }))
  const source = (): Promise<Json> => fleet.must('GET', SOURCE)
  const until = (expected: object): Promise<Json> =>
    eventually(async () => {
      const { status, metadata } = await source()
      const ready = conditionIn({ status }, 'Ready')
      expect({ ...status, ...ready }).toMatchObject({ ...expected, observedGeneration: metadata.generation })
      return { ...status, ...ready }
    })
  await fleet.apply(server.source({ path: 'app', ...spec }))
  await until({})
  return {
    ...{ fleet, server, clock, hook, first, source, until },
    /** Pushes, tells the hub as GitHub would, and gives the delivery's outcome. */
    push: (changes: Files) => hook.deliver(githubPush(hook.secret, server.push(changes))),
    held: async (): Promise<string[]> =>
      (await fleet.must('GET', '/api/v1/namespaces/shop/configmaps')).items.map(
        ({ metadata, data }) => `${metadata.name}=${data.value}`,
      ),
    releases: async () => (await readDecision(fleet.hub.open('root'), PLACEMENT))?.course?.history.releases.length,
    poll: async (expected: object) => {
      await eventually(async () => {
        clock.skip(5 * MINUTE)
        await fleet.sweep()
        expect((await source()).status).toMatchObject(expected)
      })
    },
  }
}

test('S3: a broken commit and then an empty folder leave all six objects, and a good commit applies', async () => {
  const names = ['a', 'b', 'c', 'd', 'e', 'f']
  const six = (value: string) => Object.fromEntries(names.map((name) => [`app/${name}.yaml`, map(name, value)]))
  const { fleet, server, push, until, held, first, releases } = await start({ ...SHOP, ...six('1') })
  const member = await fleet.join('paris')
  await fleet.settled('shop')
  const placed = () => names.map((name) => member.find('ConfigMap', name))
  const before = placed()

  const broken = await push({ ...six('2'), 'app/f.yaml': 'kind: ConfigMap\nmetadata:\n  name: f\n name: g\n' })
  expect(broken).toMatchObject({ outcome: 'Failed', commit: server.git('rev-parse', 'HEAD') })
  const { message } = await until({
    status: 'False',
    reason: 'Unreadable',
    commit: first,
    observedCommit: broken.commit,
  })
  expect(message).toMatch(
    new RegExp(`^commit ${short(broken.commit)}: app/f.yaml, line 4: .* last good commit, ${short(first)}, stays$`),
  )

  const invalid = await push({ 'app/f.yaml': `# f\n---\n${JSON.stringify({ ...map('f'), dataa: {} })}` })
  expect(invalid.message).toMatch(/app\/f.yaml, line [23]: ConfigMap shop\/f: .*dataa/)

  expect(await push({ app: null })).toMatchObject({
    outcome: 'Held',
    message: expect.stringContaining('app holds no manifests'),
  })
  await until({ reason: 'Held', commit: first, members: [{ name: 'paris', commit: first }] })
  expect(await held()).toEqual(names.map((name) => `${name}=1`))
  expect(placed()).toEqual(before)
  expect(await releases()).toBe(1)

  const good = await push({ ...SHOP, ...six('3') })
  expect(good).toMatchObject({ outcome: 'Applied', placements: [PLACEMENT] })
  expect((await until({ reason: 'Synced', commits: [{ commit: good.commit, members: 1 }] })).holdToken).toBeUndefined()
  expect(placed().map(({ metadata, data }) => [metadata.uid, data.value])).toEqual(
    before.map(({ metadata }) => [metadata.uid, '3']),
  )
})

test('S24: deliveries out of order go to the head once, a poll finds a lost one, and a force push is followed', async () => {
  const { fleet, server, hook, first, held, releases, poll } = await start()
  await fleet.join('paris')
  await fleet.settled('shop')
  const [c2, c3] = [server.push({ 'app/a.yaml': map('a', '2') }), server.push({ 'app/a.yaml': map('a', '3') })]
  const outcomes: string[] = []
  for (const commit of [c3, c2, c3]) {
    outcomes.push((await hook.deliver(githubPush(hook.secret, commit))).outcome)
    expect(await held()).toEqual(['a=3'])
    await fleet.settled('shop')
  }
  expect(outcomes).toEqual(['Applied', 'Unchanged', 'Unchanged'])
  expect([await releases(), server.fetches()]).toEqual([2, 2])

  await poll({ commit: server.push({ 'app/a.yaml': map('a', '4') }) })
  expect(await held()).toEqual(['a=4'])
  server.git('push', '--force', server.bare, `${first}:refs/heads/main`)
  expect(await hook.deliver(githubPush(hook.secret, first))).toMatchObject({ commit: first })
  expect(await held()).toEqual(['a=1'])
})

test('a pass that is slow with an old commit does not undo a newer one', async () => {
  const { fleet, server, push, held } = await start()
  const ws = fleet.hub.open('root')
  server.push({ 'app/a.yaml': map('a', 'old') })
  // The pack of the old commit is on its way while the new one lands.
  server.state.intercept = async ({ method, headers }) => {
    if (method !== 'POST' || headers['git-protocol']) return
    server.state.intercept = () => false
    server.git('push', server.bare, 'HEAD:refs/heads/kept')
    await push({ 'app/a.yaml': map('a', 'new') })
  }
  expect(
    await syncSource(ws, (await ws.log.read()).get('gitsources.hubless.dev', 'default', 'shop') as never),
  ).toBeUndefined()
  expect(await held()).toEqual(['a=new'])
})

test('status holds the commit that each member has confirmed', async () => {
  const { fleet, push, until, first } = await start()
  const [, rome] = await Promise.all([fleet.join('paris'), fleet.join('rome')])
  await until({ commits: [{ commit: first, members: 2 }] })
  const { commit: idle, outcome } = await push({ 'README.md': 'words' })
  expect(outcome).toBe('Unchanged')
  await until({ commits: [{ commit: idle, members: 2 }] })

  const paused = { 'app/placement.yml': annotated(aPlacement('shop'), { paused: 'true' }) }
  const { commit: waiting } = await push({ ...paused, 'app/a.yaml': map('a', '2') })
  await until({ commit: waiting, commits: [{ commit: idle, members: 2 }] })

  await rome.stop()
  const { commit } = await push({ 'app/placement.yml': aPlacement('shop') })
  const { members } = await until({
    members: [
      { name: 'rome', progress: 'Pending' },
      { name: 'paris', commit, placement: PLACEMENT },
    ],
  })
  expect(members[0].commit).toBeUndefined()
})

describe('pruning', () => {
  test('takes only what the source applied, and holds a placement or a namespace until it is confirmed', async () => {
    const { fleet, push, until, held } = await start({ ...SHOP, 'app/b.yaml': map('b'), 'app/c.yaml': map('c') })
    const member = await fleet.join('paris')
    await fleet.must('DELETE', '/api/v1/namespaces/shop/configmaps/c')
    await fleet.apply(map('mine'), map('c', 'made again'))
    const pruned = await push({ 'app/b.yaml': null, 'app/c.yaml': null })
    expect(pruned.message).toContain('1 pruned, 3 unchanged')
    expect(await held()).toEqual(['a=1', 'c=made again', 'mine=1'])

    expect(await push({ 'app/placement.yml': null, 'app/a.yaml': map('a', '2') })).toMatchObject({ outcome: 'Held' })
    const { holdToken, message } = await until({ reason: 'Held' })
    expect(message).toContain(
      `remove ClusterResourcePlacement shop. Take the change back, or confirm it: hubless git confirm shop ${holdToken} -n default`,
    )
    expect(await held()).toContain('a=1')
    const confirm = (token: string) => fleet.call('POST', '/v1/git-sources/default/shop/sync', { confirm: token })
    expect((await confirm('other')).status).toBe(409)
    await eventually(() => expect(member.find('ConfigMap', 'a')).toBeDefined())
    await confirm(holdToken)
    await until({ reason: 'Synced' })
    await eventually(() => expect(member.find('ConfigMap', 'a')).toBeUndefined())

    expect(await push({ app: null })).toMatchObject({
      outcome: 'Held',
      message: expect.stringContaining('Namespace shop'),
    })
    await confirm((await until({ reason: 'Held' })).holdToken)
    await until({ reason: 'Synced', inventory: [] })
  })

  test("most of a placement's objects wait for that placement's own guard", async () => {
    const many = Object.fromEntries(
      [...Array(12).keys()].map((at) => [`app/many/${at}.json`, JSON.stringify(map(`m${at}`))]),
    )
    const { fleet, push, until, first } = await start({ ...SHOP, ...many })
    const member = await fleet.join('paris')
    await fleet.settled('shop')
    const { commit } = await push({ 'app/many': null })
    await eventually(async () =>
      expect((await readDecision(fleet.hub.open('root'), PLACEMENT))?.hold).toContain('12 of 14 objects'),
    )
    await until({ commit, members: [{ commit: first }] })
    expect(member.find('ConfigMap', 'm0')).toBeDefined()
  })

  test('is off with prune: false, and deleting the source removes nothing', async () => {
    const { fleet, push, held } = await start({ ...SHOP, 'app/b.yaml': map('b') }, { prune: false })
    await push({ 'app/b.yaml': null })
    await fleet.must('DELETE', SOURCE)
    expect(await held()).toEqual(['a=1', 'b=1'])
  })
})

test('an edit on the hub is taken back by the poll, and no trigger or second source may write what Git owns', async () => {
  const { fleet, server, held, clock } = await start()
  const hook = await hookOn(fleet, aTrigger({ apply: {} }, 'shop'))
  expect((await hook.send(map('a', '2'))).message).toBe(
    'ConfigMap shop/a comes from the Git source default/shop: change it there',
  )
  await fleet.apply(server.source({ path: 'app/a.yaml' }, { name: 'twin' }))
  await eventually(async () =>
    expect((await fleet.must('GET', '/v1/git-sources')).items[1].ready).toMatchObject({
      reason: 'Refused',
      message: expect.stringContaining('comes from'),
    }),
  )
  await fleet.apply(map('a', 'edited'))
  await eventually(async () => {
    clock.skip(5 * MINUTE)
    await fleet.sweep()
    expect(await held()).toEqual(['a=1'])
  })
})

test('files as people save them are read, and what must not be applied is refused with its cause', async () => {
  const yaml = (name: string) =>
    `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n  namespace: &ns shop\ndata:\n  value: *ns\n`
  const { push, held } = await start(
    {
      ...SHOP,
      'app/deep/er/windows.YML': `\uFEFF---\n# none\n---\n${yaml('windows')}---\n`.replaceAll('\n', '\r\n'),
      'app/list.json': JSON.stringify({ apiVersion: 'v1', kind: 'List', items: [map('listed')] }),
      'app/notes.txt': 'a: [',
      'app/.github/ci.yml': 'on: push',
      'app/tools/renovate.json': '{}',
      'common/linked.yaml': yaml('linked'),
      'app/common': { link: '../common' },
    },
    { path: './app/', exclude: ['app/tools/'] },
  )
  const read = ['a=1', 'linked=shop', 'listed=1', 'windows=shop']
  expect(await held()).toEqual(read)

  const sops = { ...map('s', 'ENC[AES256_GCM,data:a]'), sops: { mac: 'ENC[…]', version: '3.9.0' } }
  for (const [files, cause] of [
    [
      { 'app/x/kustomization.yaml': 'resources: [b.yaml]', 'app/x/b.yaml': map('b') },
      'app/x/kustomization.yaml: this is a kustomization',
    ],
    [{ 'app/x/Chart.yaml': 'name: x', 'app/x/templates/b.yaml': map('b') }, 'hubless apply --chart app/x'],
    [{ 'app/x/s.yaml': sops }, 'app/x/s.yaml, line 1: this is encrypted with SOPS'],
    [{ 'app/x/b.yaml': { link: '../../../outside.yaml' } }, 'app/x/b.yaml: this symbolic link leaves the repository'],
    [{ 'app/x': { link: '/nowhere' } }, 'leaves the repository'],
    [{ 'app/x': { link: 'absent' } }, 'leads to nothing'],
    [{ 'app/x': { link: 'x' } }, 'or in a circle'],
    [{ 'app/x': { link: '.' } }, 'links lead in a circle'],
    [{ 'app/x/b.yaml': Buffer.from(`\uFEFF${yaml('b')}`, 'utf16le') }, 'app/x/b.yaml is not UTF-8'],
  ] as [Files, string][]) {
    expect(await push({ ...{ 'app/x': null }, ...files })).toMatchObject({
      outcome: 'Failed',
      message: expect.stringContaining(cause),
    })
  }
  expect(await held()).toEqual(read)
})

test('a chain of 16 symbolic links is followed, and one of 17 is not', async () => {
  const links = Array.from({ length: 16 }, (_, at) => [`links/${at + 1}`, { link: `${at}` }])
  const chainOf = (length: number) => ({ 'app/b.yaml': { link: `../links/${length - 1}` } })
  const { push, held } = await start({ ...SHOP, 'links/0': map('b'), ...Object.fromEntries(links), ...chainOf(16) })
  expect(await held()).toEqual(['a=1', 'b=1'])
  expect(await push(chainOf(17))).toMatchObject({
    outcome: 'Failed',
    message: expect.stringContaining('this symbolic link is in a chain of more than 16 links'),
  })
})

test('it follows a tag or the default branch, and ignores what is not a push to its ref', async () => {
  const { fleet, server, hook, until, first } = await start()
  server.git('tag', '--annotate', '--message', 'one', 'v1')
  server.git('push', server.bare, 'v1')
  const second = server.push({ 'app/a.yaml': map('a', '2') })
  for (const [sent, why] of [
    [githubPush(hook.secret, second, { ref: 'refs/heads/other' }), 'the push was to refs/heads/other'],
    [fromGithub(hook.secret, 'ping', '{}'), 'a ping'],
    [fromGithub(hook.secret, 'issues', '{}'), 'is not a push'],
  ] as const) {
    expect(await hook.deliver(sent)).toMatchObject({ outcome: 'Ignored', message: expect.stringContaining(why) })
  }
  const headers = { 'x-gitlab-token': hook.secret, 'x-gitlab-event': 'Push Hook' }
  expect(await hook.deliver({ body: '{"ref":"refs/heads/main"}', headers })).toMatchObject({ commit: second })

  await fleet.apply(server.source({ path: 'app', branch: undefined, tag: 'v1' }))
  await until({ commit: first })
  expect(await hook.send('')).toMatchObject({ outcome: 'Unchanged', message: expect.stringContaining('already at') })
  await fleet.apply(server.source({ path: 'app', branch: undefined }))
  await until({ commit: second })
  await fleet.apply(server.source({ path: 'app', branch: 'absent' }))
  await until({ reason: 'FetchFailed', commit: second, message: expect.stringContaining('has no refs/heads/absent') })

  // As after `git init --bare` with master for a default, and a push of main.
  server.git('--git-dir', server.bare, 'symbolic-ref', 'HEAD', 'refs/heads/master')
  await fleet.apply(server.source({ path: 'app' }))
  await until({ reason: 'Synced' })
})

test('a credential comes from a Secret, shows nowhere, and follows no redirect to another host', async () => {
  const { fleet, server, until, push } = await start()
  server.state.credential = 'git:hunter2'
  expect((await push({})).message).toContain('HTTP 401: it asks for a credential')
  await fleet.apply(server.source({ path: 'app', secretRef: { name: 'login' } }))
  await until({ message: expect.stringContaining('the Secret default/login does not exist') })
  const login = (password: string) => ({
    apiVersion: 'v1',
    kind: 'Secret',
    type: 'hubless.dev/credential',
    metadata: { name: 'login' },
    stringData: { password },
  })
  await fleet.apply(login('wrong'))
  await until({ message: expect.stringContaining('it refuses the credential') })
  await fleet.apply(login('hunter2\n'))
  await until({ reason: 'Synced' })

  const mover = await httpsServer((request, response) =>
    response.writeHead(301, { location: server.origin + request.url }).end(),
  )
  const moved = { url: `${mover.url}/acme/shop.git`, certificateAuthority: mover.caPem + server.caPem }
  await fleet.apply(server.source({ path: 'app', secretRef: { name: 'login' }, ...moved }))
  expect(JSON.stringify(await until({ message: expect.stringContaining('asks for a credential') }))).not.toContain(
    'hunter2',
  )
  server.state.credential = ''
  expect(await push({ 'app/a.yaml': map('a', '2') })).toMatchObject({ outcome: 'Applied' })
})

test('a push that finds the server down is fetched again long before the poll', async () => {
  const { fleet, server, push, clock, held } = await start(SHOP, { interval: '30d' })
  server.state.intercept = (_, response) => response.writeHead(503).end()
  expect(await push({ 'app/a.yaml': map('a', '2') })).toMatchObject({
    outcome: 'Failed',
    message: expect.stringContaining('HTTP 503'),
  })
  server.state.intercept = () => false
  await eventually(async () => {
    clock.skip(MINUTE)
    await fleet.sweep()
    expect(await held()).toEqual(['a=2'])
  })
})

test('a source has the rights of its scope, which its author must hold', async () => {
  const { fleet, server, until } = await start(SHOP, { scope: 'Namespace' })
  await until({
    reason: 'Refused',
    message: expect.stringMatching(/app\/ns.yaml, line 1: .*"gitsource:default\/shop" cannot patch/),
  })
  await expect((await as(fleet, 'editor', ['default'])).apply(server.source({}, { name: 'wide' }))).rejects.toThrow(
    '403',
  )
  for (const [spec, cause] of [
    [{ path: 'a/../../b' }, 'spec.path: must stay inside the repository'],
    [{ url: 'git@example.com:acme/shop.git' }, 'must be an https:// URL'],
    [{ url: 'https://user:token@example.com/shop' }, 'must not hold a user name or password'],
    [{ tag: 'v1' }, 'must not be set along with branch'],
    [{ branch: 'refs/heads/main' }, 'must be a name'],
    [{ interval: '5s' }, 'at least 1m'],
  ] as const) {
    await expect(fleet.apply(server.source(spec, { name: 'bad' }))).rejects.toThrow(cause)
  }
})

describe('the address guard', () => {
  test('keeps a hub that may not call loopback from doing so', async () => {
    const [fleet, server] = await Promise.all([startFleet({ dialer: httpsDialer() }), aGitServer()])
    await fleet.apply(server.source())
    await eventually(async () =>
      expect(conditionIn(await fleet.must('GET', SOURCE), 'Ready').message).toContain('is a loopback address'),
    )
    expect(server.requests).toEqual([])
  })

  test('judges each redirect, by its text and by its address', async () => {
    let location = ''
    const server = await httpsServer((request, response) =>
      response.writeHead(302, { location: location + request.url }).end(),
    )
    // Names resolve by this table alone, and nothing connects but to the test's own server.
    const real = systemNetwork({ allowLoopback: true })
    const asked: string[] = []
    const network = {
      ...real,
      resolve: async (host: string) => [{ address: host === 'inside.invalid' ? '0.0.0.1' : host, family: 4 }],
      connect(addresses, options) {
        asked.push(addresses[0].address)
        if (addresses[0].address !== '127.0.0.1') throw new Error('the guard let it through')
        return real.connect(addresses, options)
      },
    }
    for (const [to, cause] of [
      ['https://0.0.0.1', 'redirects to an address that is refused'],
      ['https://inside.invalid', 'resolves to 0.0.0.1'],
      [server.url.replace('https', 'http'), 'must be an https:// URL'],
      [server.url, 'redirects more than 5 times'],
    ] as const) {
      location = to
      const transport = openTransport(network, { url: server.url, ca: server.caPem })
      await expect(transport.request({ url: `${server.url}/info/refs` })).rejects.toThrow(cause)
      transport.close()
    }
    expect(new Set(asked)).toEqual(new Set(['127.0.0.1']))
  })
})

describe('a repository is refused', () => {
  test('once its requests have taken 45 s in all', async () => {
    const arrivals = new EventEmitter()
    const { url, caPem } = await httpsServer((_, response) => {
      response.writeHead(200, { 'content-type': 'application/x-git-upload-pack-result' }).write('0000')
      arrivals.emit('request', response)
    })
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] })
    // Fake timers do not reach the one inside `AbortSignal.timeout`.
    const timeout = vi.spyOn(AbortSignal, 'timeout').mockImplementation((ms) => {
      const late = new AbortController()
      setTimeout(() => late.abort(), ms)
      return late.signal
    })
    const transport = openTransport(systemNetwork({ allowLoopback: true }), { url, ca: caPem })
    onTestFinished(() => {
      transport.close()
      timeout.mockRestore()
      vi.useRealTimers()
    })
    async function answeredAfter(ms: number) {
      const reply = transport.request({ url: `${url}/info/refs` })
      const [response] = await once(arrivals, 'request')
      vi.advanceTimersByTime(ms)
      response.end()
      return String((await reply).content)
    }
    expect(await answeredAfter(45 * SECOND - 1)).toBe('0000')
    await expect(answeredAfter(1)).rejects.toThrow('no whole answer within 45 s')
  })

  test('as soon as its download is too large, or if it is a web page', async () => {
    const { server, push, held } = await start()
    const megabyte = randomBytes(2 ** 20)
    server.state.intercept = (_, response) => {
      response.writeHead(200, { 'content-type': 'application/x-git-upload-pack-advertisement' })
      const more = () => void (response.destroyed || response.write(megabyte, more))
      more()
      return true
    }
    expect((await push({})).message).toContain(`over the limit of ${MAX_DOWNLOAD_MIB} MiB`)
    server.state.intercept = (_, response) => response.writeHead(200, { 'content-type': 'text/html' }).end('<p>inside')
    expect((await push({})).message).toContain("does not speak Git's smart HTTP protocol")
    expect(await held()).toEqual(['a=1'])
  })

  test('if its pack stands for too much', () => {
    const pack = (count: number, ...entries: Buffer[]) => {
      const header = Buffer.from('PACK\0\0\0\x02\0\0\0\0', 'latin1')
      header.writeUInt32BE(count, 8)
      return Buffer.concat([header, ...entries])
    }
    const blob = Buffer.concat([Buffer.of(0x33), deflateSync('abc')])
    const delta = (...result: number[]) =>
      Buffer.concat([Buffer.of(0x61 + result.length, blob.length), deflateSync(Buffer.of(3, ...result))])
    expect(() => requireModest(pack(2, blob, delta(100)))).not.toThrow()
    expect(() => requireModest(pack(2, blob, delta(0x80, 0x80, 0x80, 0x80, 0x04)))).toThrow('256 MiB')
    expect(() => requireModest(pack(1, Buffer.of(0xb0, 0x80, 0x80, 0x80, 0x20)))).toThrow('256 MiB')
    expect(() => requireModest(pack(100_001))).toThrow('100000 files')
  })
})
