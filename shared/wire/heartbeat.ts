import * as z from 'zod'
import { quantity } from '../kube/quantity.ts'

/** `POST`, with the member's credential as bearer. */
export const HEARTBEAT_PATH = '/v1/heartbeat'

export const MAX_PROBLEM_LENGTH = 200
export const MAX_UNCLAIMED = 999

const resourceList = z.object({ cpu: quantity, memory: quantity })

/** Totals over all nodes, ready or not. */
export const memberResources = z.object({
  nodes: z.int().min(0),
  capacity: resourceList,
  allocatable: resourceList,
  /** Allocatable less what pods request, to within 2% of allocatable. Absent until the pods have been read. */
  available: resourceList.optional(),
})
export type MemberResources = z.infer<typeof memberResources>

/** Each is `apiVersion/kind`, such as `apps.kruise.io/v1alpha1/CloneSet`. Few, since they must fit in the lease. */
export const kindNames = z.array(z.string().max(64)).max(4)

/** Why the agent's reports cannot be trusted for now. */
export const agentProblem = z.object({
  reason: z.enum(['MemberUnreachable', 'SyncFailed', 'Held']),
  message: z.string().max(MAX_PROBLEM_LENGTH),
})
export type AgentProblem = z.infer<typeof agentProblem>

/** Any change but that of `time` is written to the member's status, so nothing here may vary from beat to beat. */
export const heartbeatRequest = z.object({
  agentVersion: z.string().max(32),
  /** The agent's clock in milliseconds. It only feeds the skew warning. */
  time: z.number(),
  /** True once the agent has been told to leave and has stopped applying. */
  left: z.boolean().default(false),
  problem: agentProblem.optional(),
  /** With the problem `Held`: names what the agent holds, so that an admin's acceptance fits this state only. */
  hold: z
    .string()
    .regex(/^[\w-]{1,22}$/)
    .optional(),
  /** The last totals read; absent until the first read succeeds. */
  resources: memberResources.optional(),
  /** Those of the reply's `askKinds` that the member serves. Absent until the member has given a sure answer. */
  kinds: kindNames.optional(),
  /** How many of its inventories the hub has no work for. */
  unclaimed: z.int().min(1).max(MAX_UNCLAIMED).optional(),
  /** The doorbell keeps failing while heartbeats pass. */
  deaf: z.literal(true).optional(),
  /** It runs in the pod that `hubless join` installs, so it can be upgraded and can remove itself. */
  inPod: z.literal(true).optional(),
})
export type HeartbeatRequest = z.infer<typeof heartbeatRequest>

export const membership = z.enum(['Join', 'Leave'])
export type Membership = z.infer<typeof membership>

export const doorbellAddress = z.object({
  /**
   * `hub`: `GET url?after=SEQUENCE[&waitMs=N]` with the member's credential. `url` may be relative to the hub.
   * `sqs`: `GET url`, a presigned ReceiveMessage, with no credential. Each message is a `sqsRing`.
   */
  protocol: z.string(),
  url: z.string(),
})
export type DoorbellAddress = z.infer<typeof doorbellAddress>

export const heartbeatReply = z.object({
  epoch: z.string(),
  /** Rises whenever this member's works or settings change. */
  sequence: z.int(),
  periodSeconds: z.number().positive(),
  /** On `Leave` the agent stops applying and removes nothing. It keeps beating, so that it hears a later `Join`. */
  membership,
  /** With `Leave`: it takes its marks off all objects before it says `left`, and removes itself afterwards. */
  uninstall: z.boolean().optional(),
  /** The last `hold` that an admin accepted. */
  accepted: z.string().optional(),
  doorbell: doorbellAddress.optional(),
  /** The kinds that a placement may require of a member. */
  askKinds: kindNames.optional(),
  /** The version of the hub's questions about the member, while it has any. */
  exports: z.string().optional(),
})
export type HeartbeatReply = z.infer<typeof heartbeatReply>

/**
 * One step of the sequence: the work that changed, or without `work`, a reason to send a heartbeat now.
 * An agent that has every step since its last sync fetches only those works; after a gap it fetches all.
 */
export const ring = z.object({ sequence: z.int(), work: z.string().optional() })
export type Ring = z.infer<typeof ring>

/** In base64url, which SQS accepts whatever the work's name and XML never escapes. */
export const sqsRing = {
  encode: (each: Ring): string => Buffer.from(JSON.stringify(each)).toString('base64url'),
  decode: (body: string): Ring => ring.parse(JSON.parse(Buffer.from(body, 'base64url').toString())),
}

export const DOORBELL_PATH = '/v1/doorbell'
export const DOORBELL_WAIT_SECONDS = 20
/** The usual heartbeat period, so that one poll fills it. */
export const LONGEST_WAIT_SECONDS = 60

export const doorbellReply = z.object({
  /** Empty when the wait ended with no news. */
  rings: z.array(ring),
  /** The hub holds many polls, and asks for the report before the next one, so that one connection carries both. */
  crowded: z.boolean().optional(),
  /** The next poll may wait this long. `crowded` does not imply it: an older hub refuses more than the usual wait. */
  waitSeconds: z.number().positive().optional(),
})
export type DoorbellReply = z.infer<typeof doorbellReply>

export const doorbellQuery = z.object({
  after: z.coerce.number().int().min(0),
  waitMs: z.coerce
    .number()
    .min(0)
    .max(LONGEST_WAIT_SECONDS * 1000)
    .default(DOORBELL_WAIT_SECONDS * 1000),
})
