import * as z from 'zod'
import packageJson from '../../../package.json' with { type: 'json' }
import { groupBy } from '../../../shared/runtime/collections.ts'
import { OPERATIONS, type Operation } from './operations.ts'

const ABOUT = `Put /clusters/WORKSPACE before a path to use a workspace other than root; the agent's routes and hooks take no prefix.
A placement's id has slashes, which are sent as they are.`

const status = z.object({ kind: z.literal('Status'), code: z.int(), reason: z.string(), message: z.string() })

function schemaOf(type: z.ZodType): z.core.JSONSchema.JSONSchema {
  // As input, so that a reply may gain fields.
  const { $schema: _, ...schema } = z.toJSONSchema(type, { io: 'input', unrepresentable: 'any' })
  return schema
}

const asJson = (type: z.ZodType): object => ({ content: { 'application/json': { schema: schemaOf(type) } } })

function parametersOf(path: string, query: z.ZodObject = z.object({})): object[] {
  const { properties = {}, required = [] } = schemaOf(query)
  return [
    ...[...path.matchAll(/{(\w+)}/g)].map(([, name]) => ({
      name,
      in: 'path',
      required: true,
      schema: { type: 'string' },
    })),
    ...Object.entries(properties).map(([name, schema]) => ({
      name,
      in: 'query',
      required: required.includes(name),
      schema,
    })),
  ]
}

/** `GET /v1/members/{name}/drain` is `getMembersByNameDrain`. */
function operationIdOf(method: string, path: string): string {
  const words = path.replace('/v1', '').replaceAll('{', 'by-').replaceAll('}', '')
  return method.toLowerCase() + words.replace(/\W+(\w)/g, (_, first) => first.toUpperCase())
}

const describe = (
  tag: string,
  method: string,
  path: string,
  { summary, query, body, reply, status = 200, isPublic }: Operation,
): object => ({
  operationId: operationIdOf(method, path),
  tags: [tag],
  summary,
  security: isPublic ? [] : undefined,
  parameters: parametersOf(path, query),
  requestBody: body && { required: true, ...asJson(body) },
  responses: {
    [status]: { description: 'Done', ...(reply && asJson(reply)) },
    default: { $ref: '#/components/responses/Refusal' },
  },
})

export function v1Document(): object {
  const all = Object.entries(OPERATIONS).flatMap(([tag, some]) =>
    Object.entries(some).map(([route, operation]) => {
      const [method = '', path = ''] = route.split(' ')
      return { path, entry: [method.toLowerCase(), describe(tag, method, path, operation)] }
    }),
  )
  const paths = [...groupBy(all, ({ path }) => path)].map(([path, some]) => [
    path,
    Object.fromEntries(some.map(({ entry }) => entry)),
  ])
  return {
    openapi: '3.1.0',
    info: { title: 'hubless', version: packageJson.version, description: ABOUT },
    security: [{ bearer: [] }],
    paths: Object.fromEntries(paths),
    components: {
      securitySchemes: { bearer: { type: 'http', scheme: 'bearer' } },
      responses: { Refusal: { description: 'A Kubernetes Status', ...asJson(status) } },
    },
  }
}
