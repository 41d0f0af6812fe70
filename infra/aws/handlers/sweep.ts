import { sweepFunction } from '../../../functions/sweep.ts'
import { ROOT_WORKSPACE } from '../../../shared/workspace.ts'
import { lambdaPorts } from '../lambda/ports.ts'

/** The input of the schedule that calls it. */
export type SweepEvent = { only?: 'doorbells' }

const ports = lambdaPorts('sweep')
const sweep = sweepFunction(ports)

export const handler = async ({ only }: SweepEvent): Promise<void> =>
  only === 'doorbells' ? ports.doorbell.removeStrays?.(ROOT_WORKSPACE) : sweep()
