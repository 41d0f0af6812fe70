import type { Connection } from '../kube/connection.ts'
import { messageOf } from '../runtime/logger.ts'
import { type MemberApi, MemberUnreachable } from './member-api.ts'

/** `signal` ends every request in flight. */
export const httpsMemberApi =
  (connection: Pick<Connection, 'request'>, signal?: AbortSignal): MemberApi =>
  (request) =>
    connection.request({ ...request, signal }).catch((error) => {
      throw new MemberUnreachable(messageOf(error), { cause: error })
    })
