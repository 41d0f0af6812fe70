import type { Hono } from 'hono'
import { findJoinToken } from '../shared/auth/join-token.ts'
import { issueCredential, readEnrolledLease } from '../shared/auth/member-credential.ts'
import type { Hub } from '../shared/hub.ts'
import { enrol } from '../shared/members/enrol.ts'
import { syncLeaseNow } from '../shared/members/lease-settings.ts'
import {
  CA_PATH,
  CHALLENGE_PATH,
  CREDENTIAL_PATH,
  credentialRequest,
  decodeJoinToken,
  JOIN_PATH,
  joinRequest,
  memberId,
} from '../shared/wire/join.ts'
import { bearerOf, httpFunction, readBody } from './http.ts'

/** Enrols clusters, and issues their credentials. */
export const joinFunction = (hub: Hub): Hono =>
  httpFunction(hub.logger)
    .get(CA_PATH, (c) => (hub.settings.privateCa ? c.text(hub.settings.privateCa.pem) : c.notFound()))

    .post(JOIN_PATH, async (c) => {
      const token = decodeJoinToken(bearerOf(c))
      const ws = hub.open(token.workspace)
      // A stranger gets no further than a read.
      findJoinToken(await ws.log.read(), token)
      const request = await readBody(c, joinRequest, 'the join request')
      const member = await ws.log.commit({ author: `join-token:${token.id}` }, (draft) =>
        enrol(draft, token, request, { now: hub.clock.now(), uid: hub.random.uuid() }),
      )
      await syncLeaseNow(ws, member)
      const id = { workspace: ws.workspace, uid: member.metadata.uid }
      await ws.doorbell.install?.(id)
      return c.json(id)
    })

    .post(CHALLENGE_PATH, async (c) => {
      const { challenge } = await readEnrolledLease(hub, await readBody(c, memberId, 'the challenge request'))
      return c.json({ challenge })
    })

    .post(CREDENTIAL_PATH, async (c) => {
      const request = await readBody(c, credentialRequest, 'the credential request')
      return c.json(await issueCredential(hub, request, hub.settings.credentialSeconds))
    })
