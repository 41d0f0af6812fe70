import { Hono } from 'hono'
import * as z from 'zod'
import type { ApiResource } from '../../../shared/kube/discovery.ts'
import { parseOrRefuse } from '../../../shared/kube/errors.ts'
import { joinApiVersion } from '../../../shared/kube/object.ts'
import { apiPath } from '../../../shared/kube/openapi.ts'
import type { Caller } from '../../../shared/objects/caller.ts'
import { type Catalog, SUBRESOURCE_VERBS, subresourcesOf, verbsOf } from '../../../shared/objects/kind.ts'
import { type ApiContext, type ApiDeps, type ApiEnv, readObject } from './request.ts'

const review = (group: string, kind: string): ApiResource => ({
  group: `${group}.k8s.io`,
  version: 'v1',
  kind,
  plural: `${kind.toLowerCase()}s`,
  namespaced: false,
  verbs: ['create'],
})

const WHO_AM_I = review('authentication', 'SelfSubjectReview')
const CAN_I = review('authorization', 'SelfSubjectAccessReview')
const CAN_I_LIST = review('authorization', 'SelfSubjectRulesReview')
export const REVIEWS = [WHO_AM_I, CAN_I, CAN_I_LIST]

const optional = z
  .string()
  .transform((text) => text || undefined)
  .optional()

const accessQuestion = z.object({
  spec: z.object({
    resourceAttributes: z
      .object({
        verb: z.string().default(''),
        group: z.string().default(''),
        resource: z.string().default(''),
        subresource: optional,
        namespace: optional,
        name: optional,
      })
      .optional(),
  }),
})
const rulesQuestion = z.object({ spec: z.object({ namespace: optional }) })

function rulesOf({ may }: Caller, { kinds }: Catalog, inNamespace: string | undefined): unknown[] {
  const rules = kinds.flatMap((kind) =>
    [undefined, ...subresourcesOf(kind)].map((subresource) => {
      const { group, plural: resource } = kind
      const namespace = kind.namespaced ? inNamespace : undefined
      const verbs = (subresource ? SUBRESOURCE_VERBS : verbsOf(kind)).filter((verb) =>
        may({ verb, group, resource, subresource, namespace }),
      )
      return { verbs, apiGroups: [group], resources: [subresource ? `${resource}/${subresource}` : resource] }
    }),
  )
  return rules.filter(({ verbs }) => verbs.length)
}

/** `kubectl auth whoami` and `can-i`. */
export function reviewRoutes({ catalogOf }: ApiDeps): Hono<ApiEnv> {
  const app = new Hono<ApiEnv>()
  const answer = (
    resource: ApiResource,
    fieldsOf: (c: ApiContext, body: unknown) => object | Promise<object>,
  ): void => {
    app.post(`/${apiPath(resource)}/${resource.plural}`, async (c) => {
      const fields = await fieldsOf(c, await readObject(c))
      return c.json({ apiVersion: joinApiVersion(resource), kind: resource.kind, metadata: {}, ...fields }, 201)
    })
  }

  answer(WHO_AM_I, (c) => ({ status: { userInfo: c.var.caller.user } }))
  answer(CAN_I, (c, body) => {
    const { spec } = parseOrRefuse(accessQuestion, body, { kind: CAN_I.kind })
    return {
      spec,
      status: { allowed: spec.resourceAttributes !== undefined && c.var.caller.may(spec.resourceAttributes) },
    }
  })
  answer(CAN_I_LIST, async (c, body) => {
    const { spec } = parseOrRefuse(rulesQuestion, body, { kind: CAN_I_LIST.kind })
    const resourceRules = rulesOf(c.var.caller, catalogOf(await c.var.caller.log.read()), spec.namespace)
    return { spec, status: { resourceRules, nonResourceRules: [], incomplete: false } }
  })
  return app
}
