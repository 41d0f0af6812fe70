// Drives an applier as the agent does, over any member.
import { createHash } from 'node:crypto'
import { openApplier } from '../../shared/applier/applier.ts'
import type { MemberApi, MemberRequest, MemberResponse } from '../../shared/applier/member-api.ts'
import { type Clock, systemClock } from '../../shared/runtime/clock.ts'
import { silentLogger } from '../../shared/runtime/logger.ts'
import { systemRandom } from '../../shared/runtime/random.ts'
import { report as reportSchema } from '../../shared/wire/works.ts'
import type { Json } from './api-client.ts'

const hashOf = (value: unknown) => createHash('sha256').update(JSON.stringify(value)).digest('base64url').slice(0, 22)

export const anObject = (apiVersion: string, kind: string, path: string, fields: Json = {}): Json => {
  const [name, namespace] = path.split('/').reverse()
  return { apiVersion, kind, ...fields, metadata: { name, ...(namespace && { namespace }), ...fields.metadata } }
}
export const aNamespace = (name: string) => anObject('v1', 'Namespace', name)
export const aConfigMap = (path: string, value = '1', metadata = {}) =>
  anObject('v1', 'ConfigMap', path, { data: { value }, metadata })

export const aClaim = (path: string, metadata = {}, storageClassName = 'slow') =>
  anObject('v1', 'PersistentVolumeClaim', path, {
    metadata,
    spec: { storageClassName, accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
  })

export const aDeployment = (path: string, image = 'web:1', spec = {}) =>
  anObject('apps/v1', 'Deployment', path, {
    spec: {
      ...spec,
      selector: { matchLabels: { app: 'web' } },
      template: { metadata: { labels: { app: 'web' } }, spec: { containers: [{ name: 'web', image }] } },
    },
  })

export const aJob = (path: string, image = 'job:1', spec = {}) =>
  anObject('batch/v1', 'Job', path, {
    spec: { ...spec, template: { spec: { restartPolicy: 'Never', containers: [{ name: 'job', image }] } } },
  })

export function aDefinition(group: string, description = '') {
  const openAPIV3Schema = { type: 'object', description, 'x-kubernetes-preserve-unknown-fields': true }
  return anObject('apiextensions.k8s.io/v1', 'CustomResourceDefinition', `widgets.${group}`, {
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind: 'Widget', plural: 'widgets' },
      versions: [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema } }],
    },
  })
}

type Interceptor = (request: MemberRequest) => Promise<MemberResponse | undefined> | MemberResponse | undefined

export async function driveApplier(member: MemberApi, clock: Clock = systemClock) {
  const requests: MemberRequest[] = []
  let interceptor: Interceptor | undefined
  const api: MemberApi = async (request) => {
    requests.push(request)
    return (await interceptor?.(request)) ?? member(request)
  }
  const applier = await openApplier({ api, clock, random: systemRandom, logger: silentLogger })

  /** `objects` is null for a removed work. */
  function want(name: string, number: number, objects: Json[] | null, { epoch = 'e1', ...options }: Json = {}) {
    const content = objects
      ? { state: 'present', revision: hashOf(number), takeOver: false, observe: [] }
      : { state: 'removed' }
    const manifests = (objects ?? []).map((object) => ({ hash: hashOf(object), object }))
    applier.want(epoch, { name, number, placementUid: 'p1', ...content, ...options }, manifests)
  }

  async function pass(name: string, verify = false) {
    requests.length = 0
    const { report, retryInMs } = await applier.reconcile(name, { verify })
    return { ...reportSchema.parse(report), retryInMs }
  }

  return {
    applier,
    want,
    pass,
    place(...args: Parameters<typeof want>) {
      want(...args)
      return pass(args[0])
    },
    /** Answers in the member's stead, when it returns something. */
    intercept(next?: Interceptor) {
      interceptor = next
    },
    /** Of the last pass, as `METHOD name`. Every inventory page is called `inventory`. */
    sent: () =>
      requests.map(({ method, path }) =>
        path.includes('/hubless-system/')
          ? `${method} inventory`
          : `${method} ${path.split('?')[0]?.split('/').at(-1)}`,
      ),
    writes() {
      return this.sent().filter((line) => !line.startsWith('GET') && !line.endsWith(' inventory'))
    },
  }
}
