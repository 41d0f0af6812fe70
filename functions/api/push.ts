import { Hono } from 'hono'
import { overviewOfMember } from '../../shared/members/overview.ts'
import type { Dialer } from '../../shared/push/line.ts'
import { registerPushMember } from '../../shared/push/register.ts'
import { pushRequest } from '../../shared/wire/admin.ts'
import { readBody } from '../http.ts'
import type { Authenticated } from './context.ts'

export const pushRoutes = (dialer: Dialer): Hono<Authenticated> =>
  new Hono<Authenticated>().post('/push-members', async (c) => {
    const { ws, caller } = c.var
    const request = await readBody(c, pushRequest, 'the push request')
    return c.json(
      overviewOfMember(await registerPushMember(ws, { author: caller.user.username, dialer }, request)),
      201,
    )
  })
