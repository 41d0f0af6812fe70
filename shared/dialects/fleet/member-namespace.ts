import { isDnsLabel } from '../../kube/names.ts'
import { getMember, MEMBERS } from '../../members/member.ts'
import { deleteObject } from '../../objects/delete.ts'
import { type Kind, NAMESPACES } from '../../objects/kind.ts'
import { createObject } from '../../objects/write.ts'
import type { Writer } from '../../objects/writer.ts'
import { subjectOf } from '../../state/log/table.ts'
import type { Change } from '../../state/object-view.ts'

export const memberNamespace = (member: string): string => `fleet-member-${member}`

/** Goes by whether the member exists now, not by the change, which may be old. */
function alignNamespace(writer: Writer, member: string): void {
  const { draft, catalogOf } = writer
  const name = memberNamespace(member)
  const kind = catalogOf(draft).byKind('', 'v1', 'Namespace') as Kind
  const exists = draft.get(NAMESPACES, '', name) !== undefined
  const wanted = getMember(draft, member) !== undefined
  if (wanted && !exists) createObject(writer, kind, { apiVersion: 'v1', kind: 'Namespace', metadata: { name } })
  if (exists && !wanted) deleteObject(writer, kind, '', name)
}

/** Each member has a namespace on the hub for as long as it exists, as upstream's tools expect. */
export function followMembers(change: Change): ((writer: Writer) => void) | undefined {
  const { name } = subjectOf(change).metadata
  const memberCameOrWent = change.collection === MEMBERS && !(change.before && change.after)
  // A member can be made again while its old namespace is still being deleted.
  const namespaceWent = change.collection === NAMESPACES && !change.after && name.startsWith(memberNamespace(''))
  const member = namespaceWent ? name.slice(memberNamespace('').length) : name
  if (!(memberCameOrWent || namespaceWent) || !isDnsLabel(memberNamespace(member))) return undefined
  return (writer) => alignNamespace(writer, member)
}
