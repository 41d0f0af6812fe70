import { Kinds } from './kinds.ts'
import type { MemberApi } from './member-api.ts'

/**
 * Those of `names`, each `apiVersion/kind`, that the member serves. It throws unless the answer is sure, since a
 * member that lacks a kind loses the placements that require it.
 */
export async function readServedKinds(api: MemberApi, names: readonly string[]): Promise<string[]> {
  const kinds = new Kinds(api, new Map())
  const served: string[] = []
  for (const name of names) {
    const slash = name.lastIndexOf('/')
    const apiVersion = name.slice(0, slash)
    if (!(await kinds.apiVersions()).includes(apiVersion)) continue
    const resources = await kinds.discover(apiVersion)
    if (!resources.length) throw new Error(`the member lists ${apiVersion}, but does not say what is in it`)
    if (resources.some(({ kind }) => kind === name.slice(slash + 1))) served.push(name)
  }
  return served
}
