import { Hono } from 'hono'
import { notFound } from '../../shared/kube/errors.ts'
import { listPlacements } from '../../shared/placements/dialect.ts'
import { explainPlacement } from '../../shared/placements/explain.ts'
import { readDetail, readOverviews } from '../../shared/placements/overview.ts'
import { readNotices } from '../../shared/upkeep/notices.ts'
import { type Authenticated, pageAfter } from './context.ts'

const PLACEMENTS_PER_PAGE = 200
/** With the most divided workloads, a page still fits a Lambda's reply. */
const EXPLANATIONS_PER_PAGE = 200

export const placementRoutes = new Hono<Authenticated>()
  .get('/placements', async (c) => {
    const { ws } = c.var
    const all = listPlacements(ws.dialects, await ws.log.read())
    const { items, next } = pageAfter(all, ({ placement }) => placement.name, c.req.query('after'), PLACEMENTS_PER_PAGE)
    return c.json({ items: await readOverviews(ws, items), next })
  })

  .get('/placements/:id{.+}', async (c) => c.json(await readDetail(c.var.ws, c.req.param('id'), c.req.query('after'))))

  .get('/explanations/:id{.+}', async (c) => {
    const { cluster, after } = c.req.query()
    const choose = (members: string[]) => {
      if (cluster === undefined) return pageAfter(members, (name) => name, after, EXPLANATIONS_PER_PAGE)
      if (!members.includes(cluster)) throw notFound('members', cluster)
      return { items: [cluster] }
    }
    return c.json(await explainPlacement(c.var.ws, c.req.param('id'), choose))
  })

  .get('/notices', async (c) => c.json(await readNotices(c.var.ws)))
