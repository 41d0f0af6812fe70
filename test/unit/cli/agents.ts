import { onTestFinished } from 'vitest'
import { systemClock } from '../../../shared/runtime/clock.ts'
import { apiClient } from '../../support/api-client.ts'
import type { HubProcess } from '../../support/hub-process.ts'
import { rawAgent } from '../../support/raw-agent.ts'

export function clientWith(hub: HubProcess, token: string) {
  const client = apiClient({ ...hub.api, token })
  onTestFinished(client.close)
  return client
}

export const joinToken = async (hub: HubProcess, wanted = {}): Promise<string> =>
  (await hub.api.request('POST', '/v1/tokens', wanted)).body.token

/** A `rawAgent` that talks HTTPS. */
export const rawAgentOf = (hub: HubProcess, name: string) =>
  rawAgent(
    {
      call: (method, path, body, bearer = hub.api.token) => clientWith(hub, bearer).request(method, path, body),
      token: () => joinToken(hub),
      hub: { clock: systemClock },
    },
    name,
  )
