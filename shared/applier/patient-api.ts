import pLimit from 'p-limit'
import { type Clock, SECOND } from '../runtime/clock.ts'
import { type MemberApi, type MemberRequest, type MemberResponse, MemberUnreachable } from './member-api.ts'
import { messageIn, Refusal, requireSuccess } from './requests.ts'

const MAX_IN_FLIGHT = 48
const MAX_RETRIES = 5
const MAX_RETRY_AFTER_SECONDS = 60

const isGatewayError = ({ status }: MemberResponse): boolean => status >= 502 && status <= 504

/**
 * Bounds the requests in flight, pauses a caller while the member asks for it, and tells a member that is down
 * (`MemberUnreachable`) from one slow webhook or broken API group (`Refusal`). `signal` ends a caller's waiting.
 */
export function patientApi(api: MemberApi, clock: Clock): (signal?: AbortSignal) => MemberApi {
  const limit = pLimit(MAX_IN_FLIGHT)
  let probe: Promise<void> | undefined

  function requireServer(): Promise<void> {
    probe ??= api({ method: 'GET', path: '/api' })
      .then((response) => {
        if (response.status >= 500) throw new MemberUnreachable(messageIn(response))
      })
      .finally(() => {
        probe = undefined
      })
    return probe
  }

  async function send(request: MemberRequest): Promise<MemberResponse> {
    const response = await limit(api, request).catch(async (error: unknown) => {
      if (!(error instanceof MemberUnreachable)) throw error
      await requireServer()
      throw new Refusal(504, error.message)
    })
    if (response.status === 401) requireSuccess(response)
    if (isGatewayError(response)) await requireServer()
    return response
  }

  return (signal) => {
    // Per caller, since a 429 may be about one kind alone, and must not hold up other works.
    let pause: Promise<void> | undefined
    return async (request) => {
      for (let retries = 0; ; retries++) {
        await pause
        signal?.throwIfAborted()
        const response = await send(request)
        if (response.status !== 429 || retries === MAX_RETRIES) return response
        pause = clock.sleep(Math.min(response.retryAfterSeconds ?? 1, MAX_RETRY_AFTER_SECONDS) * SECOND, signal)
      }
    }
  }
}
