import { Hono } from 'hono'
import { methodNotAllowed } from '../../../shared/objects/refusals.ts'
import { remove } from './deletes.ts'
import { discoveryRoutes } from './discovery.ts'
import { read } from './reads.ts'
import { type ApiDeps, type ApiEnv, pathOf } from './request.ts'
import { reviewRoutes } from './reviews.ts'
import { create, patch, update } from './writes.ts'

const HANDLERS = new Map([
  ['GET', read],
  ['POST', create],
  ['PUT', update],
  ['PATCH', patch],
  ['DELETE', remove],
])

/** One workspace's Kubernetes API. Whoever mounts it sets `caller`, limits the body and answers a thrown StatusError. */
export function kubernetesApi(deps: ApiDeps): Hono<ApiEnv> {
  return new Hono<ApiEnv>()
    .route('/', discoveryRoutes(deps))
    .route('/', reviewRoutes(deps))
    .on('ALL', ['/api/:version/:rest{.+}', '/apis/:group/:version/:rest{.+}'], (c) => {
      const handle = HANDLERS.get(c.req.method)
      if (!handle) throw methodNotAllowed(`${c.req.method} is not supported`)
      return handle(deps, c, pathOf(c))
    })
}
