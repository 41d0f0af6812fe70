import { expect, test } from 'vitest'
import { MINUTE, SECOND } from '../../../shared/runtime/clock.ts'
import { configMap, never, placed } from './world.ts'

test.each(['the request timed out', 'the agent was restarted'])(
  'a report that is stored after a later one does not stand, if %s',
  async (cause) => {
    const { world, edge } = await placed(['shop'])
    let storeLate: (() => Promise<unknown>) | undefined
    edge.hubFault = async ({ path, body }, forward) => {
      if (path !== '/v1/reports' || storeLate) return forward()
      const [report] = body.reports
      storeLate = () => forward({ reports: [{ ...report, counts: { ...report.counts, ready: 0 } }] })
      return never()
    }
    const ready = async () => (await world.placement('shop')).counts.ready
    await world.apply([configMap('shop', 'settings', 'v2')])
    await world.until(() => expect(storeLate).toBeDefined())
    if (cause.includes('restarted')) await edge.stop().then(() => edge.start(edge.token))
    await world.until(async () => expect(await ready()).toBe(1))

    await storeLate?.()
    await world.pass(2 * SECOND)
    expect(await ready()).toBe(0)
    await world.pass(2 * MINUTE)
    expect(await ready()).toBe(1)
  },
)
