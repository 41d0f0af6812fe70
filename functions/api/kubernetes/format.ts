import * as z from 'zod'
import { StatusError } from '../../../shared/kube/errors.ts'
import { joinApiVersion, type KubeObject } from '../../../shared/kube/object.ts'
import { type ListMeta, metadataOnly, toTable } from '../../../shared/kube/table.ts'
import { AGE } from '../../../shared/objects/builtin-columns.ts'
import type { Kind } from '../../../shared/objects/kind.ts'
import type { Clock } from '../../../shared/runtime/clock.ts'
import { type ApiContext, queryOf } from './request.ts'

/** How objects are written in a reply: whole, as a table, or only their metadata. */
export type Format = {
  one(object: KubeObject): unknown
  many(objects: KubeObject[], metadata: ListMeta): unknown
  /** The object of a BOOKMARK event. */
  bookmark(metadata: ListMeta & { annotations?: Record<string, string> }): unknown
}

const tableQuery = z.object({ includeObject: z.enum(['None', 'Metadata', 'Object']).default('Metadata') })

/** The `as` of the first JSON type that the client accepts. */
function acceptedForm(accept: string): string | undefined {
  for (const choice of accept.split(',')) {
    const [type = '', ...parameters] = choice.split(';').map((part) => part.trim())
    const form = parameters.find((each) => each.startsWith('as='))?.slice(3)
    if (form && type === 'application/json' && parameters.includes('v=v1')) return form
    // Clients that ask only for protobuf read JSON as well.
    if (!form && /json|protobuf|\*$|^$/.test(type)) return undefined
  }
  throw new StatusError(
    406,
    'NotAcceptable',
    'replies are application/json: as objects, or as meta.k8s.io/v1 tables or metadata',
  )
}

export function formatOf(c: ApiContext, clock: Clock, kind: Kind): Format {
  const form = acceptedForm(c.req.header('accept') ?? '')
  if (form === 'Table') {
    const { includeObject } = queryOf(c, tableQuery)
    const columns = kind.columns?.length ? kind.columns : [AGE]
    const many: Format['many'] = (objects, metadata) =>
      toTable(columns, objects, metadata, { now: clock.now(), includeObject })
    return {
      many,
      one: (object) => many([object], { resourceVersion: object.metadata.resourceVersion }),
      bookmark: (metadata) => many([], metadata),
    }
  }
  const partial = form?.startsWith('PartialObjectMetadata')
  const type = partial
    ? { apiVersion: 'meta.k8s.io/v1', kind: 'PartialObjectMetadata' }
    : { apiVersion: joinApiVersion(kind), kind: kind.kind }
  const one = partial ? metadataOnly : (object: KubeObject) => object
  return {
    one,
    many: (objects, metadata) => ({ ...type, kind: `${type.kind}List`, metadata, items: objects.map(one) }),
    bookmark: (metadata) => ({ ...type, metadata }),
  }
}
