import { onTestFinished } from 'vitest'
import { openSqliteStore } from '../../../infra/local/sqlite-store.ts'
import { HOUR, SECOND } from '../../../shared/runtime/clock.ts'
import type { Logger } from '../../../shared/runtime/logger.ts'
import type { Store } from '../../../shared/state/store.ts'
import type { Json } from '../../support/api-client.ts'
import { startTestHub, type TestHubOptions } from '../../support/hub.ts'
import { steppedClock } from '../../support/stepped-clock.ts'

export function recordingLogger() {
  const lines: Json[] = []
  const at = (level: string) => (fields: object, msg: string) => void lines.push({ level, ...fields, msg })
  const logger: Logger = { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') }
  return { lines, logger }
}

/** A hub whose time stands still, whose log is kept, and whose store a test can watch and break. */
export async function observedHub(options: TestHubOptions = {}) {
  const clock = steppedClock()
  const { lines, logger } = recordingLogger()
  const table = openSqliteStore(':memory:')
  const probe = { calls: 0, fault: undefined as ((argument: Json) => unknown) | undefined }
  const store: Store = new Proxy(table, {
    get:
      (target: Json, name) =>
      async (...given: unknown[]) => {
        probe.calls++
        await probe.fault?.(given[0])
        return target[name](...given)
      },
  })
  const hub = await startTestHub({ clock, logger, store, sweepMs: HOUR, ...options })
  onTestFinished(async () => {
    probe.fault = undefined
    let isStopped = false
    void hub.stop().finally(() => {
      isStopped = true
    })
    // A pass in hand may be asleep.
    while (!isStopped) await clock.advance(SECOND)
    await table.close()
  })

  /** Resolves once the hub has stopped using its store. */
  async function settle() {
    for (let before = -1; before !== probe.calls; ) {
      before = probe.calls
      for (let turn = 0; turn < 30; turn++) await clock.advance(0)
    }
  }
  async function metric(series: string) {
    const text = await (await hub.request('/metrics')).text()
    return Number(
      text
        .split('\n')
        .find((line) => line.startsWith(`${series} `))
        ?.slice(series.length) ?? 0,
    )
  }
  await settle()
  return { ...hub, clock, lines, probe, settle, metric }
}
