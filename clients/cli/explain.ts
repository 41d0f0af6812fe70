import type { Command } from 'commander'
import { type MemberExplanation, type PlacementExplanation, placementExplanation } from '../../shared/wire/admin.ts'
import { parseMemberName } from '../agent/options.ts'
import { connectHub, type HubClient, type HubOptions, hubCommand, print, withAfter } from './hub-client.ts'
import { findPlacementId, pathOf } from './placements.ts'
import { describeIdentity, oneLine, table } from './text.ts'

export async function readExplanation(hub: HubClient, id: string, cluster?: string): Promise<PlacementExplanation> {
  const path = pathOf('explanations', id)
  let whole = await hub.get(cluster ? `${path}?cluster=${cluster}` : path, placementExplanation)
  while (whole.next !== undefined) {
    const page = await hub.get(withAfter(path, whole.next), placementExplanation)
    whole = { ...page, items: whole.items.concat(page.items) }
  }
  return whole
}

function describeScore({ score, scoreParts = [] }: MemberExplanation): string {
  if (!score) return '-'
  const parts = scoreParts.map((each) => `${each.part}: ${each.score}`).join(', ')
  return `spread ${score.spread}, affinity ${score.affinity}${parts && ` (${parts})`}`
}

function chosen({ picked, assigned }: MemberExplanation): string {
  if (picked) return 'yes'
  return assigned ? 'no, has a copy' : 'no'
}

export function describeExplanation({ scheduled, fit, items }: PlacementExplanation): string {
  const members = items.map((each) => [each.name, chosen(each), describeScore(each), each.reason])
  const shares = items.flatMap(({ name, replicas }) =>
    replicas.map((each) => [name, describeIdentity(each.workload), `${each.replicas}`, each.reason]),
  )
  return [
    oneLine(fit && !scheduled.message.includes(fit) ? `${scheduled.message}; ${fit}` : scheduled.message),
    ...(members.length ? [table(['MEMBER', 'CHOSEN', 'SCORE', 'WHY'], members)] : []),
    ...(shares.length ? [table(['MEMBER', 'WORKLOAD', 'REPLICAS', 'HOW'], shares)] : []),
  ].join('\n\n')
}

export const explainCommand = (): Command =>
  hubCommand('explain')
    .description('say why each member was chosen or not, and how its replicas came about')
    .argument('<placement>')
    .option('--cluster <name>', 'only this member', parseMemberName)
    .action(async (name: string, flags: HubOptions & { cluster?: string }) => {
      const hub = connectHub(flags)
      const explanation = await readExplanation(hub, await findPlacementId(hub, name), flags.cluster)
      print(flags, explanation, describeExplanation(explanation))
    })
