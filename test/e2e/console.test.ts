// The console in Chromium, on the demo's fleet and one real member. The tests follow on from each other.
import type { Page } from 'playwright-core'
import { afterAll, afterEach, expect, test } from 'vitest'
import { launchBrowser, newVisitor, seriousFindings } from '../support/browser.ts'
import { startClusters } from '../support/clusters.ts'
import { spawnHubless, startHub } from '../support/hub-process.ts'
import { anIssuer } from '../support/issuer.ts'
import { aConfigMap, aDeployment, aNamespace } from '../support/objects.ts'
import { eventually, liveOn, pathOf } from '../support/real-fleet.ts'

const KUBEFLEET = 'clusterresourceplacements.placement.kubernetes-fleet.io'
const MARKUP = '<img src=x onerror=alert(1)>'

const [hub, browser, { clusters, stop }] = await Promise.all([
  startHub({ args: ['--demo'] }),
  launchBrowser(),
  startClusters(['paris']),
])
const [paris] = clusters
const { page, context, faults } = await newVisitor(browser)
let agent: ReturnType<typeof spawnHubless> | undefined
afterAll(() => Promise.all([hub.stop(), browser.close(), stop(), agent?.kill()]))
afterEach(() => expect(faults).toEqual([]))
await hub.process().until(/sign-in#\S+\n/)

const open = (path: string, on = page) => on.goto(`${hub.url}/console${path}`)
const press = (name: string, on = page) => on.getByRole('button', { name, exact: true }).click()
const dialog = () => page.getByRole('dialog')
const confirm = (name: string) => dialog().getByRole('button', { name, exact: true }).click()
const sees = (text: string | RegExp, on = page) => on.getByText(text).filter({ visible: true }).first().waitFor()
const heading = (name: string, on = page) => on.getByRole('heading', { name, exact: true }).waitFor()
const apply = async (...objects: object[]) =>
  expect(await hub.api.request('POST', '/v1/apply', { objects, force: true })).toMatchObject({ status: 200 })
const rolloutOf = (name: string) => hub.api.get(`/v1/rollouts/${KUBEFLEET}/${name}`)

async function expectAccessible(on: Page = page): Promise<void> {
  await eventually(async () => expect(await on.locator('.skeleton').count()).toBe(0))
  expect(await seriousFindings(on), on.url()).toEqual([])
}

test('the link that `up` prints signs in once, into a cookie that scripts cannot read', async () => {
  const link = /https:\S+sign-in#\S+/.exec(hub.process().output())?.[0] as string
  await page.goto(link)
  await heading('Overview')
  expect(await context.cookies()).toMatchObject([{ httpOnly: true, secure: true, sameSite: 'Strict' }])

  const late = await newVisitor(browser)
  await late.page.goto(link)
  await sees('This link has been used', late.page)
  await expectAccessible(late.page)
  await late.context.close()
})

test('the cause of a failure is one click from the overview', async () => {
  const attention = page.getByRole('region', { name: 'Needs attention' })
  await attention.getByText('sim-ap-south-5', { exact: true }).waitFor()
  await attention.getByRole('link', { name: /^Failed demo-logs/ }).click()
  const failed = page.getByRole('list', { name: 'Members' }).getByRole('listitem')
  await eventually(async () =>
    expect(await failed.allInnerTexts()).toEqual([
      expect.stringMatching(/^sim-us-east-4.*collector.*hostPath volumes are not allowed/s),
    ]),
  )
  await expectAccessible()
})

test('S13: a placement counts its silent member out, and shows it as Unknown with its last report', async () => {
  const id = `${KUBEFLEET}/demo-logs`
  const { counts, items } = await hub.api.get(`/v1/placements/${id}`)
  // One member is silent, and another refuses the DaemonSet.
  expect(counts).toMatchObject({ targets: 30, ready: 28, unknown: 1, failed: 1 })
  const { reportedAt } = items.find(({ member }) => member === 'sim-ap-south-5')

  const { page: own, context: visit } = await newVisitor(browser)
  await open(`/placements/${id}`, own)
  await own.getByLabel('Token').fill(hub.api.token)
  await press('Sign in', own)
  await sees(/28 of 30 members applied .* 1 unknown: sim-ap-south-5 \(Silent\)/, own)
  await press('Unknown 1', own)
  const rows = own.getByRole('list', { name: 'Members' }).getByRole('listitem')
  await eventually(async () =>
    expect(await rows.allInnerTexts()).toEqual([expect.stringMatching(/^sim-ap-south-5\s+Unknown\s+Silent.* ago$/s)]),
  )
  expect(await rows.locator('time').getAttribute('datetime')).toBe(reportedAt)
  await visit.close()
})

test('a cluster is added, and is seen to arrive', async () => {
  await open('/members')
  await press('Add a cluster')
  await dialog().getByLabel('Name').fill('paris')
  await dialog().getByLabel('Labels').fill('city=paris')
  await confirm('Get the command')
  await sees('Waiting for paris')
  await expectAccessible()

  const token = /--token (\S+)/.exec(await dialog().getByLabel('Join command').inputValue())?.[1] as string
  agent = spawnHubless(['agent', '--join', token, '--name', 'paris', '--member-kubeconfig', paris.kubeconfig])
  await sees('paris has joined')
  await dialog().getByRole('link', { name: 'Open it' }).click()
  await sees('city=paris')
})

test('a placement is made through its plan, and nothing is stored before that', async () => {
  const settings = aConfigMap('cafe', 'menu', { soup: MARKUP })
  await apply(aNamespace('cafe'), settings)
  await open('/placements/new')
  await page.getByLabel('Name', { exact: true }).fill('cafe')
  await page.getByLabel('Namespace to place').fill('cafe')
  await page.getByLabel('Member selector').fill('city=paris')
  await page.getByRole('region', { name: /match/i }).getByText('paris').waitFor()
  await expectAccessible()

  await press('Review the plan')
  await sees('On paris')
  await expectAccessible()
  expect(await rolloutOf('cafe')).toBeUndefined()
  await press('Apply')
  await heading('cafe')
  await eventually(async () => expect(await liveOn(paris, settings)).toMatchObject({ data: { soup: MARKUP } }))
})

test('markup in a manifest, in a member’s error and in a label stays text', async () => {
  const web = aDeployment('cafe', 'web')
  web.spec.template.spec.containers[0].name = MARKUP
  await apply(web, aConfigMap('cafe', 'menu', { soup: `${MARKUP}!` }))
  await page.locator('samp').getByText(MARKUP).waitFor()
  expect(await page.locator('main img').count()).toBe(0)
  await page.getByRole('link', { name: 'Revisions' }).click()
  await sees(`${MARKUP}!`)
  expect(await page.locator('main img').count()).toBe(0)

  await open('/members/paris')
  await press('Edit labels')
  await dialog().getByLabel('Labels').fill('city=<b>x</b>')
  await confirm('Save')
  await dialog().getByRole('alert').getByText(/city/).waitFor()

  // The hub refuses such a label, so the page is handed one.
  const fleet = await hub.api.get('/v1/fleet')
  for (const member of fleet.items) member.labels = { region: MARKUP }
  await page.route('**/v1/fleet', (route) => route.fulfill({ json: fleet }), { times: 2 })
  for (const path of ['/', '/members']) {
    await open(path)
    await sees(MARKUP)
    expect(await page.locator('main img').count()).toBe(0)
  }
})

test('live objects are adopted, a suspension shows, and all rollouts are frozen and thawed', async () => {
  const live = aConfigMap('default', 'legacy')
  await paris.request('POST', '/api/v1/namespaces/default/configmaps', live)
  await hub.cli(['adopt', '-f', '-', '--to', 'city=paris', '--name', 'legacy'], { input: JSON.stringify(live) })
  await open('/placements/placements.hubless.dev/legacy')
  await press('Adopt')
  await confirm('Adopt')
  await eventually(async () =>
    expect((await liveOn(paris, live)).metadata.annotations).toHaveProperty(['hubless.dev/applied']),
  )

  await paris.request('PATCH', pathOf(live), { metadata: { annotations: { 'hubless.dev/suspend': 'INC-7' } } })
  await open('/')
  await sees(/On paris: ConfigMap default\/legacy: it is suspended .*INC-7/)
  await press('Freeze')
  await dialog().getByLabel('Reason').fill('sale')
  await confirm('Freeze')
  await press('Thaw')
  expect(await hub.api.get('/v1/notices')).toMatchObject({ freezes: [{ reason: 'sale' }] })
  await confirm('Thaw')
  await eventually(async () => expect((await hub.api.get('/v1/notices')).freezes).toBeUndefined())
})

test('a viewer signs in by token, is offered no order, and is refused by the hub', async () => {
  const { token } = JSON.parse(await hub.cli(['access', 'create', 'watcher', '--role', 'viewer', '-o', 'json']))
  const { page: viewer, context: own } = await newVisitor(browser)
  await open(`/placements/${KUBEFLEET}/demo-checkout`, viewer)
  await viewer.getByLabel('Token').fill(token)
  await press('Sign in', viewer)
  await sees('Role: viewer', viewer)
  const approve = viewer.getByRole('button', { name: 'Approve' })
  expect(await approve.getAttribute('aria-disabled')).toBe('true')
  await approve.click({ force: true })
  expect(await viewer.getByRole('dialog').count()).toBe(0)

  await open('/placements/new', viewer)
  await viewer.getByLabel('Name', { exact: true }).fill('mine')
  await viewer.getByLabel('Namespace to place').fill('cafe')
  await press('Review the plan', viewer)
  await viewer
    .getByRole('alert')
    .getByText(/editor/)
    .waitFor()
  await open('/tokens', viewer)
  await sees('Your role does not allow this', viewer)
  await own.close()
})

test('a stage is approved, and the rollout is then undone', async () => {
  await open(`/placements/${KUBEFLEET}/demo-checkout`)
  await press('Approve')
  await dialog().getByText('checkout:2.4.0').waitFor()
  await expectAccessible()
  await confirm('Approve')
  await sees('21 of 21 updated')
  await eventually(async () => expect(await rolloutOf('demo-checkout')).toMatchObject({ revision: 2, good: 2 }))

  await press('Undo')
  await confirm('Go to revision 1')
  await eventually(async () =>
    expect(await rolloutOf('demo-checkout')).toMatchObject({ revision: 1, members: { updated: 27, ready: 27 } }),
  )
})

test('a held removal names its members, and waits for a confirmation', async () => {
  const id = 'clusterresourceplacements.fleet.azure.com/demo-shop'
  await open(`/placements/edit/${id}`)
  await page.getByLabel('Member selector').fill('env=prdo')
  await press('Review the plan')
  await page.getByRole('button', { name: /^Apply/ }).click()
  await press('Confirm the removal')
  await dialog()
    .getByText(/Members: sim-/)
    .waitFor()
  expect(await hub.api.get(`/v1/placements/${id}`)).toMatchObject({ counts: { targets: 21 } })
  await confirm('Remove them')
  await eventually(async () =>
    expect(await hub.api.get(`/v1/placements/${id}`)).toMatchObject({ counts: { targets: 0, removing: 0 } }),
  )
})

test('an offer is accepted, and the member list keeps its filter in the address', async () => {
  const offers = async () =>
    (await hub.api.get('/v1/peerings')).items.filter(({ offer }) => offer?.phase === 'ManualActionRequired').length
  const before = await offers()
  await open('/peerings')
  await page.getByRole('button', { name: 'Accept' }).first().click()
  await confirm('Accept')
  await eventually(async () => expect(await offers()).toBe(before - 1))

  await open('/members')
  await page.getByLabel('Label selector').fill('region=sa-east')
  await sees('4 of 31 members')
  await page.reload()
  await sees('4 of 31 members')
})

test.each([
  { colorScheme: 'light', viewport: { width: 1360, height: 860 } },
  { colorScheme: 'dark', viewport: { width: 390, height: 800 } },
] as const)('every page passes axe and fits, $colorScheme and $viewport.width wide', async ({ viewport, ...media }) => {
  await page.setViewportSize(viewport)
  await page.emulateMedia(media)
  for (const path of [
    ...['/', '/members', '/members/sim-us-east-4', '/placements', '/placements?tab=matrix'],
    `/placements/${KUBEFLEET}/demo-logs?tab=scheduling`,
    ...['/triggers', '/peerings', '/workspaces', '/tokens', '/audit'],
  ]) {
    await open(path)
    await page.locator('h1').waitFor()
    await expectAccessible()
    expect(await page.evaluate('document.documentElement.scrollWidth - innerWidth'), path).toBeLessThanOrEqual(0)
  }
})

test('the keyboard alone reaches a member', async () => {
  await open('/')
  await heading('Overview')
  await page.keyboard.press('Control+k')
  await page.getByRole('dialog').getByRole('combobox').waitFor()
  await page.keyboard.type('paris')
  await page.getByRole('option', { name: /paris/ }).waitFor()
  await page.keyboard.press('Enter')
  await heading('paris')
})

test('an identity provider signs a browser in', async () => {
  const issuer = await anIssuer()
  await apply(issuer.provider('corp', { console: { clientId: 'hubless' } }), {
    ...{ apiVersion: 'hubless.dev/v1alpha1', kind: 'AccessGrant', metadata: { name: 'ada' } },
    spec: { provider: 'corp', subjects: ['ada'], role: 'editor' },
  })
  const { page: other, context: own } = await newVisitor(browser)
  await open('/members', other)
  await press('Continue with corp', other)
  await heading('Members', other)
  await sees('Role: editor', other)
  await own.close()
})

test('it says when the hub does not answer, and goes on when it does', async () => {
  await page.setViewportSize({ width: 1360, height: 860 })
  await context.setOffline(true)
  await sees(/offline/i)
  await context.setOffline(false)
  await page.getByText('Live', { exact: true }).waitFor()
})
