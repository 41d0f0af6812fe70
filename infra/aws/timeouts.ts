import { SECOND } from '../../shared/runtime/clock.ts'

/** The SDK has no timeout of its own, and without `throwOnRequestTimeout` it only warns. */
export const requestHandler = {
  connectionTimeout: 3 * SECOND,
  requestTimeout: 5 * SECOND,
  throwOnRequestTimeout: true,
  // `requestTimeout` ends with the headers. This one catches a body that stalls, and outlasts the longest poll.
  socketTimeout: 25 * SECOND,
}

/** A long poll adds its wait to the timeout. */
export const timeoutAfterWaiting = (waitSeconds: number): number => waitSeconds * SECOND + requestHandler.requestTimeout
