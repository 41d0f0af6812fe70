// An instance serves one invocation at a time, so this module can hold the present one.
import { systemClock } from '../../../shared/runtime/clock.ts'
import { emfMetrics } from './emf.ts'

/** For every log line. A request or message with an id of its own overrides `requestId`. */
export const invocationFields: { requestId?: string; invocation?: string } = {}

/** The table's name tells one stage from another. */
export const lambdaMetrics = emfMetrics(process.env.HUBLESS_TABLE ?? '', systemClock, (line) =>
  process.stdout.write(line),
)

export async function invoked<T>({ awsRequestId }: { awsRequestId: string }, run: () => Promise<T>): Promise<T> {
  Object.assign(invocationFields, { requestId: awsRequestId, invocation: awsRequestId })
  try {
    return await run()
  } finally {
    lambdaMetrics.flush()
  }
}
