// The admin of a hub that restarts: `KUBECONFIG PLACEMENT MEMBERS`. On the members' thread, the edit would wait for all
// their handshakes. Told that the hub is down, it edits as soon as it can, and prints when that was and when it was Applied.
import { once } from 'node:events'
import { setTimeout as delay } from 'node:timers/promises'
import { clientFor } from '../support/hub-process.ts'
import { aConfigMap } from '../support/objects.ts'
import { adminOf } from './admin.ts'

const [kubeconfig, name, members] = process.argv.slice(2)
const api = clientFor(kubeconfig)
const { must, apply, timeUntilApplied } = adminOf(api)
console.log('ready')
await once(process.stdin, 'data')

while (!(await must('GET', '/version').catch(() => undefined))) await delay(50)
const servingAt = Date.now()
await timeUntilApplied(name, Number(members), () => apply(aConfigMap(name, 'settings', { a: `edit at ${servingAt}` })))
console.log(JSON.stringify({ servingAt, appliedAt: Date.now() }))
process.exit(0)
