// Some of the members of `placements`, on a heap of their own. It posts a message once all have joined.
import { parentPort, workerData } from 'node:worker_threads'
import { instantApplier, simulatedAgents } from './simulated-members.ts'

const { ca, token, first, count, groups } = workerData
await simulatedAgents(ca, {
  first,
  labelsOf: (index) => ({ group: `g${index % groups}` }),
  ports: () => ({ openApplier: instantApplier }),
}).growTo(count, token)
parentPort?.postMessage('joined')
