import type { UseQueryResult } from '@tanstack/react-query'
import { ChevronRight, CircleCheck } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { Link } from 'wouter'
import { describeRef } from '../../../../shared/kube/object.ts'
import type { HubNotices, PlacementOverview } from '../../../../shared/wire/admin.ts'
import type { FleetMember, ProgressReply } from '../../../../shared/wire/fleet.ts'
import type { PeeringList } from '../../../../shared/wire/peerings.ts'
import type { GitSourceOverview, TriggerOverview } from '../../../../shared/wire/triggers.ts'
import { useAll, useGet, usePlacements } from '../../api/queries.ts'
import { useMay } from '../../api/session.ts'
import { type Matter, mattersIn } from '../../model/attention.ts'
import { counted, naming } from '../../model/format.ts'
import { path, withQuery } from '../../model/paths.ts'
import { Badge, Card } from '../../ui/parts.tsx'
import { Loaded, Loading } from '../../ui/states.tsx'

const SHOWN_AT_FIRST = 6

/** Where and why, in the first such member's own words. */
function Cause({ id, only, otherwise }: NonNullable<Matter['ask']> & { otherwise?: string }): ReactNode {
  const { items: [first, ...others] = [], next } =
    useGet<ProgressReply>(withQuery(path`/v1/progress/${id}`, { only })).data ?? {}
  if (!first) return otherwise
  const [difference] = only === 'Drifted' ? [...(first.drifts ?? []), ...(first.diffs ?? [])] : []
  const [suspension] = (only === 'Suspended' && first.suspended) || []
  const why = difference
    ? `${describeRef(difference)} differs in ${naming(difference.fields.map((field) => field.path))}`
    : suspension
      ? `${describeRef(suspension)}: ${suspension.message}`
      : first.message
  const more = others.length ? ` and ${next ? 'over ' : ''}${counted(others.length, 'other')}` : ''
  return `On ${first.member}${more}: ${why}`
}

function Row({ matter: { subject, message, page, ask, ...standing } }: { matter: Matter }): ReactNode {
  const content = (
    <>
      <span className="lead">
        <Badge {...standing} />
      </span>
      <strong>{subject}</strong>
      <span className="grow muted clamp">{ask ? <Cause {...ask} otherwise={message} /> : message}</span>
    </>
  )
  return page ? (
    <Link className="matter" href={page}>
      {content} <ChevronRight />
    </Link>
  ) : (
    <div className="matter">{content}</div>
  )
}

function Matters({ matters, isWhole }: { matters: Matter[]; isWhole: boolean }): ReactNode {
  const [shown, setShown] = useState(SHOWN_AT_FIRST)
  if (!matters.length && !isWhole) return <Loading />
  if (!matters.length) {
    return (
      <p className="all-clear">
        <CircleCheck /> Nothing is failing, silent, held, drifted or waiting for you.
      </p>
    )
  }
  return (
    <>
      {matters.slice(0, shown).map((matter) => (
        <Row key={`${matter.label} ${matter.page ?? matter.message} ${matter.subject}`} matter={matter} />
      ))}
      {matters.length > shown && (
        <footer>
          <button type="button" className="button" onClick={() => setShown(shown + 4 * SHOWN_AT_FIRST)}>
            Show more ({matters.length - shown})
          </button>
        </footer>
      )}
    </>
  )
}

type Readings = {
  placements: UseQueryResult<PlacementOverview[]>
  notices: UseQueryResult<HubNotices>
  triggers: UseQueryResult<TriggerOverview[]>
  sources: UseQueryResult<GitSourceOverview[]>
  peerings: UseQueryResult<PeeringList>
}

/** A hook of its own, so that these are read while a large fleet's members are still on their way. */
export function useReadings(): Readings {
  const placements = usePlacements()
  const notices = useGet<HubNotices>('/v1/notices')
  const triggers = useAll<TriggerOverview>('/v1/triggers')
  const sources = useAll<GitSourceOverview>('/v1/git-sources')
  const peerings = useGet<PeeringList>('/v1/peerings', { enabled: useMay({ role: 'viewer' }) })
  return { placements, notices, triggers, sources, peerings }
}

export function Attention({ members, readings }: { members: FleetMember[]; readings: Readings }): ReactNode {
  const { notices, triggers, sources, peerings } = readings
  const facts = {
    members,
    notices: notices.data,
    triggers: triggers.data,
    sources: sources.data,
    peerings: peerings.data,
  }
  // What could not be read may be what is wrong.
  const unread = Object.entries({
    Notices: notices,
    Triggers: triggers,
    'Git sources': sources,
    Peerings: peerings,
  }).flatMap(([subject, { error, data }]): Matter | [] =>
    error && !data ? { subject, label: 'Not read', tone: 'idle', urgency: 9, message: error.message } : [],
  )
  const isWhole = [notices, triggers, sources, peerings].every(({ isLoading }) => !isLoading)
  return (
    <Card title="Needs attention" flush>
      <Loaded query={readings.placements}>
        {(placements) => <Matters matters={[...mattersIn({ ...facts, placements }), ...unread]} isWhole={isWhole} />}
      </Loaded>
    </Card>
  )
}
