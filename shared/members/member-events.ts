import type { Announce, Notice } from '../objects/events.ts'
import { healthOf, type Member, stateOf } from './member.ts'

type News = Omit<Notice, 'about'>

const normal = (reason: string, message: string): News => ({ type: 'Normal', reason, message })
const warning = (reason: string, message: string): News => ({ type: 'Warning', reason, message })

function stateNews(before: Member, after: Member): News | undefined {
  const state = stateOf(after)
  if (state === stateOf(before)) return undefined
  if (state === 'Joined') return normal('Joined', 'the member has joined the fleet')
  return state === 'Left' ? normal('Left', 'the member has left; what was placed on it stays') : undefined
}

function healthNews(before: Member, after: Member): News | undefined {
  const { status, reason, message } = healthOf(after)
  if (reason === healthOf(before).reason || stateOf(after) === 'Left') return undefined
  if (reason === 'Silent') return warning('Silent', message)
  if (reason === 'CredentialRevoked') return warning('Revoked', message)
  if (status === 'False') return warning(after.status?.hold ? 'Held' : 'Unhealthy', message)
  // Joined says enough of a member that is healthy from the start.
  return status === 'True' && stateOf(before) === 'Joined' ? normal('Healthy', message) : undefined
}

function clusterNews(before: Member, after: Member): News | undefined {
  const [old, present] = [before, after].map(({ status }) => status?.enrolment?.clusterUid)
  return old && present && old !== present
    ? normal('Replaced', `the cluster ${present} has taken the place of ${old}`)
    : undefined
}

export function announceMember(announce: Announce, before: Member, after: Member): void {
  for (const newsOf of [clusterNews, stateNews, healthNews]) {
    const news = newsOf(before, after)
    if (news) announce({ about: after, ...news })
  }
}
