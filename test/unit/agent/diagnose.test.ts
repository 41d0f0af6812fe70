import { expect, test } from 'vitest'
import { diagnose, loopbackAdvice } from '../../../clients/cli/join/diagnose.ts'
import type { MemberApi } from '../../../shared/applier/member-api.ts'

const metadata = { name: 'agent', uid: 'uid' }
const container = (state: object, lastState = {}) => ({ containerStatuses: [{ state, lastState }] })
const crash = { exitCode: 1, message: '{"msg":"starting"}\n{"msg":"the join token expired"}\n' }

function memberWith(pod: object | undefined, deployment: object = {}): MemberApi {
  return async ({ path }) => {
    if (path.includes('/log?')) return { status: 200, body: '{"msg":"cannot reach the hub","error":"ECONNREFUSED"}\n' }
    if (path.includes('/deployments/')) return { status: 200, body: { metadata, status: deployment } }
    return { status: 200, body: { metadata: {}, items: pod ? [{ metadata, status: pod }] : [] } }
  }
}

test.each([
  {
    pod: { conditions: [{ type: 'PodScheduled', status: 'False', message: '0/2 nodes are available' }] },
    says: 'cannot be scheduled: 0/2 nodes',
  },
  { pod: container({ waiting: { reason: 'ImagePullBackOff', message: 'not found' } }), says: 'image: not found' },
  { pod: container({ waiting: { reason: 'InvalidImageName' } }), says: 'cannot pull', final: true },
  { pod: container({ terminated: crash }), says: 'code 1: the join token expired', final: true },
  {
    pod: container({ waiting: { reason: 'CrashLoopBackOff' } }, { terminated: { exitCode: 137, reason: 'OOMKilled' } }),
    says: 'code 137: OOMKilled',
    final: true,
  },
  { pod: container({ running: {} }, { terminated: crash }), says: 'last said: cannot reach the hub: ECONNREFUSED' },
  {
    deployment: { conditions: [{ type: 'ReplicaFailure', status: 'True', message: 'exceeded quota' }] },
    says: 'cannot be created: exceeded quota',
  },
])('says "$says"', async ({ pod, deployment, says, final = false }) => {
  const found = await diagnose(memberWith(pod, deployment), 'a=b')
  expect(found.message).toContain(says)
  expect(found.final ?? false).toBe(final)
})

test('points to --advertise for a loopback hub only', () => {
  for (const host of ['127.0.0.1', 'localhost', '[::1]'])
    expect(loopbackAdvice(`https://${host}:1`)).toContain('--advertise')
  for (const host of ['hub.example.com', '127.example.com']) expect(loopbackAdvice(`https://${host}`)).toBeUndefined()
})
