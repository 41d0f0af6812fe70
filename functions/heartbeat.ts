import type { Context, Hono } from 'hono'
import * as z from 'zod'
import { authenticateMember, parseCredential } from '../shared/auth/member-credential.ts'
import { readQuestions, storeAnswers } from '../shared/exports/answers.ts'
import { parseOrRefuse } from '../shared/kube/errors.ts'
import { recordHeartbeat } from '../shared/members/heartbeat.ts'
import type { Lease } from '../shared/members/lease.ts'
import { storeUnclaimed } from '../shared/members/unclaimed.ts'
import { readWorkBlobs, readWorks } from '../shared/placements/agent-works.ts'
import { storeReports } from '../shared/placements/reports.ts'
import type { OpenStorage } from '../shared/storage.ts'
import { ANSWERS_PATH, ASK_PATH, answersRequest } from '../shared/wire/exports.ts'
import { DOORBELL_PATH, doorbellQuery, HEARTBEAT_PATH, heartbeatRequest } from '../shared/wire/heartbeat.ts'
import type { MemberId } from '../shared/wire/join.ts'
import {
  BLOBS_PATH,
  blobsRequest,
  REPORTS_PATH,
  reportsRequest,
  WORKS_PATH,
  worksRequest,
} from '../shared/wire/works.ts'
import type { WorkspaceStorage } from '../shared/workspace.ts'
import { identify } from './client.ts'
import { bearerOf, type Holding, type HttpDeps, httpFunction, readBody } from './http.ts'

const compiledHeartbeat = z.compile(heartbeatRequest)

/** All that a member's credential is good for: its lease, its works and their blobs, its reports and its answers. */
export function heartbeatFunction(deps: HttpDeps & { open: OpenStorage }): Hono {
  const { open } = deps

  async function authenticate(c: Context): Promise<{ ws: WorkspaceStorage; member: MemberId; lease: Lease }> {
    const credential = parseCredential(bearerOf(c))
    const ws = open(credential.member.workspace)
    const lease = await authenticateMember(ws, credential)
    identify(c, 'member', credential.member.uid)
    return { ws, member: credential.member, lease }
  }

  return httpFunction(deps)
    .post(HEARTBEAT_PATH, async (c) => {
      const credential = parseCredential(bearerOf(c))
      const request = await readBody(c, compiledHeartbeat, 'the heartbeat')
      const reply = await recordHeartbeat(open(credential.member.workspace), credential, request)
      identify(c, 'member', credential.member.uid)
      return c.json(reply)
    })

    .post(WORKS_PATH, async (c) => {
      const { ws, member, lease } = await authenticate(c)
      const page = await readWorks(ws, member, await readBody(c, worksRequest, 'the works request'))
      return c.json({ epoch: ws.epoch, sequence: lease.sequence, membership: lease.membership, ...page })
    })

    .post(BLOBS_PATH, async (c) => {
      const { ws, member } = await authenticate(c)
      return c.json(await readWorkBlobs(ws, member, await readBody(c, blobsRequest, 'the blobs request')))
    })

    .post(REPORTS_PATH, async (c) => {
      const { ws, member } = await authenticate(c)
      const { reports, unclaimed } = await readBody(c, reportsRequest, 'the reports')
      await storeReports(ws, member, reports)
      if (unclaimed?.length) await storeUnclaimed(ws, member.uid, unclaimed)
      return c.json({})
    })

    .post(ASK_PATH, async (c) => {
      const { ws, member } = await authenticate(c)
      return c.json(await readQuestions(ws, member.uid))
    })

    .post(ANSWERS_PATH, async (c) => {
      const { ws, member } = await authenticate(c)
      await storeAnswers(ws, member.uid, (await readBody(c, answersRequest, 'the answers')).answers)
      return c.json({})
    })

    .get(DOORBELL_PATH, async (c) => {
      const { ws, member, lease } = await authenticate(c)
      if (!ws.doorbell.wait) return c.notFound()
      const query = parseOrRefuse(doorbellQuery, c.req.query(), { kind: 'the query' })
      const reply = ws.doorbell.wait(member, { ...query, latest: lease.sequence })
      const holding = c.env as Holding | undefined
      holding?.answerLater(reply)
      return c.json(holding ? {} : await reply)
    })
}
