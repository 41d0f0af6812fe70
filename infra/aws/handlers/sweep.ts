import { sweepFunction } from '../../../functions/sweep.ts'
import { ROOT_WORKSPACE } from '../../../shared/workspace.ts'
import { lambdaPorts } from '../lambda/ports.ts'
import type { SweepEvent } from '../lambda/triggers.ts'

const ports = lambdaPorts('sweep')
const sweep = sweepFunction(ports)

export const handler = async ({ only }: SweepEvent): Promise<void> =>
  only === 'doorbells' ? ports.doorbell.removeStrays?.(ROOT_WORKSPACE) : sweep()
