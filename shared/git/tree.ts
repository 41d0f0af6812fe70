// The manifests at a path of a commit. Nothing is checked out, so no path here ever meets the hub's own disk.
import { badRequest, tooLarge } from '../kube/errors.ts'
import { decodeFile, KUSTOMIZATION_NAME, type Located, locateManifests, MANIFEST_NAME } from '../kube/manifests.ts'
import { remembered } from '../runtime/collections.ts'
import { MAX_APPLY_MIB } from '../wire/admin.ts'

/** Each is named in the source's status, which must fit in one object. */
export const MAX_SOURCE_OBJECTS = 10_000
/** Links and repeated trees can make a walk far longer than the commit is large. */
const MAX_VISITS = 100_000
const MAX_DEPTH = 32
const MAX_LINKS = 16
const SYMLINK = '120000'

const CHART = 'Chart.yaml'

export type Entry = { path: string; oid: string; mode: string; type: string }

export type Commit = {
  oid: string
  tree: string
  readTree(oid: string): Promise<Entry[]>
  readBlob(oid: string): Promise<Uint8Array>
}

/** From the root down, by the real folders and not the links that led there. */
type Trail = Entry[]

const stepsOf = (path: string): string[] => path.split('/').filter((step) => step && step !== '.')

const pathOf = (trail: Trail): string =>
  trail
    .slice(1)
    .map(({ path }) => path)
    .join('/')

function refuseRendered(trail: Trail, { path: name }: Entry): void {
  const folder = pathOf(trail) || '.'
  const how = name === CHART ? ['a Helm chart', '--chart'] : KUSTOMIZATION_NAME.test(name) && ['a kustomization', '-k']
  if (!how) return
  throw badRequest(
    `${folder}/${name}: this is ${how[0]}, which is never applied as plain YAML. Run \`hubless apply ${how[1]} ${folder}\` in CI, and leave the folder out with spec.exclude`,
  )
}

/** None if the path is not there. `exclude` has files and folders, from the repository's root. */
export async function manifestsAt(commit: Commit, path: string, exclude: string[] = []): Promise<Located[]> {
  const excluded = new Set(exclude.map((each) => stepsOf(each).join('/')))
  const trees = new Map<string, Promise<Map<string, Entry>>>()
  const found: Located[] = []
  let [visits, bytes] = [0, 0]

  async function entriesOf(trail: Trail): Promise<Map<string, Entry>> {
    const { oid, type } = trail.at(-1) as Entry
    const read = async () => new Map((await commit.readTree(oid)).map((entry) => [entry.path, entry]))
    return type === 'tree' ? remembered(trees, oid, read) : new Map()
  }

  function visit(): void {
    if (++visits > MAX_VISITS) throw tooLarge(`${path} is over the limit of ${MAX_VISITS} files and folders`)
  }

  async function step(trail: Trail, entry: Entry, links: number): Promise<Trail> {
    const next = [...trail, entry]
    if (entry.type === 'commit') throw badRequest(`${pathOf(next)}: this is a submodule, and those are not fetched`)
    if (entry.mode !== SYMLINK) return next
    const refusal = (why: string): Error => badRequest(`${pathOf(next)}: this symbolic link ${why}`)
    if (links >= MAX_LINKS) throw refusal(`is in a chain of more than ${MAX_LINKS} links, or in a circle`)
    const target = Buffer.from(await commit.readBlob(entry.oid)).toString()
    const reached = target.startsWith('/') ? [] : await resolve(trail, target, links + 1)
    if (!reached) throw refusal('leads to nothing')
    if (!reached.length) throw refusal('leaves the repository')
    return reached
  }

  /** Nothing if it is not there, and an empty trail if it is above the root. */
  async function resolve(from: Trail, relative: string, links: number): Promise<Trail | undefined> {
    let trail = from
    for (const name of stepsOf(relative)) {
      visit()
      const entry = (await entriesOf(trail)).get(name)
      if (name === '..') trail = trail.slice(0, -1)
      else if (entry) trail = await step(trail, entry, links)
      else return undefined
      if (!trail.length) break
    }
    return trail
  }

  async function readFile(trail: Trail): Promise<void> {
    const content = await commit.readBlob((trail.at(-1) as Entry).oid)
    bytes += content.length
    if (bytes > MAX_APPLY_MIB * 2 ** 20)
      throw tooLarge(`${path} is over the limit of ${MAX_APPLY_MIB} MiB of manifests`)
    for (const each of locateManifests(decodeFile(content, pathOf(trail)), pathOf(trail))) found.push(each)
    if (found.length > MAX_SOURCE_OBJECTS) throw tooLarge(`${path} is over the limit of ${MAX_SOURCE_OBJECTS} objects`)
  }

  async function walk(trail: Trail, depth: number): Promise<void> {
    if (depth > MAX_DEPTH)
      throw badRequest(
        `${pathOf(trail) || '.'}: folders nest deeper than ${MAX_DEPTH} levels, or links lead in a circle`,
      )
    const entries = [...(await entriesOf(trail)).values()]
    for (const entry of entries) refuseRendered(trail, entry)
    for (const entry of entries) {
      visit()
      // Hidden ones configure other tools: .github, .gitlab-ci.yml, .sops.yaml.
      if (entry.path.startsWith('.') || excluded.has(pathOf([...trail, entry]))) continue
      const next = await step(trail, entry, 0)
      if (next.at(-1)?.type === 'tree') await walk(next, depth + 1)
      else if (MANIFEST_NAME.test(entry.path)) await readFile(next)
    }
  }

  const start = await resolve([{ path: '', oid: commit.tree, mode: '040000', type: 'tree' }], path, 0)
  if (!start?.length) return []
  // A chart's templates may well parse.
  for (let depth = 1; depth < start.length; depth++) {
    const chart = (await entriesOf(start.slice(0, depth))).get(CHART)
    if (chart && start[depth]?.path === 'templates') refuseRendered(start.slice(0, depth), chart)
  }
  await (start.at(-1)?.type === 'tree' ? walk(start, 0) : readFile(start))
  return found
}
