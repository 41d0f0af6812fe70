import fc from 'fast-check'
import protobuf from 'protobufjs'
import { expect, test } from 'vitest'
import { StatusError } from '../../../shared/kube/errors.ts'
import { decodeProtobuf } from '../../../shared/kube/protobuf.ts'
import { refusal } from '../../support/kube-cases.ts'

/** From values by field number. A list is a repeated field. */
function encode(fields) {
  const writer = protobuf.Writer.create()
  for (const [number, values] of Object.entries(fields)) {
    for (const value of [values].flat()) {
      if (typeof value === 'number') writer.uint32(number << 3).int64(value)
      else writer.uint32((number << 3) | 2).bytes(typeof value === 'string' ? Buffer.from(value) : encode(value))
    }
  }
  return writer.finish()
}
const body = (apiVersion, kind, fields) =>
  Buffer.concat([Buffer.from('k8s\0'), encode({ 1: { 1: apiVersion, 2: kind }, 2: fields })])

const container = {
  1: 'web',
  5: '',
  8: { 1: { 1: 'cpu', 2: { 1: '0' } } },
  10: { 1: { 2: { 2: { 1: 1, 2: 0, 3: 'http' } } } },
}
const pod = { 1: { 1: 'tmp', 2: { 2: {} } }, 2: container, 4: -1, 11: 0, 21: 0 }
const deployment = body('apps/v1', 'Deployment', {
  1: { 1: 'web', 2: '', 7: 0, 8: {}, 9: { 1: 86_400 } },
  2: { 1: 0, 3: { 2: pod }, 4: { 1: '' }, 5: 0, 999: 'from a newer client' },
})

test('keeps the zeros of pointers, drops the others, and gives JSON forms', () => {
  const containers = [
    { name: 'web', resources: { limits: { cpu: '0' } }, livenessProbe: { httpGet: { port: 'http' } } },
  ]
  const spec = {
    containers,
    volumes: [{ name: 'tmp', emptyDir: {} }],
    terminationGracePeriodSeconds: -1,
    automountServiceAccountToken: false,
  }
  expect(decodeProtobuf(deployment)).toEqual({
    ...{ apiVersion: 'apps/v1', kind: 'Deployment' },
    metadata: { name: 'web', deletionTimestamp: '1970-01-02T00:00:00Z' },
    spec: { replicas: 0, template: { spec } },
  })
})

test.each([
  ['v1', 'Secret', { 2: [{ 1: 'a', 2: 'hi' }, { 1: 'empty' }] }, { data: { a: 'aGk=', empty: '' } }],
  [
    'apps/v1',
    'DeleteOptions',
    { 1: 0, 2: { 1: 'u' }, 5: 'All' },
    { gracePeriodSeconds: 0, preconditions: { uid: 'u' }, dryRun: ['All'] },
  ],
  ['autoscaling/v1', 'Scale', { 2: { 1: 3 } }, { spec: { replicas: 3 } }],
  ['autoscaling/v1', 'Scale', { 2: { 1: 0 } }, { spec: { replicas: 0 } }],
  [
    'authorization.k8s.io/v1',
    'SelfSubjectAccessReview',
    { 2: { 1: { 1: '', 2: 'get' } } },
    { spec: { resourceAttributes: { verb: 'get' } } },
  ],
  ['authorization.k8s.io/v1', 'SelfSubjectRulesReview', { 2: { 1: 'shop' } }, { spec: { namespace: 'shop' } }],
  ['authentication.k8s.io/v1', 'SelfSubjectReview', {}, {}],
])('%s %s', (apiVersion, kind, fields, expected) => {
  expect(decodeProtobuf(body(apiVersion, kind, fields))).toEqual({ apiVersion, kind, ...expected })
})

const nested = (depth) => (depth ? { 28: nested(depth - 1) } : {})
test.each([
  [/start with "k8s"/, Buffer.from('{}')],
  [/cut short/, deployment.subarray(0, -3)],
  [/name has the wrong wire type/, body('v1', 'Secret', { 1: { 1: 5 } })],
  [/not a built-in kind/, body('example.com/v1', 'Widget', {})],
  [
    /deeper than 100/,
    body('apiextensions.k8s.io/v1', 'CustomResourceDefinition', { 2: { 7: { 4: { 1: nested(500) } } } }),
  ],
])('refuses: %s', (message, bytes) => expect(refusal(() => decodeProtobuf(bytes))).toMatch(message))

test('a damaged body is decoded or is a 400', () => {
  fc.assert(
    fc.property(fc.nat(deployment.length - 1), fc.nat(255), (at, byte) => {
      try {
        return decodeProtobuf(deployment.with(at, byte)).kind === 'Deployment'
      } catch (error) {
        return error instanceof StatusError && error.code === 400
      }
    }),
    { seed: 1, numRuns: 1000 },
  )
})
