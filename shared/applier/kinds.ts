import * as z from 'zod'
import { type ObjectRef, splitApiVersion } from '../kube/object.ts'
import type { MemberApi } from './member-api.ts'
import { bodyOf, Refusal } from './requests.ts'

const resource = z.object({ name: z.string(), kind: z.string(), namespaced: z.boolean(), verbs: z.array(z.string()) })
const resourceList = z.object({ resources: z.array(resource.extend({ verbs: resource.shape.verbs.nullish() })) })
const groupList = z.object({ groups: z.array(z.object({ versions: z.array(z.object({ groupVersion: z.string() })) })) })

export type Resource = z.infer<typeof resource> & { apiVersion: string }
export type DiscoveryCache = Map<string, Resource[]>

const API_VERSION = /^([a-z0-9][a-z0-9.-]*\/)?[a-z0-9][a-z0-9-]*$/

const rootOf = (apiVersion: string): string => `${apiVersion === 'v1' ? '/api' : '/apis'}/${apiVersion}`

export const collectionPath = ({ apiVersion, name }: Resource, namespace?: string): string =>
  `${rootOf(apiVersion)}${namespace ? `/namespaces/${encodeURIComponent(namespace)}` : ''}/${name}`

export const objectPath = (served: Resource, { namespace, name }: Pick<ObjectRef, 'namespace' | 'name'>): string =>
  `${collectionPath(served, namespace)}/${encodeURIComponent(name)}`

/** Such a name would address the collection, the namespace or a subresource. */
const escapesPath = (name: string): boolean => /^\.{0,2}$|[/%]/.test(name)

/** Why `ref` can name no object of this resource. Scope is strict, so that one object has one identity. */
export function misaddressed({ namespaced, kind }: Resource, { namespace, name }: ObjectRef): string | undefined {
  if (escapesPath(name)) return 'metadata.name: may not be empty, "." or "..", nor contain "/" or "%"'
  if (namespace && escapesPath(namespace)) return 'metadata.namespace: is not a namespace name'
  if (namespaced && !namespace) return `metadata.namespace: is required, since ${kind} is namespaced`
  if (!namespaced && namespace) return `metadata.namespace: must be empty, since ${kind} is cluster-scoped`
  return undefined
}

/** The member's discovery as one pass sees it: cached between passes, and asked again at most once in each. */
export class Kinds {
  private readonly fresh = new Map<string, Promise<Resource[]>>()
  private versions?: Promise<string[]>

  constructor(
    private readonly api: MemberApi,
    private readonly cache: DiscoveryCache,
  ) {}

  async find({ apiVersion, kind }: Pick<ObjectRef, 'apiVersion' | 'kind'>): Promise<Resource | undefined> {
    const matches = (each: Resource): boolean => each.kind === kind
    return this.cache.get(apiVersion)?.find(matches) ?? (await this.discover(apiVersion)).find(matches)
  }

  async require(ref: ObjectRef): Promise<Resource> {
    const served = await this.find(ref)
    if (!served) throw new Refusal(404, `the member serves no kind ${ref.kind} in ${ref.apiVersion}`)
    const problem = misaddressed(served, ref)
    if (problem) throw new Refusal(422, problem)
    return served
  }

  /** An object outlives the version that it was applied in. */
  async findInAnyVersion(ref: Pick<ObjectRef, 'apiVersion' | 'kind'>): Promise<Resource | undefined> {
    const served = await this.find(ref)
    if (served) return served
    const { group } = splitApiVersion(ref.apiVersion)
    for (const apiVersion of await this.apiVersions()) {
      const other = splitApiVersion(apiVersion).group === group && (await this.find({ apiVersion, kind: ref.kind }))
      if (other) return other
    }
    return undefined
  }

  /** Every resource served now, in one version each. Fails if any group does. */
  async all(): Promise<Resource[]> {
    const lists = await Promise.all((await this.apiVersions()).map((apiVersion) => this.discover(apiVersion)))
    const keyOf = ({ apiVersion, name }: Resource): string => `${splitApiVersion(apiVersion).group}/${name}`
    return [...new Map(lists.flat().map((each) => [keyOf(each), each])).values()]
  }

  forget(apiVersion: string): void {
    this.cache.delete(apiVersion)
  }

  askAgain(apiVersion: string): void {
    this.fresh.delete(apiVersion)
  }

  apiVersions(): Promise<string[]> {
    this.versions ??= this.api({ method: 'GET', path: '/apis' }).then((response) => {
      const { groups } = bodyOf<z.infer<typeof groupList>>(response, groupList)
      return ['v1', ...groups.flatMap(({ versions }) => versions.map(({ groupVersion }) => groupVersion))]
    })
    return this.versions
  }

  discover(apiVersion: string): Promise<Resource[]> {
    const resources = this.fresh.get(apiVersion) ?? this.read(apiVersion)
    this.fresh.set(apiVersion, resources)
    return resources
  }

  private async read(apiVersion: string): Promise<Resource[]> {
    if (!API_VERSION.test(apiVersion) || (apiVersion !== 'v1' && !apiVersion.includes('/'))) return []
    const response = await this.api({ method: 'GET', path: rootOf(apiVersion) })
    if (response.status === 404) return []
    const resources = bodyOf<z.infer<typeof resourceList>>(response, resourceList)
      .resources.filter(({ name }) => !name.includes('/'))
      .map(({ name, kind, namespaced, verbs }) => ({ apiVersion, name, kind, namespaced, verbs: verbs ?? [] }))
    this.cache.set(apiVersion, resources)
    return resources
  }
}
