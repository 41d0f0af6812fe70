import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Command } from 'commander'
import { inStages } from '../../shared/applier/order.ts'
import type { KubeObject } from '../../shared/kube/object.ts'
import { groupBy, sumOf } from '../../shared/runtime/collections.ts'
import { mapParallel } from '../../shared/runtime/parallel.ts'
import { counted } from '../../shared/runtime/text.ts'
import { memberManifest, memberOverview } from '../../shared/wire/admin.ts'
import { parseMemberName } from '../agent/options.ts'
import { connectHub, getAll, type HubClient, type HubOptions, hubCommand, print } from './hub-client.ts'
import { asDocuments } from './yaml.ts'

type Written = { member: string; file: string; objects: number }

/** They may hold Secrets. */
const PRIVATE = { folder: 0o700, file: 0o600 }

/** Its id, which no two placements share, with the name first. */
function fileNameOf(id: string): string {
  const [collection, ...name] = id.split('/')
  return `${[...name, collection]
    .join('_')
    .replace(/[^\w.-]/g, '-')
    .slice(0, 240)}.yaml`
}

async function exportMember(hub: HubClient, dir: string, member: string): Promise<Written[]> {
  const all = await getAll(hub, `/v1/members/${member}/manifests`, memberManifest)
  const own = all.filter(({ placement }) => !placement.startsWith('agentreleases.'))
  mkdirSync(join(dir, member), { recursive: true, mode: PRIVATE.folder })
  return [...groupBy(own, ({ placement }) => placement)].map(([placement, items]) => {
    const objects = inStages(
      items.map(({ object }) => object as KubeObject),
      (object) => object,
    ).flat()
    const file = join(dir, member, fileNameOf(placement))
    writeFileSync(file, asDocuments(objects), { mode: PRIVATE.file, flag: 'wx' })
    return { member, file, objects: objects.length }
  })
}

async function run(dir: string, flags: HubOptions & { cluster?: string }): Promise<void> {
  // A file left from an earlier export would bring back what has since been removed.
  if (existsSync(dir) && readdirSync(dir).length) throw new Error(`${dir} is not empty: name a new directory`)
  const hub = connectHub(flags)
  const members = flags.cluster
    ? [flags.cluster]
    : (await getAll(hub, '/v1/members', memberOverview)).map(({ name }) => name)
  const files = (await mapParallel(members, (member) => exportMember(hub, dir, member))).flat()
  const objects = sumOf(files, (each) => each.objects)
  print(
    flags,
    { files },
    `Wrote ${counted(objects, 'object')} of ${counted(members.length, 'member')} to ${dir}, with the values of any Secrets.`,
  )
}

export const exportCommand = (): Command =>
  hubCommand('export')
    .description(
      'write what each member is told to hold as plain YAML: a folder for each member, a file for each placement',
    )
    .argument('[dir]', 'a new or empty directory', 'hubless-export')
    .option('--cluster <name>', 'only this member', parseMemberName)
    .action(run)
