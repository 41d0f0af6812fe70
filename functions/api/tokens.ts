import { Hono } from 'hono'
import { JOIN_TOKENS, newJoinToken, tokenRequest } from '../../shared/auth/join-token.ts'
import type { Settings } from '../../shared/hub.ts'
import { encodeJoinToken } from '../../shared/wire/join.ts'
import { readBody } from '../http.ts'
import type { Authenticated } from './context.ts'

export const tokenRoutes = (settings: Settings): Hono<Authenticated> =>
  new Hono<Authenticated>().post('/tokens', async (c) => {
    const { ws, caller } = c.var
    const { secret, stored } = newJoinToken(
      await readBody(c, tokenRequest, 'the token request'),
      ws.clock.now(),
      ws.random,
    )
    await ws.log.commit({ author: caller.user.username, quiet: true }, (draft) => draft.put(JOIN_TOKENS, stored))

    const id = stored.metadata.name
    const token = encodeJoinToken({
      url: settings.url,
      caPin: settings.privateCa?.pin,
      workspace: ws.workspace,
      id,
      secret,
    })
    return c.json({ token, id, expiresAt: stored.spec.expiresAt }, 201)
  })
