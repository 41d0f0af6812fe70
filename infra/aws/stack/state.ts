import { createHash } from 'node:crypto'
import { FUNCTIONS, type Resource } from '../functions.ts'
import type { Variable } from '../lambda/environment.ts'
import { DUE_INDEX, tableDefinition } from '../table.ts'

export const CONSUMERS = ['reconcile', 'apply'] as const
export type ConsumerName = (typeof CONSUMERS)[number]

/** What a policy names, and the variable by which a function finds it. */
export type Reachable = { arn: $util.Input<string>; environment?: Partial<Record<Variable, $util.Input<string>>> }

export type State = {
  queues: Record<ConsumerName, { queue: sst.aws.Queue; deadLetters: sst.aws.Queue }>
  resources: Partial<Record<Resource, Reachable>>
}

const MAX_RECEIVES = 10
/** AWS advises six times the consumer's timeout. */
const TIMEOUTS_PER_VISIBILITY = 6
const DEAD_LETTER_SECONDS = 14 * 24 * 60 * 60

export const componentName = (name: string): string => name.replace(/^./, (first) => first.toUpperCase())

function createQueue(consumer: ConsumerName): State['queues'][ConsumerName] {
  const name = componentName(consumer)
  const deadLetters = new sst.aws.Queue(`${name}DeadLetters`, {
    fifo: true,
    transform: { queue: { messageRetentionSeconds: DEAD_LETTER_SECONDS } },
  })
  const queue = new sst.aws.Queue(`${name}Queue`, {
    fifo: true,
    visibilityTimeout: `${TIMEOUTS_PER_VISIBILITY * FUNCTIONS[consumer].timeoutSeconds} seconds`,
    dlq: { queue: deadLetters.arn, retry: MAX_RECEIVES },
    // High-throughput mode. Without it a queue takes 300 calls a second.
    transform: { queue: { deduplicationScope: 'messageGroup', fifoThroughputLimit: 'perMessageGroupId' } },
  })
  return { queue, deadLetters }
}

/** Members' queues are made at run time, beside `neighbour`. */
function doorbellResources(neighbour: sst.aws.Queue): State['resources'] {
  // With a UID it fits SQS's 80 characters. The hash keeps one stage's names from beginning with another's prefix.
  const prefix = `hubless-${$app.stage.slice(0, 20)}-${createHash('sha256').update($app.stage).digest('hex').slice(0, 8)}-`
  const arnOf = (name: string) => neighbour.arn.apply((arn) => arn.replace(/[^:]+$/, name))
  const urlPrefix = neighbour.url.apply((url) => url.replace(/[^/]+$/, prefix))
  return {
    doorbells: { arn: arnOf(`${prefix}*`), environment: { HUBLESS_DOORBELLS: urlPrefix } },
    // IAM cannot narrow a listing to some names.
    queueNames: { arn: arnOf('*') },
  }
}

export function createState({ doorbell }: { doorbell: boolean }): State {
  // SST turns point-in-time recovery on.
  const table = new sst.aws.Dynamo('Table', { ...tableDefinition, deletionProtection: $app.protect })
  const [reconcile, apply] = [createQueue('reconcile'), createQueue('apply')]
  const reachable = ({ arn, url }: sst.aws.Queue, variable: Variable): Reachable => ({
    arn,
    environment: { [variable]: url },
  })
  return {
    queues: { reconcile, apply },
    resources: {
      table: { arn: table.arn, environment: { HUBLESS_TABLE: table.name } },
      dueIndex: { arn: $interpolate`${table.arn}/index/${DUE_INDEX}` },
      reconcileQueue: reachable(reconcile.queue, 'HUBLESS_RECONCILE_QUEUE'),
      applyQueue: reachable(apply.queue, 'HUBLESS_APPLY_QUEUE'),
      reconcileDeadLetters: reachable(reconcile.deadLetters, 'HUBLESS_RECONCILE_DEAD_LETTERS'),
      applyDeadLetters: reachable(apply.deadLetters, 'HUBLESS_APPLY_DEAD_LETTERS'),
      ...(doorbell && doorbellResources(reconcile.queue)),
    },
  }
}
