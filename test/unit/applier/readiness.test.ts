import { expect, test } from 'vitest'
import { waitingFor } from '../../../shared/applier/readiness.ts'
import { refOf } from '../../../shared/kube/object.ts'
import { anObject } from '../../support/applier.ts'

const is = (type, status = 'True', reason = undefined) => ({ type, status, reason })
const two = { replicas: 2, updatedReplicas: 2, currentReplicas: 2, readyReplicas: 2, availableReplicas: 2 }
const rolledOut = {
  ...two,
  observedGeneration: 3,
  conditions: [is('Available'), is('Progressing', 'True', 'NewReplicaSetAvailable')],
}
const daemons = {
  observedGeneration: 3,
  desiredNumberScheduled: 1,
  currentNumberScheduled: 1,
  updatedNumberScheduled: 1,
}
const crashing = [{ name: 'web', state: { waiting: { reason: 'CrashLoopBackOff' } } }]

test.each([
  ['apps.kruise.io/v1alpha1 CloneSet', rolledOut, undefined],
  ['apps.kruise.io/v1alpha1 CloneSet', undefined, 'its controller has not seen it yet'],
  ['apps.kruise.io/v1alpha1 CloneSet', { ...rolledOut, readyReplicas: 1 }, '1 of 2 replicas ready'],
  ['apps.kruise.io/v1alpha1 CloneSet', { ...rolledOut, updatedReplicas: 1 }, '1 of 2 replicas updated'],
  ['apps.kruise.io/v1alpha1 CloneSet', { ...rolledOut, conditions: [is('FailedScale')] }, 'FailedScale=True'],
  ['apps/v1 Deployment', rolledOut, undefined],
  ['apps/v1 Deployment', undefined, '0 of 2 replicas created'],
  ['apps/v1 Deployment', { ...rolledOut, observedGeneration: 2 }, 'its controller has not seen generation 3 yet'],
  ['apps/v1 Deployment', { ...rolledOut, updatedReplicas: 1 }, '1 of 2 replicas updated'],
  ['apps/v1 Deployment', { ...rolledOut, replicas: 3 }, '1 replicas still to terminate'],
  ['apps/v1 Deployment', { ...rolledOut, conditions: [is('Available')] }, 'the rollout has not finished'],
  [
    'apps/v1 Deployment',
    { conditions: [is('Progressing', 'False', 'ProgressDeadlineExceeded')] },
    'Progressing=False: ProgressDeadlineExceeded',
  ],
  ['apps/v1 StatefulSet', { ...two, currentRevision: 'a', updateRevision: 'a' }, undefined],
  ['apps/v1 StatefulSet', { ...two, currentRevision: 'a', updateRevision: 'b' }, 'the rollout has not finished'],
  ['apps/v1 DaemonSet', {}, 'its controller has not seen it yet'],
  ['apps/v1 DaemonSet', daemons, '0 of 1 replicas available'],
  ['apps/v1 DaemonSet', { ...daemons, numberAvailable: 1, numberReady: 1 }, undefined],
  ['batch/v1 Job', {}, 'not started'],
  ['batch/v1 Job', { startTime: 'now' }, undefined],
  ['batch/v1 Job', { startTime: 'now', conditions: [is('Failed')] }, 'Failed=True'],
  ['v1 Pod', { phase: 'Running', containerStatuses: crashing }, 'container web: CrashLoopBackOff'],
  ['v1 Pod', { phase: 'Succeeded' }, undefined],
  ['v1 PersistentVolumeClaim', { phase: 'Pending' }, 'Pending, not Bound'],
  ['apiextensions.k8s.io/v1 CustomResourceDefinition', { conditions: null }, 'not established'],
  ['x.io/v1 Deployment', undefined, undefined],
  ['x.io/v1 Widget', { conditions: [7, is('Ready', 'Unknown')] }, 'Ready=Unknown'],
  ['x.io/v1 Widget', { conditions: [is('Ready'), is('Stalled')] }, 'Stalled=True'],
  ['x.io/v1 Widget', 'a string', undefined],
])('%s with status %j waits for: %s', (type, status, expected) => {
  const [apiVersion, kind] = type.split(' ')
  const spec = { replicas: 2, progressDeadlineSeconds: 600 }
  const live = anObject(apiVersion, kind, 'x', { metadata: { generation: 3 }, spec, status })
  expect(waitingFor(refOf(live), live)).toBe(expected)
})
