import type { ObjectLog } from '../state/object-view.ts'
import type { Overlay } from './kind.ts'

export type AccessRequest = {
  verb: string
  group: string
  resource: string
  subresource?: string
  namespace?: string
  name?: string
}

/** Who is asking, and the workspace that they ask. */
export type Caller = {
  user: { username: string; groups: string[] }
  log: ObjectLog
  overlay: Overlay
  may(request: AccessRequest): boolean
}
