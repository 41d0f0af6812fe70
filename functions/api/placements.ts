import { Hono } from 'hono'
import { listPlacements } from '../../shared/placements/dialect.ts'
import { readPassErrors } from '../../shared/placements/overlay.ts'
import { overviewOf, readDetail } from '../../shared/placements/overview.ts'
import { readSummary } from '../../shared/placements/status.ts'
import { mapParallel } from '../../shared/runtime/parallel.ts'
import { readNotices } from '../../shared/upkeep/notices.ts'
import { type Authenticated, pageAfter } from './context.ts'

const PLACEMENTS_PER_PAGE = 200

export const placementRoutes = new Hono<Authenticated>()
  .get('/placements', async (c) => {
    const { ws } = c.var
    const all = listPlacements(ws.dialects, await ws.log.read())
    const { items, next } = pageAfter(all, ({ placement }) => placement.name, c.req.query('after'), PLACEMENTS_PER_PAGE)
    const errors = await readPassErrors(
      ws,
      items.map(({ placement }) => placement.name),
    )
    const overviews = await mapParallel([...items.entries()], async ([at, defined]) =>
      overviewOf(defined, await readSummary(ws, defined.placement.name), errors[at]),
    )
    return c.json({ items: overviews, next })
  })

  .get('/placements/:id{.+}', async (c) => c.json(await readDetail(c.var.ws, c.req.param('id'), c.req.query('after'))))

  .get('/notices', async (c) => c.json(await readNotices(c.var.ws)))
