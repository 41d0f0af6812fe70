import { getPath } from 'hono/utils/url'
import { heartbeatFunction } from '../../../functions/heartbeat.ts'
import { openStorage } from '../../../shared/storage.ts'
import { ROUTES } from '../../routes.ts'
import { encryptionKey, required } from '../lambda/environment.ts'
import { forward } from '../lambda/forward.ts'
import { bufferedHandler } from '../lambda/http.ts'
import { lambdaPorts } from '../lambda/ports.ts'

const ports = lambdaPorts('heartbeat')

export const handler = bufferedHandler(async () => {
  const app = heartbeatFunction({ ...ports, open: await openStorage(ports, encryptionKey()) })
  return {
    // An agent knows one address. It joins once and renews twice a day, so the extra hop costs next to nothing.
    fetch: (request) =>
      ROUTES.get(getPath(request)) === 'join' ? forward(request, required('HUBLESS_JOIN_URL')) : app.fetch(request),
  }
}, ports.logger)
