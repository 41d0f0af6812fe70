import { joinApiVersion } from './object.ts'

type GroupVersionKind = { group: string; version: string; kind: string }

export type ApiResource = GroupVersionKind & {
  plural: string
  singular?: string
  namespaced: boolean
  verbs: string[]
  shortNames?: string[]
  categories?: string[]
  subresources?: { name: string; verbs: string[]; responseKind: GroupVersionKind }[]
}

export type ApiVersion = { group: string; version: string; resources: ApiResource[] }
/** The preferred version comes first. */
export type ApiGroup = { name: string; versions: ApiVersion[] }

export const AGGREGATED_TYPE = 'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList'

const STAGES = [undefined, 'beta', 'alpha']

/** Kubernetes prefers stable to beta to alpha, then the higher number. Other names come last. */
function byPreference(a: ApiVersion, b: ApiVersion): number {
  const rank = (version: string): number[] => {
    const match = /^v(\d+)(?:(beta|alpha)(\d+))?$/.exec(version)
    return match ? [STAGES.indexOf(match[2]), -Number(match[1]), -Number(match[3] ?? 0)] : [STAGES.length, 0, 0]
  }
  const other = rank(b.version)
  return (
    rank(a.version)
      .map((part, at) => part - (other[at] ?? 0))
      .find(Boolean) ?? a.version.localeCompare(b.version)
  )
}

/** Groups keep the order of `resources`: kubectl gives an ambiguous name to the first group that has it. */
export function groupResources(resources: ApiResource[]): ApiGroup[] {
  const groups = new Map<string, Map<string, ApiVersion>>()
  for (const resource of resources) {
    const { group, version } = resource
    const versions = groups.get(group) ?? new Map<string, ApiVersion>()
    const served = versions.get(version) ?? { group, version, resources: [] }
    served.resources.push(resource)
    groups.set(group, versions.set(version, served))
  }
  return [...groups].map(([name, versions]) => ({ name, versions: [...versions.values()].sort(byPreference) }))
}

const singularOf = ({ singular, kind }: ApiResource): string => singular ?? kind.toLowerCase()

export function groupDocument({ name, versions }: ApiGroup): object {
  const listed = versions.map((each) => ({ groupVersion: joinApiVersion(each), version: each.version }))
  return { kind: 'APIGroup', apiVersion: 'v1', name, versions: listed, preferredVersion: listed[0] }
}

export function versionDocument(version: ApiVersion): object {
  const resources = version.resources.flatMap((resource) => {
    const { plural, namespaced, kind, verbs, shortNames, categories, subresources = [] } = resource
    return [
      { name: plural, singularName: singularOf(resource), namespaced, kind, verbs, shortNames, categories },
      ...subresources.map(({ name, verbs, responseKind }) => ({
        name: `${plural}/${name}`,
        singularName: '',
        namespaced,
        verbs,
        ...(responseKind.kind === kind ? { kind } : responseKind),
      })),
    ]
  })
  return { kind: 'APIResourceList', apiVersion: 'v1', groupVersion: joinApiVersion(version), resources }
}

/** All of discovery in one reply. */
export function aggregatedDocument(groups: ApiGroup[]): unknown {
  const describe = (resource: ApiResource): unknown => {
    const { group, version, kind, plural, namespaced, verbs, shortNames, categories, subresources } = resource
    return {
      resource: plural,
      singularResource: singularOf(resource),
      responseKind: { group, version, kind },
      scope: namespaced ? 'Namespaced' : 'Cluster',
      verbs,
      shortNames,
      categories,
      subresources: subresources?.map(({ name, ...subresource }) => ({ subresource: name, ...subresource })),
    }
  }
  const items = groups.map(({ name, versions }) => ({
    metadata: { name },
    versions: versions.map(({ version, resources }) => ({
      version,
      resources: resources.map(describe),
      freshness: 'Current',
    })),
  }))
  return { kind: 'APIGroupDiscoveryList', apiVersion: 'apidiscovery.k8s.io/v2', metadata: {}, items }
}
