import { matchesLabels } from '../kube/label-selector.ts'
import type { Member } from '../members/member.ts'
import type { Policy as MemberPolicy } from './inputs.ts'

/** Returns why the member is ruled out, or nothing if it fits. */
type Filter = (member: Member, policy: MemberPolicy) => string | undefined

const isNamed: Filter = ({ metadata }, { names }) => (names && !names.includes(metadata.name) ? 'not named' : undefined)

const hasLabels: Filter = ({ metadata }, { anyOf }) =>
  anyOf && !anyOf.some(({ labelSelector = {} }) => matchesLabels(labelSelector, metadata.labels)) ? 'label mismatch' : undefined

const takesWork: Filter = ({ spec }) => (spec.evacuate ? 'being evacuated' : undefined)

// Health is no filter: a member that falls silent keeps what it has.
const FILTERS: Filter[] = [isNamed, hasLabels, takesWork]

export function whyRuledOut(member: Member, policy: MemberPolicy): string | undefined {
  for (const filter of FILTERS) {
    const reason = filter(member, policy)
    if (reason) return reason
  }
  return undefined
}
