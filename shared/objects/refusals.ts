import { type Cause, conflict, invalid, notFound, StatusError } from '../kube/errors.ts'
import type { KubeObject } from '../kube/object.ts'
import type { ObjectView } from '../state/object-view.ts'
import { type Kind, resourceName } from './kind.ts'
import { findStored } from './present.ts'

export type Preconditions = { uid?: string; resourceVersion?: string }

export const methodNotAllowed = (message: string): StatusError => new StatusError(405, 'MethodNotAllowed', message)
export const unsupportedMediaType = (message: string): StatusError =>
  new StatusError(415, 'UnsupportedMediaType', message)

export function refuseInvalid(
  { kind, group }: Pick<Kind, 'kind' | 'group'>,
  name: string | undefined,
  causes: Cause[],
): void {
  if (causes.length) throw invalid({ kind, group, name }, causes)
}

export function requireStored(view: ObjectView, kind: Kind, namespace: string, name: string): KubeObject {
  const stored = findStored(view, kind, namespace, name)
  if (!stored) throw notFound(resourceName(kind), name)
  return stored
}

export function checkPreconditions(
  kind: Kind,
  { metadata }: KubeObject,
  { uid, resourceVersion }: Preconditions,
): void {
  const refuse = (why: string): StatusError =>
    conflict(`Operation cannot be fulfilled on ${resourceName(kind)} "${metadata.name}": ${why}`, {
      name: metadata.name,
      group: kind.group,
      kind: kind.plural,
    })
  if (uid && uid !== metadata.uid) throw refuse(`its uid is ${metadata.uid}, so it is not the object that was meant`)
  if (resourceVersion && resourceVersion !== metadata.resourceVersion) {
    throw refuse('the object has been modified; read it again and repeat the change')
  }
}
