import { expect, test } from 'vitest'
import { MemberWatch } from '../../../clients/agent/member-watch.ts'
import { memoryCluster } from '../../../clients/cli/demo/memory-cluster.ts'
import { readClusterUid } from '../../../shared/applier/cluster-facts.ts'
import { countPods, readRequested, withAvailable } from '../../../shared/applier/free-capacity.ts'
import { systemClock } from '../../../shared/runtime/clock.ts'
import { silentLogger } from '../../../shared/runtime/logger.ts'
import { systemRandom } from '../../../shared/runtime/random.ts'
import { aPod } from '../../support/kubefleet.ts'

async function clusterWithPods(count: number) {
  const { api } = memoryCluster({ clock: systemClock, random: systemRandom })
  const add = (body: object) => api({ method: 'POST', path: '/api/v1/namespaces/default/pods', body })
  for (let at = 0; at < count; at++) await add(aPod('default', `p${at}`, { cpu: '10m', memory: '1Mi' }, 'node-1'))
  return { api, add }
}

test('sums every page, without the pods that have no node or have finished', async () => {
  const { api, add } = await clusterWithPods(120)
  await add(aPod('default', 'waiting', { cpu: '1' }))
  await add({ ...aPod('default', 'done', { cpu: '1' }, 'node-1'), status: { phase: 'Succeeded' } })
  expect(await readRequested(api)).toEqual({ pods: 120, cpu: 1200n, memory: 120n * 2n ** 20n * 1000n })
  expect(await countPods(api)).toBe(122)
  expect(await readRequested(api, () => true)).toBeUndefined()
})

test('churn within 2% of allocatable changes nothing; more does, and nothing goes below zero', () => {
  const allocatable = { cpu: '100', memory: '100Gi' }
  const totals = { nodes: 1, capacity: allocatable, allocatable }
  const using = (cpu: bigint) => ({ pods: 1, cpu, memory: 0n })
  const reported = withAvailable(totals, using(50_000n), undefined)
  const after = (cpu: bigint) => withAvailable(totals, using(cpu), reported).available?.cpu
  expect([48_000n, 52_000n, 52_001n, 101_000n].map(after)).toEqual(['50', '50', '47999m', '0'])
})

test('an agent rests between lists of the pods, and reports the nodes if it may not list them', async () => {
  const cluster = await clusterWithPods(40)
  let [now, lists, status] = [0, 0, 200]
  const api: typeof cluster.api = async (request) => {
    if (!request.path.startsWith('/api/v1/pods')) return cluster.api(request)
    lists++
    return { ...(await cluster.api(request)), status }
  }
  const runtime = {
    clock: { ...systemClock, now: () => now },
    random: systemRandom,
    logger: silentLogger,
    signal: new AbortController().signal,
  }
  const ignore = () => {}
  const listener = { periodMs: () => 60_000, onLost: ignore, onBack: ignore, onSurvey: ignore, onChange: ignore }
  const watch = new MemberWatch(runtime, api, await readClusterUid(api), listener)
  await watch.measure()
  now = 799
  await watch.measure()
  expect([lists, watch.resources?.available?.cpu]).toEqual([1, '7200m'])

  now = 800
  status = 403
  await watch.measure()
  expect([lists, watch.resources?.nodes, watch.resources?.available]).toEqual([2, 2, undefined])
})
