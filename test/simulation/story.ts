// One seed: users act at random while things fail at random, then the faults stop and all must come right.
import { HOUR, MINUTE, SECOND } from '../../shared/runtime/clock.ts'
import { type Logger, silentLogger } from '../../shared/runtime/logger.ts'
import type { Json } from '../support/api-client.ts'
import { aConfigMap, aNamespace, conditionIn } from '../support/objects.ts'
import { aClient } from './client.ts'
import { type Odds, startCloud } from './cloud.ts'
import {
  type App,
  budgetOf,
  DIALECTS,
  evictionOf,
  extraOf,
  type Fleet,
  LAB,
  manifestsOf,
  OVERRIDABLE,
  placementOf,
  SITES,
  settingsOf,
} from './model.ts'
import { aPipeline, type Pipeline } from './pipeline.ts'
import { aReferee } from './referee.ts'
import { aSite, type Site } from './site.ts'
import { seeded, virtualTime } from './time.ts'
import { aWatcher } from './watcher.ts'

const STEPS = 12
const CALM_LIMIT_MS = 40 * MINUTE
const MAX_TIMERS = 400_000
const OWN = '/apis/hubless.dev/v1alpha1'

/** Each seed has some of these faults, at up to these odds. */
const WORST: Odds = {
  crash: 0.003,
  throttle: 0.03,
  lostReply: 0.03,
  repeat: 0.05,
  stall: 0.01,
  lose: 0.15,
  duplicate: 0.2,
  overtake: 0.5,
  staleIndex: 0.6,
}

const prefixOf = (name: string) => (name === 'kcp' || name === LAB ? `/clusters/root:${LAB}` : '')

function pathOf({ apiVersion, kind, metadata: { namespace, name } }: Json): string {
  const scope = namespace ? `/namespaces/${namespace}` : ''
  return `/${apiVersion === 'v1' ? 'api' : 'apis'}/${apiVersion}${scope}/${kind.toLowerCase()}s/${name}`
}

/** Resolves with what happened. Rejects with that and the cause, if a rule was broken. */
export async function simulate(
  seed: number,
  say?: (line: string) => void,
): Promise<{ story: string[]; wasTrimmed: boolean }> {
  const [time, chance] = [virtualTime(), seeded(seed)]
  const start = time.now()
  const story: string[] = []
  const stamped = (text: string) => `${((time.now() - start) / SECOND).toFixed(3)} ${text}`
  const tell = (text: string) => void (story.push(stamped(text)) && say?.(stamped(text)))
  const log = (fields: object, message: string) => say?.(stamped(`  ${message} ${JSON.stringify(fields)}`))
  const logger: Logger = say ? { ...silentLogger, warn: log, error: log } : silentLogger
  const odds = Object.fromEntries(Object.keys(WORST).map((name) => [name, 0])) as Odds
  const setting = { time, chance, odds, logger, say: say && ((text: string) => say(stamped(`  ${text}`))) }
  const cloud = startCloud(setting)

  const names = [...new Set([chance.pick(DIALECTS), chance.pick(DIALECTS)])]
  const apps = names.map(
    (name): App => ({
      name,
      isPlaced: true,
      version: 1,
      hasExtra: true,
      isBroken: false,
      env: 'prod',
      hasOverride: OVERRIDABLE.includes(name) && chance.chance(0.4),
    }),
  )
  const fleet: Fleet = Object.fromEntries(
    SITES.map((name) => [name, { env: chance.pick(['prod', 'prod', 'dev']), isDrained: false }]),
  )
  const sites = new Map<string, Site>()
  const referee = aReferee(apps, fleet, sites)
  const { violations } = referee
  const witness: typeof referee.witness = (site, request, before, after) => {
    say?.(
      stamped(
        `  ${site.name}: ${request.method} ${request.path} ${JSON.stringify(after?.data ?? after?.spec?.template?.spec ?? '')} ${after?.spec?.replicas ?? ''}`,
      ),
    )
    referee.witness(site, request, before, after)
  }

  const client = aClient(cloud, time)
  const { send, ask } = client
  const { watch, catchUp } = aWatcher(client, time, violations)
  /** It publishes the first app, in some seeds. */
  let pipeline: Pipeline | undefined
  let evictions = 0

  async function publish(app: App): Promise<void> {
    referee.noteWishes()
    const prefix = prefixOf(app.name)
    // One that is being deleted has to go before it can be made again.
    const isGoing = async () =>
      (await ask('GET', prefix + pathOf(placementOf(app)), undefined, 404)).metadata.deletionTimestamp
    while (app.isPlaced && (await isGoing())) await time.sleep(20 * SECOND)
    if (pipeline && app === apps[0]) await pipeline.publish(manifestsOf(app))
    else await ask('POST', `${prefix}/v1/apply`, { objects: manifestsOf(app), force: true })
    const { data } = await ask('GET', prefix + pathOf(settingsOf(app)))
    if (data.version !== `${app.version}`)
      violations.push(`the hub acknowledged version ${app.version} of ${app.name}, and has ${data.version}`)
  }

  async function enrol(site: Site): Promise<void> {
    // Someone else's, under a name that a placement wants too.
    if (names.includes('clash') && site.name === 'a') await addForeign(site, 'clash', 'settings')
    if (site.isPushed) return register(site)
    site.token = (await ask('POST', `${prefixOf(site.name)}/v1/tokens`, { ttlSeconds: 7 * 24 * 3600 })).token
    site.start()
  }

  /** The hub takes a push member only once it has reached it. */
  async function register(site: Site): Promise<void> {
    while (!(await send('POST', '/v1/push-members', site.pushRequest()))?.ok) await time.sleep(10 * SECOND)
  }

  async function replace(site: Site): Promise<void> {
    site.failure = undefined
    await ask('POST', `${prefixOf(site.name)}/v1/members/${site.name}/replace`, {})
    await enrol(site)
  }

  async function addForeign({ cluster }: Site, namespace: string, name: string): Promise<void> {
    const body = { ...aConfigMap(namespace, name), metadata: { name, labels: { owner: 'someone' } } }
    await cluster.api({ method: 'POST', path: '/api/v1/namespaces', body: aNamespace(namespace) })
    await cluster.api({ method: 'POST', path: `/api/v1/namespaces/${namespace}/configmaps`, body })
  }

  const overviewOf = async ({ name }: App): Promise<Json> =>
    (await ask('GET', `${prefixOf(name)}/v1/placements`)).items.find(({ id }: Json) => id.split('/').includes(name))

  async function untilRight(): Promise<void> {
    for (const deadline = time.now() + CALM_LIMIT_MS; !violations.length; await time.sleep(10 * SECOND)) {
      const wrong = referee.differences()
      for (const app of wrong.length && time.now() < deadline ? [] : apps) {
        const found = await overviewOf(app)
        const expected = app.name === 'clash' ? 'Failed' : 'Applied'
        const isSettled = !found?.counts.targets || found.applied.reason === expected
        if (!isSettled || (found && !app.isPlaced && app.name !== 'liqo') || wrong.length)
          wrong.push(`${app.name} says: ${found?.scheduled.message}; ${found?.applied.message}`)
      }
      if (!wrong.length) return
      for (const site of sites.values()) {
        const { message = '' } = site.failure ?? {}
        // The join of the cluster before the rebuild was still on its way, and took the name.
        if (message.includes('is taken')) await replace(site)
        else if (message) violations.push(`${site.name} gave up: ${message}`)
      }
      if (time.now() >= deadline) violations.push(`it does not converge: ${wrong.join('\n  ')}`)
    }
  }

  /** An evicted member is mostly picked again at once, so only the verdict shows whether the budget counted. */
  async function evictBeyondBudget({ name }: Site): Promise<void> {
    const eviction = evictionOf(name, `eviction-${++evictions}`)
    // One that is judged late meets the usual budget.
    referee.noteEvicted(name)
    await ask('POST', '/v1/apply', { objects: [budgetOf(SITES.length)], force: true })
    await ask('POST', '/v1/apply', { objects: [eviction] })
    await time.sleep(30 * SECOND)
    const { status = 'False', message } = conditionIn(await ask('GET', pathOf(eviction)), 'Executed') ?? {}
    if (status !== 'False' && !message.includes('was not available on the cluster'))
      violations.push(`an eviction was allowed while the budget needed every member: ${message}`)
    await ask('POST', '/v1/apply', { objects: [budgetOf(2)], force: true })
  }

  function outage(site: Site, end: 'cutOffUntil' | 'apiDownUntil'): void {
    referee.noteSilent(site.name)
    site[site.isPushed ? 'apiDownUntil' : end] = time.now() + chance.below(chance.pick([20 * SECOND, 4 * MINUTE]))
  }
  const edit = (app: App) =>
    publish(
      Object.assign(app, {
        version: app.version + 1,
        isBroken: ['kubefleet', 'staged'].includes(app.name) && chance.chance(0.4),
      }),
    )

  const ACTIONS: Record<string, (app: App, site: Site) => unknown> = {
    edit,
    'edit again': edit,
    async 'add or remove an object'(app) {
      app.hasExtra = !app.hasExtra
      await publish(app)
      if (!app.hasExtra) await ask('DELETE', prefixOf(app.name) + pathOf(extraOf(app)), undefined, 404)
    },
    async 'delete or make the placement'(app) {
      if (['budget', 'kubefleet', 'evict', 'staged', 'kcp', 'clash'].includes(app.name)) return edit(app)
      app.isPlaced = !app.isPlaced
      await publish(app)
      if (!app.isPlaced) await ask('DELETE', pathOf(placementOf(app)), undefined, 404)
    },
    'change the selector': (app) => publish(Object.assign(app, { env: app.env === 'prod' ? 'dev' : 'prod' })),
    relabel(_, site) {
      const { name } = site
      if (name === LAB) return
      fleet[name].env = fleet[name].env === 'prod' ? 'dev' : 'prod'
      // Registering again sets the labels, which restarting an agent does not.
      if (site.isPushed) site.labels.env = fleet[name].env
      referee.noteWishes()
      return ask('PATCH', `${OWN}/members/${name}`, { metadata: { labels: { env: fleet[name].env } } })
    },
    'drain or uncordon'(_, { name }) {
      if (name === LAB) return
      fleet[name].isDrained = !fleet[name].isDrained
      referee.noteWishes()
      return ask('POST', `/v1/members/${name}/${fleet[name].isDrained ? 'drain' : 'uncordon'}`, {})
    },
    'evict, or repeat an old delivery'(app, { name }) {
      if (app.name !== 'evict' || name === LAB) return pipeline ? pipeline.repeatOld() : edit(app)
      referee.noteEvicted(name)
      return ask('POST', '/v1/apply', { objects: [evictionOf(name, `eviction-${++evictions}`)] })
    },
    'evict beyond the budget': (app, site) =>
      names.includes('evict') && site.name !== LAB ? evictBeyondBudget(site) : edit(app),
    async 'read the status'(app) {
      const { applied, counts } = (await overviewOf(app)) ?? {}
      // A drain waits for its budget, and what is offloaded has a status of its own.
      if (applied?.status === 'True' && counts.targets && app.isPlaced && app.name !== 'liqo')
        referee.checkApplied(app, counts.targets)
    },
    watch,
    'edit on the member'({ name }, { cluster, find }) {
      const live = find(`ConfigMap/${name}/settings`)
      if (!live || live.metadata.labels?.owner || name === 'liqo') return
      return cluster.api({
        method: 'PATCH',
        path: pathOf(live),
        contentType: 'application/merge-patch+json',
        body: { data: { version: '0' } },
      })
    },
    'put a foreign object in its namespace': ({ name }, site) =>
      name !== 'liqo' && site.find(`Namespace/${name}`) && addForeign(site, name, 'foreign'),
    'cut off from the hub': (_, site) => outage(site, 'cutOffUntil'),
    'stop the API server': (_, site) => outage(site, 'apiDownUntil'),
    'restart the agent with a skewed clock': (_, site) =>
      site.isPushed || Object.assign(site, { skewMs: chance.pick([0, 2, -2]) * HOUR }).start(),
    async 'rebuild the cluster'(_, site) {
      // A target is pinned to its cluster, and a rebuilt home has nothing to offload.
      if (names.includes('crossplane') || names.includes('liqo')) return
      site.rebuild()
      referee.noteRebuilt(site.name)
      await replace(site)
    },
    'let a day pass': () => time.jump(25 * HOUR),
  }

  async function play(): Promise<void> {
    if (names.includes('kcp'))
      await ask('POST', '/v1/apply', {
        objects: [{ apiVersion: 'hubless.dev/v1alpha1', kind: 'Workspace', metadata: { name: LAB } }],
      })
    for (const name of [...SITES, ...(names.includes('kcp') ? [LAB] : [])]) {
      const site = aSite(name, setting, cloud, witness)
      site.labels = { site: name, env: fleet[name]?.env ?? 'lab' }
      site.isPushed = name === 'c' && chance.chance(0.3)
      await enrol(sites.set(name, site).get(name) as Site)
    }
    await time.sleep(2 * SECOND)
    if (!['kcp', 'liqo', 'crossplane'].includes(names[0]) && chance.chance(0.3))
      pipeline = await aPipeline(cloud, setting)
    for (const app of apps) await publish(app)
    await time.sleep(SECOND)
    await untilRight()
    await watch()

    for (const name of Object.keys(WORST) as (keyof Odds)[])
      odds[name] = chance.chance(0.6) ? WORST[name] * chance.fraction() : 0
    for (let step = 0; step < STEPS && !violations.length; step++) {
      const [action, app, site] = [
        chance.pick(Object.keys(ACTIONS)),
        chance.pick(apps),
        chance.pick([...sites.values()]),
      ]
      tell(`${action} (${app.name}, ${site.name})`)
      await ACTIONS[action](app, site)
      if (chance.chance(0.3)) await ACTIONS['read the status'](app, site)
      await time.sleep(chance.below(chance.pick([50, SECOND, 40 * SECOND])))
    }

    tell('the faults stop')
    for (const name of Object.keys(odds) as (keyof Odds)[]) odds[name] = 0
    for (const site of sites.values()) {
      Object.assign(site, { cutOffUntil: 0, apiDownUntil: 0 })
      if (fleet[site.name]?.isDrained) await ACTIONS['drain or uncordon'](apps[0], site)
    }
    // A rollback stays until the next edit.
    for (const app of apps)
      if (app.isBroken || app.name === 'staged')
        await publish(Object.assign(app, { version: app.version + 1, isBroken: false }))
    await confirmHolds()
    await untilRight()
    await catchUp(apps)
  }

  /** The users meant each removal, so they confirm whatever the guard holds. */
  async function confirmHolds(): Promise<void> {
    void (async () => {
      for (
        const guarded = apps.filter(({ name }) => name === 'fleet' || name === 'native');
        guarded.length;
        await time.sleep(MINUTE)
      ) {
        for (const app of guarded) {
          const { id, scheduled } = (await overviewOf(app)) ?? {}
          const { hold } =
            scheduled?.reason === 'RemovalHeld'
              ? await ask('GET', `/v1/rollouts/${id}`, undefined, 404)
              : { hold: undefined }
          if (hold) await send('POST', `/v1/rollouts/${id}`, { order: 'confirm', token: hold.token })
        }
      }
    })()
  }

  await time.run(play(), MAX_TIMERS).catch((error) => violations.push(error.message))
  if (violations.length) throw new Error([`seed ${seed} (${names}): ${violations[0]}`, ...story].join('\n'))
  return { story, wasTrimmed: cloud.oldestEntry() > 1 }
}
