import * as z from 'zod'

export const DEAD_LETTERS_PATH = '/v1/dead-letters'

export const deadLettersReply = z.object({
  queues: z.array(
    z.object({
      name: z.string(),
      /** Approximate on SQS. `messages` may hold fewer. */
      count: z.int(),
      messages: z.array(z.object({ id: z.string(), group: z.string(), body: z.string() })),
    }),
  ),
})
export type DeadLettersReply = z.infer<typeof deadLettersReply>

/** Without `queue`, all of them. */
export const redriveRequest = z.strictObject({ queue: z.string().max(63).optional() })

/** Repeat the call while there may be `more`. */
export const redriveReply = z.object({ moved: z.int(), more: z.boolean() })
