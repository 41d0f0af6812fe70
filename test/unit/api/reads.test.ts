import { setImmediate as nextTurn } from 'node:timers/promises'
import fc from 'fast-check'
import { describe, expect, test, vi } from 'vitest'
import { parseJsonPath } from '../../../shared/kube/json-path.ts'
import { formatAge } from '../../../shared/kube/table.ts'
import {
  AS_TABLE,
  aConfigMap,
  aDeployment,
  anApi,
  CONFIG_MAPS,
  CRDS,
  DEPLOYMENTS,
  LAMPS,
  WIDGETS,
  widgetCrd,
} from './fixture.ts'

const names = (list) => list.items.map(({ metadata }) => metadata.name)
const summary = (events) => events.map((event) => event && `${event.type} ${event.object.metadata.name ?? ''}`.trim())

function putConfigMaps(api: ReturnType<typeof anApi>, all: string[]) {
  api.edit(({ draft }) => {
    for (const name of all) draft.put('configmaps', aConfigMap(name, { namespace: 'default' }))
  })
}

describe('selectors', () => {
  test.each([
    ['labelSelector=env=prod', ['a']],
    ['labelSelector=env == prod, tier', ['a']],
    ['labelSelector=env!=prod', ['b', 'c']],
    ['labelSelector=env in (prod, dev),!tier', ['b']],
    ['labelSelector=env notin (dev)', ['a', 'c']],
    ['labelSelector=tier=', ['a']],
    ['labelSelector=constructor', []],
    ['fieldSelector=metadata.name=b', ['b']],
    ['fieldSelector=metadata.name!=b,metadata.namespace==default', ['a', 'c']],
  ])('%s', async (query, expected) => {
    const api = anApi()
    const labels = { c: {}, a: { env: 'prod', tier: '' }, b: { env: 'dev' } }
    for (const name in labels) await api.post(CONFIG_MAPS, aConfigMap(name, { labels: labels[name] }))
    expect(names(await api.get(`${CONFIG_MAPS}?${query}`))).toEqual(expected)
  })

  test.each([
    'labelSelector=a in (b',
    'labelSelector=a=b,',
    'labelSelector=a=b c',
    'labelSelector=a/b/c',
    'labelSelector=a=b;c=d',
    `labelSelector=${','.repeat(9000)}`,
    'fieldSelector=metadata.name',
    'fieldSelector=data.a=1',
    'fieldSelector=constructor=1',
    'limit=-1',
    'continue=nonsense',
    'resourceVersion=x',
  ])('bad query %# is a 400 that names the parameter, and deletes nothing', async (query) => {
    const api = anApi()
    await api.post(CONFIG_MAPS, aConfigMap('a'))
    const refusal = { code: 400, message: expect.stringContaining(query.split('=')[0] as string) }
    expect(await api.get(`${CONFIG_MAPS}?${query}`)).toMatchObject(refusal)
    expect((await api.delete(`${CONFIG_MAPS}?${query}`)).body).toMatchObject(refusal)
    expect(api.stored('configmaps', 'a')).toBeDefined()
  })
})

describe('paging', () => {
  test('stays at one position whatever is written between pages, on any instance', async () => {
    const write = fc.record({
      name: fc.constantFrom(...'abcdefghij'),
      remove: fc.boolean(),
      app: fc.constantFrom('x', 'y'),
    })
    const property = fc.asyncProperty(
      fc.array(fc.array(write, { maxLength: 12 }), { minLength: 5 }),
      async (rounds) => {
        const api = anApi()
        putConfigMaps(api, [...'acdfgi'])
        const path = `${CONFIG_MAPS}?labelSelector=app!=y`
        const whole = await api.get(path)
        const items: unknown[] = []
        let token = ''
        do {
          const page = await api.get(`${path}&limit=2&continue=${token}`)
          expect(page.metadata.resourceVersion).toBe(whole.metadata.resourceVersion)
          items.push(...page.items)
          token = page.metadata.continue
          api.caller.log = { ...api.caller.log }
          api.edit(({ draft }) => {
            for (const { name, remove, app } of rounds.pop() ?? []) {
              draft[remove ? 'remove' : 'put'](
                'configmaps',
                aConfigMap(name, { namespace: 'default', labels: { app } }),
              )
            }
          })
        } while (token)
        expect(items).toEqual(whole.items)
        const exact = await api.get(
          `${path}&resourceVersionMatch=Exact&resourceVersion=${whole.metadata.resourceVersion}`,
        )
        expect(exact.items).toEqual(whole.items)
      },
    )
    await fc.assert(property, { seed: 1, numRuns: 30 })
  })

  test('reads the collection once for all the pages of 10,000 objects', async () => {
    const api = anApi()
    putConfigMaps(
      api,
      Array.from({ length: 10_000 }, (_, at) => `c${at}`),
    )
    const list = vi.spyOn(api.table, 'list')
    const seen = new Set()
    for (let token = ''; token !== undefined; ) {
      const page = await api.get(`${CONFIG_MAPS}?limit=100&continue=${token}`)
      for (const name of names(page)) seen.add(name)
      token = page.metadata.continue
    }
    expect(seen.size).toBe(10_000)
    expect(list.mock.calls.filter(([collection]) => collection === 'configmaps')).toHaveLength(1)
  })

  test('is 410 once the position is trimmed', async () => {
    const api = anApi()
    putConfigMaps(api, ['a', 'b'])
    const { metadata } = await api.get(`${CONFIG_MAPS}?limit=1`)
    putConfigMaps(api, ['c'])
    api.state.trimmedUpTo = api.table.position
    api.caller.log = { ...api.caller.log }
    expect(await api.get(`${CONFIG_MAPS}?continue=${metadata.continue}`)).toMatchObject({
      code: 410,
      reason: 'Expired',
    })
  })
})

describe('watch', () => {
  test('follows a list with no gap, as objects enter and leave the selector', async () => {
    const api = anApi()
    const { metadata } = await api.get(CONFIG_MAPS)
    await api.post(CONFIG_MAPS, aConfigMap('a', { labels: { on: 'yes' } }))
    const watch = await api.watch(
      `${CONFIG_MAPS}?watch=true&labelSelector=on&resourceVersion=${metadata.resourceVersion}`,
    )
    await api.post('/api/v1/namespaces/kube-system/configmaps', aConfigMap('elsewhere', { labels: { on: 'yes' } }))
    for (const on of ['still', null, null, 'again'])
      await api.patch('merge', `${CONFIG_MAPS}/a`, { metadata: { labels: { on } } })
    await api.delete(`${CONFIG_MAPS}/a`)
    const events = await watch.take(5)
    expect(summary(events)).toEqual(['ADDED a', 'MODIFIED a', 'DELETED a', 'ADDED a', 'DELETED a'])
    expect(events.map(({ object }) => object.metadata.resourceVersion - metadata.resourceVersion)).toEqual([
      1, 3, 4, 5, 6,
    ])
  })

  test('marks the end of initial events, sends bookmarks and ends at its timeout', async () => {
    const api = anApi()
    putConfigMaps(api, ['b', 'a'])
    const watch = await api.watch(
      `${CONFIG_MAPS}?watch=1&sendInitialEvents=true&allowWatchBookmarks=true&timeoutSeconds=90`,
    )
    const initial = await watch.take(3)
    expect(summary(initial)).toEqual(['ADDED a', 'ADDED b', 'BOOKMARK'])
    expect(initial[2].object).toMatchObject({
      kind: 'ConfigMap',
      metadata: { annotations: { 'k8s.io/initial-events-end': 'true' } },
    })
    await api.post(DEPLOYMENTS, aDeployment())
    await nextTurn()
    await api.clock.advance(60_000)
    expect((await watch.take(1))[0].object.metadata).toEqual({ resourceVersion: `${api.table.position}` })
    await api.clock.advance(30_000)
    expect(summary(await watch.take(2))).toEqual(['BOOKMARK', null])
  })

  test('from a trimmed position is one ERROR event', async () => {
    const api = anApi()
    api.state.trimmedUpTo = 3
    const watch = await api.watch(`${CONFIG_MAPS}?watch=1&resourceVersion=1`)
    expect(await watch.take(2)).toMatchObject([{ type: 'ERROR', object: { code: 410, reason: 'Expired' } }, null])
  })

  test('gives overlaid objects, as tables if asked', async () => {
    const api = anApi({ overlay: async (_, stored) => stored.map((each) => ({ ...each, status: { seen: 'now' } })) })
    const watch = await api.watch(`${LAMPS}?watch=1&includeObject=Object`, AS_TABLE)
    await api.post(LAMPS, { metadata: { name: 'l' }, spec: { watts: 1 } })
    const [{ object }] = await watch.take(1)
    expect(object).toMatchObject({ kind: 'Table', rows: [{ cells: ['l', '0s'], object: { status: { seen: 'now' } } }] })
  })

  test('does not read ahead of a slow client, and stops when the client leaves', async () => {
    const api = anApi()
    putConfigMaps(
      api,
      Array.from({ length: 700 }, (_, at) => `c${at}`),
    )
    const watch = await api.watch(`${CONFIG_MAPS}?watch=1&resourceVersion=1`)
    await nextTurn()
    expect(api.state.changeReads).toBeLessThan(5)
    await watch.take(700)
    await nextTurn()
    expect(api.waiters.size).toBe(1)
    await watch.leave()
    await nextTurn()
    expect(api.waiters.size).toBe(0)
  })

  test('ends when its CRD is gone', async () => {
    const api = anApi()
    await api.post(CRDS, widgetCrd())
    await api.post(WIDGETS, { metadata: { name: 'w' } })
    const watch = await api.watch(`${WIDGETS}?watch=1`)
    await api.delete(`${CRDS}/widgets.shop.test`)
    api.settle()
    expect(summary(await watch.take(3))).toEqual(['ADDED w', 'DELETED w', null])
  })
})

describe('tables', () => {
  test('have the columns of the kind', async () => {
    const api = anApi()
    await api.post(DEPLOYMENTS, aDeployment())
    await api.clock.advance(150_000)
    const { columnDefinitions, rows } = await api.get(DEPLOYMENTS, AS_TABLE)
    expect(columnDefinitions.map(({ priority }) => priority)).toEqual([0, 0, 0, 0, 0, 1, 1, 1])
    expect(rows).toMatchObject([
      { cells: ['web', '0/1', 0, 0, '2m30s', 'web', 'web:1', 'app=web'], object: { kind: 'PartialObjectMetadata' } },
    ])
  })

  test.each([
    [119, '119s'],
    [600, '10m'],
    [3 * 3600 + 60, '3h1m'],
    [47 * 3600, '47h'],
    [49 * 3600, '2d1h'],
    [800 * 86_400, '2y70d'],
  ])('%i seconds is %s', (seconds, age) => expect(formatAge(seconds * 1000)).toBe(age))

  const object = {
    labels: { 'a.b/c': 'x' },
    list: [
      { t: 'A', n: 1 },
      { t: 'B', n: 2, on: true },
    ],
  }
  test.each([
    ['.labels.a\\.b/c', ['x']],
    [".labels['a.b/c']", ['x']],
    ['.labels.*', ['x']],
    ['.list[*].t', ['A', 'B']],
    ['.list[-1:].t', ['B']],
    ['.list[0].t', ['A']],
    [".list[?(@.t == 'B')].n", [2]],
    ['.list[?(@.t!="B")].n', [1]],
    ['.list[?(@.n>1)].t', ['B']],
    ['.list[?(@.n<=1)].t', ['A']],
    ['.list[?(@.on)].t', ['B']],
    ['.constructor.name', []],
    ['.list[?(process.exit(1))]', undefined],
  ])('JSONPath %s', (path, found) => expect(parseJsonPath(path)?.(object)).toEqual(found))

  test('a JSONPath has at most 512 characters', () => {
    const find = (name: string) => parseJsonPath(`.${name}`)?.({ [name]: 'x' })
    expect([find('a'.repeat(511)), find('a'.repeat(512))]).toEqual([['x'], undefined])
  })
})
