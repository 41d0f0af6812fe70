import { identityOf, type KubeObject, refOf } from '../kube/object.ts'
import { compareText, sumOf } from '../runtime/collections.ts'
import { digest } from '../runtime/digest.ts'
import { mapParallel } from '../runtime/parallel.ts'
import type { Blobs } from '../state/blobs.ts'
import type { RevisionNode } from '../wire/works.ts'
import { toManifest } from './manifest.ts'
import { Unplaceable } from './select.ts'

export const MAX_REVISION_OBJECTS = 20_000
export const MAX_REVISION_MIB = 64
const LEAF_OBJECTS = 64
const FAN_OUT = 16

type Leaf = { object: KubeObject; identity: string; path: string; address: string; bytes: number }

/** A hash tree worked out in memory. `text` gives any of its blobs, stored or not. */
export type Revision = {
  root: string
  /** Ordered by identity. */
  objects: KubeObject[]
  nodes: Map<string, RevisionNode>
  text(address: string): string
}

/** Reads a tree's node. */
export type Nodes = (address: string) => RevisionNode | undefined | Promise<RevisionNode | undefined>

const manifestText = (object: KubeObject): string => JSON.stringify(toManifest(object))

// Stored objects never change, so each is serialised and hashed once, not once per pass.
const knownLeaves = new WeakMap<KubeObject, Leaf>()

function leafOf(blobs: Pick<Blobs, 'address'>, object: KubeObject): Leaf {
  let leaf = knownLeaves.get(object)
  if (!leaf) {
    const text = manifestText(object)
    const identity = identityOf(refOf(object))
    leaf = { object, identity, path: digest(identity), address: blobs.address(text), bytes: Buffer.byteLength(text) }
    knownLeaves.set(object, leaf)
  }
  return leaf
}

export const addressOf = (blobs: Pick<Blobs, 'address'>, object: KubeObject): string => leafOf(blobs, object).address

const branchOf = ({ path }: Pick<Leaf, 'path'>, depth: number): number => path.charCodeAt(depth) % FAN_OUT

export const branchAt = (identity: string, depth: number): number => branchOf({ path: digest(identity) }, depth)

function checkSize(leaves: Leaf[]): void {
  if (leaves.length > MAX_REVISION_OBJECTS) {
    throw new Unplaceable(`it selects ${leaves.length} objects, and the limit is ${MAX_REVISION_OBJECTS}`)
  }
  const mebibytes = sumOf(leaves, ({ bytes }) => bytes) / 2 ** 20
  if (mebibytes > MAX_REVISION_MIB) {
    throw new Unplaceable(`it selects ${Math.ceil(mebibytes)} MiB of objects, and the limit is ${MAX_REVISION_MIB} MiB`)
  }
}

/** An object's place depends on its identity alone, so an edit changes one path from leaf to root. */
export function cutRevision(blobs: Pick<Blobs, 'address'>, objects: KubeObject[]): Revision {
  const leaves = objects.map((object) => leafOf(blobs, object)).sort((a, b) => compareText(a.identity, b.identity))
  checkSize(leaves)
  const nodes = new Map<string, RevisionNode>()

  function build(below: Leaf[], depth: number): string {
    let node: RevisionNode
    if (below.length <= LEAF_OBJECTS) {
      node = { objects: Object.fromEntries(below.map(({ identity, address }) => [identity, address])) }
    } else {
      const branches: Leaf[][] = Array.from({ length: FAN_OUT }, () => [])
      for (const leaf of below) branches[branchOf(leaf, depth)]?.push(leaf)
      const children = branches.flatMap((branch, at) => (branch.length ? [[at, build(branch, depth + 1)]] : []))
      node = { children: Object.fromEntries(children) }
    }
    const address = blobs.address(JSON.stringify(node))
    nodes.set(address, node)
    return address
  }

  const root = build(leaves, 0)
  const manifests = new Map(leaves.map(({ address, object }) => [address, object]))
  return {
    root,
    objects: leaves.map(({ object }) => object),
    nodes,
    text: (address) =>
      nodes.has(address) ? JSON.stringify(nodes.get(address)) : manifestText(manifests.get(address) as KubeObject),
  }
}

/**
 * The tree with other versions of some of its objects, and without those whose identities are `omitted`. It shares all
 * but their paths, whose blobs are the `texts`.
 */
export function withReplaced(
  blobs: Pick<Blobs, 'address'>,
  { root, nodes }: Revision,
  objects: KubeObject[],
  omitted: string[] = [],
): { root: string; texts: string[] } {
  type Edit = Pick<Leaf, 'identity' | 'path'> & { address?: string }
  const texts = objects.map(manifestText)

  function replace(address: string, edits: Edit[], depth: number): string {
    if (!edits.length) return address
    const node = nodes.get(address) as RevisionNode
    const below = ([at, child]: [string, string]): [string, string] => {
      const own = edits.filter((edit) => branchOf(edit, depth) === Number(at))
      return [at, replace(child, own, depth + 1)]
    }
    // An edit without an address leaves no entry in the text.
    const text = JSON.stringify(
      'objects' in node
        ? { objects: { ...node.objects, ...Object.fromEntries(edits.map((edit) => [edit.identity, edit.address])) } }
        : { children: Object.fromEntries(Object.entries(node.children).map(below)) },
    )
    texts.push(text)
    return blobs.address(text)
  }

  const removals = omitted.map((identity) => ({ identity, path: digest(identity) }))
  return { root: replace(root, [...objects.map((object) => leafOf(blobs, object)), ...removals], 0), texts }
}

export const storedNodes =
  (blobs: Blobs): Nodes =>
  (address) =>
    blobs.read<RevisionNode>(address)

/** The blobs of the tree at `root` that the tree at `known` does not have in the same place, parents first. */
export async function blobsBeyond(nodes: Nodes, root: string, known?: string): Promise<string[]> {
  if (root === known) return []
  const [node, knownNode] = await Promise.all([nodes(root), known === undefined ? undefined : nodes(known)])
  if (!node) return []
  if ('objects' in node) {
    const had = knownNode && 'objects' in knownNode ? knownNode.objects : {}
    return [
      root,
      ...Object.entries(node.objects).flatMap(([identity, address]) => (had[identity] === address ? [] : address)),
    ]
  }
  const had = knownNode && 'children' in knownNode ? knownNode.children : {}
  const below = await Promise.all(
    Object.entries(node.children).map(([at, child]) => blobsBeyond(nodes, child, had[at])),
  )
  return [root, ...below.flat()]
}

export const nodesOf =
  (blobs: Blobs, revision: Revision): Nodes =>
  (address) =>
    revision.nodes.get(address) ?? storedNodes(blobs)(address)

/** The identities that the tree at `before` has, and the tree at `after` lacks. It reads only where they differ. */
export async function identitiesLost(nodes: Nodes, before: string, after: string): Promise<string[]> {
  const within = async (root: string, twin: string | undefined): Promise<string[]> => {
    if (root === twin) return []
    const [node, other] = await Promise.all([nodes(root), twin === undefined ? undefined : nodes(twin)])
    if (!node) return []
    if ('objects' in node) return Object.keys(node.objects)
    const twins = other && 'children' in other ? other.children : {}
    const below = Object.entries(node.children).map(([at, child]) => within(child, twins[at]))
    return (await Promise.all(below)).flat()
  }
  const [had, has] = await Promise.all([within(before, after), within(after, before)])
  const kept = new Set(has)
  return had.filter((identity) => !kept.has(identity))
}

/** Stores or touches what `revision` newly refers to. The rest is reachable through `previousRoot`. Returns how many manifests that was. */
export async function storeRevision(
  blobs: Blobs,
  revision: Revision,
  previousRoot: string | undefined,
): Promise<number> {
  const addresses = await blobsBeyond(nodesOf(blobs, revision), revision.root, previousRoot)
  await mapParallel(addresses, (address) => blobs.put(revision.text(address)))
  return addresses.filter((address) => !revision.nodes.has(address)).length
}

/** Each object's `identityOf`, and the address of its manifest. */
export async function objectsIn(blobs: Blobs, root: string): Promise<[identity: string, address: string][]> {
  const node = await blobs.read<RevisionNode>(root)
  if ('objects' in node) return Object.entries(node.objects)
  return (await Promise.all(Object.values(node.children).map((child) => objectsIn(blobs, child)))).flat()
}

/** The address of one object's manifest in a stored tree, if the tree has the object. */
export async function addressIn(blobs: Blobs, root: string, identity: string, depth = 0): Promise<string | undefined> {
  const node = await blobs.read<RevisionNode>(root)
  if ('objects' in node) return node.objects[identity]
  const child = node.children[branchAt(identity, depth)]
  return child && addressIn(blobs, child, identity, depth + 1)
}

export const identitiesIn = async (blobs: Blobs, root: string): Promise<string[]> =>
  (await objectsIn(blobs, root)).map(([identity]) => identity)

export const manifestsIn = async (blobs: Blobs, root: string): Promise<{ hash: string; object: KubeObject }[]> =>
  mapParallel(await objectsIn(blobs, root), async ([, hash]) => ({ hash, object: await blobs.read<KubeObject>(hash) }))
