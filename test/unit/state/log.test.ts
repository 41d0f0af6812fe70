import { randomBytes } from 'node:crypto'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { DAY, HOUR } from '../../../shared/runtime/clock.ts'
import { logPartition, trimLog } from '../../../shared/state/log/entries.ts'
import { advanceCursor, project, readCursor } from '../../../shared/state/log/projections.ts'
import { queryAll } from '../../../shared/state/store.ts'
import { aConfigMap } from '../../support/objects.ts'
import { intercepted, testState } from '../../support/state.ts'

type Instance = ReturnType<ReturnType<typeof testState>['instance']>
const author = 'test'

const put = ({ log }: Instance, name: string, value = '1') =>
  log.commit({ author }, (draft) => draft.put('configmaps', aConfigMap('app', name, { value })))
const remove = ({ log }: Instance, name: string) =>
  log.commit({ author }, (draft) => draft.remove('configmaps', aConfigMap('app', name)))
const contents = async ({ log }: Instance) =>
  Object.fromEntries(
    (await log.read())
      .list('configmaps')
      .map(({ metadata, data }) => [metadata.name, (data as { value: string }).value]),
  )

async function projectAll(instance: Instance) {
  const changes = await instance.log.changesAfter(await readCursor(instance))
  await project(instance, changes)
  if (changes.length) await advanceCursor(instance, changes.at(-1)?.position ?? 0)
}

describe('committing', () => {
  test('racing instances lose no update and leave no gap', async () => {
    const { instance } = testState()
    const increment = ({ log }: Instance) =>
      log.commit({ author }, (draft) => {
        const value = Number((draft.get('configmaps', 'app', 'n')?.data as { value?: string })?.value ?? 0) + 1
        draft.put('configmaps', aConfigMap('app', 'n', { value: String(value) }))
      })
    await Promise.all(
      [instance(), instance(), instance()].map(async (each) => {
        for (let round = 0; round < 10; round++) await Promise.all([increment(each), increment(each)])
      }),
    )
    const reader = instance()
    expect(await contents(reader)).toEqual({ n: '60' })
    expect((await reader.log.changesAfter(0)).map(({ position }) => position)).toEqual(
      Array.from({ length: 60 }, (_, at) => at + 1),
    )
  })

  test('an edit that throws stores nothing, and spares the edits committed with it', async () => {
    const hub = testState().instance()
    const failing = () =>
      hub.log.commit({ author }, (draft) => {
        draft.put('configmaps', aConfigMap('app', 'half'))
        throw new Error('refused')
      })
    const dry = () =>
      hub.log.commit({ author, dryRun: true }, (draft) => draft.put('configmaps', aConfigMap('app', 'dry')))
    const results = await Promise.allSettled([put(hub, 'a'), put(hub, 'b'), failing(), dry(), put(hub, 'c')])
    expect(results.map(({ status }) => status)).toEqual([
      'fulfilled',
      'fulfilled',
      'rejected',
      'fulfilled',
      'fulfilled',
    ])
    expect(await contents(hub)).toEqual({ a: '1', b: '1', c: '1' })
  })

  test('a put that succeeds but reports a conflict commits once', async () => {
    const { table, instance } = testState()
    const hub = instance({ ...table, put: async (item, when) => (await table.put(item, when)) && false })
    await put(hub, 'a')
    expect((await instance().log.read()).position).toBe(1)
  })

  test('a write is acknowledged when the queue is down, and stays due', async () => {
    const { table, instance } = testState()
    const hub = instance()
    hub.reconcileQueue.send = () => Promise.reject(new Error('queue down'))
    await put(hub, 'a')
    expect(await queryAll(table, { pk: logPartition('root') })).toMatchObject([
      { due: 0, task: '{"kind":"follow","workspace":"root"}' },
    ])
  })

  test('an object far above the item limit comes back whole, from the log and from its projection', async () => {
    const { instance } = testState()
    const value = randomBytes(1_500_000).toString('base64')
    const hub = instance()
    await put(hub, 'big', value)
    expect(await contents(instance())).toEqual({ big: value })
    await projectAll(hub)
    expect(await contents(instance())).toEqual({ big: value })
  })

  test('nothing that an object holds is in the table in the clear', async () => {
    const { table, instance } = testState()
    const written: Buffer[] = []
    const hub = instance(
      intercepted(table, (_, item) =>
        written.push(
          ...Object.values(item).map((value) => Buffer.from(value instanceof Uint8Array ? value : String(value))),
        ),
      ),
    )
    await put(hub, 'a', 'hunter2')
    await projectAll(hub)
    expect(Buffer.concat(written).includes('configmaps/app/a')).toBe(true)
    expect(Buffer.concat(written).includes('hunter2')).toBe(false)
  })
})

describe('reading', () => {
  test('a watch resumes inside a batch, also on an instance that has not seen it', async () => {
    const { instance } = testState()
    const hub = instance()
    await hub.log.commit({ author }, (draft) =>
      ['a', 'b', 'c'].map((name) => draft.put('configmaps', aConfigMap('app', name))),
    )
    await projectAll(hub)
    for (const reader of [hub, instance()]) {
      expect((await reader.log.changesAfter(1)).map(({ after }) => after?.metadata)).toMatchObject([
        { name: 'b', resourceVersion: '2' },
        { name: 'c', resourceVersion: '3' },
      ])
    }
  })

  test('a position that the log has not reached is 410', async () => {
    await expect(testState().instance().log.changesAfter(5)).rejects.toMatchObject({ code: 410 })
  })

  test('a slow projector cannot bring a deleted object back', async () => {
    const { instance } = testState()
    const hub = instance()
    await put(hub, 'a')
    const stale = await hub.log.changesAfter(0)
    await remove(hub, 'a')
    await projectAll(hub)
    await project(hub, stale)
    expect(await contents(instance())).toEqual({})
  })

  test('a load that fails part way gives an error, never a part', async () => {
    const { table, instance } = testState()
    const hub = instance()
    for (const name of 'abcdefghij') await put(hub, name)
    await projectAll(hub)
    let broken = true
    const reader = instance(
      intercepted(table, (_, { pk }) =>
        broken && pk === 'objects#root#3' ? Promise.reject(new Error('throttled')) : 0,
      ),
    )
    await expect(reader.log.read()).rejects.toThrow('throttled')
    broken = false
    expect(Object.keys(await contents(reader))).toHaveLength(10)
  })
})

describe('trimming', () => {
  test('spares what is young or not yet projected, and the newest entry', async () => {
    const { table, clock, instance } = testState()
    const hub = instance()
    const kept = async () => {
      await trimLog(hub, await readCursor(hub), Infinity)
      return (await queryAll(table, { pk: logPartition('root') })).map(({ sk }) => Number(sk))
    }
    for (const name of 'abc') await put(hub, name)
    await projectAll(hub)
    await put(hub, 'd')
    expect(await kept()).toEqual([1, 2, 3, 4])
    clock.skip(DAY + HOUR)
    expect(await kept()).toEqual([3, 4])
    await projectAll(hub)
    expect(await kept()).toEqual([4])
    await expect(instance().log.changesAfter(1)).rejects.toMatchObject({ code: 410 })
    expect(await instance().log.changesAfter(3)).toHaveLength(1)
  })

  test('whatever is written, projected and trimmed, every instance agrees with a simple model', async () => {
    const step = fc.record({
      action: fc.constantFrom('put', 'put', 'remove', 'project', 'trim', 'restart'),
      who: fc.nat(2),
      name: fc.constantFrom('a', 'b', 'c'),
    })
    const property = fc.asyncProperty(fc.array(step, { minLength: 10, maxLength: 40 }), async (steps) => {
      const { clock, instance } = testState()
      const instances = [instance(), instance(), instance()]
      const model: Record<string, string> = {}
      for (const [at, { action, who, name }] of steps.entries()) {
        const each = instances[who] as Instance
        if (action === 'put') await put(each, name, String(at)).then(() => Object.assign(model, { [name]: String(at) }))
        if (action === 'remove') await remove(each, name).then(() => delete model[name])
        if (action === 'project') await each.log.read().then(() => projectAll(each))
        if (action === 'restart') instances[who] = instance()
        if (action !== 'trim') continue
        clock.skip(2 * DAY)
        await trimLog(each, await readCursor(each), Infinity)
      }
      for (const each of [...instances, instance()]) expect(await contents(each)).toEqual(model)
    })
    await fc.assert(property, { seed: 20, numRuns: 40 })
  })
})
