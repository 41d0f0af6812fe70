import * as z from 'zod'
import { ringTask } from '../shared/members/doorbell.ts'
import type { Pusher } from '../shared/push/pusher.ts'
import { knockTask, turnTask } from '../shared/push/schedule.ts'
import type { Consumer } from '../shared/state/queue.ts'
import type { Ports } from '../shared/workspace.ts'

const applyTask = z.union([ringTask, turnTask, knockTask])

/** Rings a pull member, or gives a push member a turn. A ring never calls `pusher`, which may open the store. */
export const applyFunction =
  ({ doorbell }: Pick<Ports, 'doorbell'>, pusher: () => Pusher | Promise<Pusher>): Consumer =>
  async (body) => {
    const task = applyTask.parse(JSON.parse(body))
    if ('ring' in task) await doorbell.ring(task.member, task.ring)
    else if ('knock' in task) await (await pusher()).knock(task.knock)
    else await (await pusher()).turn(task)
  }
