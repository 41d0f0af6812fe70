import { applyFunction } from '../../../functions/apply.ts'
import { MINUTE } from '../../../shared/runtime/clock.ts'
import { encryptionKey } from '../lambda/environment.ts'
import { lazy } from '../lambda/lazy.ts'
import { lambdaPorts } from '../lambda/ports.ts'
import { queueHandler } from '../lambda/queue.ts'

const ports = lambdaPorts('apply')

/** A function that only rings loads no applier, and reads nothing from the table. */
const pusher = lazy(async () => {
  const [{ createPusher }, { httpsDialer }, { openStorage }] = await Promise.all([
    import('../../../shared/push/pusher.ts'),
    import('../../../shared/push/line.ts'),
    import('../../../shared/storage.ts'),
  ])
  return createPusher({ open: await openStorage(ports, encryptionKey()), dialer: httpsDialer(), sweepMs: MINUTE })
})

export const handler = queueHandler(async () => applyFunction(ports, pusher), ports.applyQueue, ports)
