import { mapValues } from '../../../../shared/runtime/collections.ts'

/** By dotted path from `spec`. A path goes through a list as `kubectl explain` does, with no index. */
export type Fields = Record<string, string>

/** The kind, its page of the manual, and the fields of its `spec`. */
export type Description = [about: string, page: string, spec?: Fields]

export type OnOnePage = Record<string, [about: string, spec?: Fields]>

export const onPage = (page: string, kinds: OnOnePage): Record<string, Description> =>
  mapValues(kinds, ([about, spec]) => [about, page, spec])

/** A field, and those right below it. */
export const nested = (name: string, about: string, below: Fields): Fields => ({
  [name]: about,
  ...Object.fromEntries(Object.entries(below).map(([path, text]) => [`${name}.${path}`, text])),
})

export const IGNORED = 'Accepted and ignored.'

export const WORKSPACE_TYPE = "A type in kcp's sense, which is kept and has no effect."

/** What a Member has in common with its views. */
export const MEMBER = {
  membership: 'Leave stops its agent from applying. What was placed stays.',
  heartbeat: 'The seconds between heartbeats. After three missed ones it is Silent.',
  identity: nested('identity', 'The user that its credential authenticates as. A change revokes that credential.', {
    kind: 'Which sort of RBAC subject the name is.',
    name: "The subject's name. Without an identity, the user is hubless:member:NAME.",
    namespace: 'Where the ServiceAccount is, if it is one.',
    apiGroup: 'Kept, and plays no part in who the user is.',
  }),
  taints: nested('taints', 'Placements that do not tolerate them do not newly pick it.', {
    key: 'What a toleration names.',
    value: 'What a toleration with the operator Equal must have too.',
    effect: 'Always NoSchedule, so what is placed already stays.',
  }),
  deleteOptions: nested('deleteOptions', IGNORED, { validationMode: IGNORED }),
}
