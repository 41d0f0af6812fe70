import { applyTask } from '../shared/members/doorbell.ts'
import type { Consumer } from '../shared/state/queue.ts'
import type { Ports } from '../shared/workspace.ts'

/** Tells one member that it has new work. */
export const applyFunction =
  ({ doorbell }: Pick<Ports, 'doorbell'>): Consumer =>
  async (body) => {
    const { member, ring } = applyTask.parse(JSON.parse(body))
    await doorbell.ring(member, ring)
  }
