import { createAlarms } from './alarms.ts'
import { createFunctions } from './compute.ts'
import { createEndpoint } from './endpoint.ts'
import { readSecrets, readSettings } from './settings.ts'
import { createState } from './state.ts'

/** The whole system. SST writes what it returns to `.sst/outputs.json`, so none of that is secret. */
export function createHub(): Record<'url' | 'agentUrl' | 'alarmTopic', $util.Input<string>> {
  const settings = readSettings()
  const state = createState({ doorbell: settings.HUBLESS_DOORBELL })
  const { functions, agentUrl } = createFunctions({ settings, secrets: readSecrets(), state })
  return { url: createEndpoint(functions, settings), agentUrl, alarmTopic: createAlarms(functions, state, settings) }
}
