import { Server } from 'lucide-react'
import { lazy, type ReactNode, Suspense, useMemo } from 'react'
import { Link } from 'wouter'
import type { FleetMember } from '../../../../shared/wire/fleet.ts'
import { useMembers } from '../../api/fleet.ts'
import { groupsBy, labelsInUse } from '../../model/members.ts'
import { ChoiceFilter } from '../../ui/fields.tsx'
import { Card, Page } from '../../ui/parts.tsx'
import { Empty, Loaded, Loading } from '../../ui/states.tsx'
import { useParam } from '../../ui/url-state.ts'
import { Attention, useReadings } from './attention.tsx'
import { FleetMap } from './fleet-map.tsx'
import { FreezeAll, Freezes } from './freeze.tsx'
import { Totals } from './totals.tsx'

const Capacity = lazy(() => import('./capacity.tsx'))

function Fleet({ members }: { members: FleetMember[] }): ReactNode {
  const keys = useMemo(() => labelsInUse(members).map(([key]) => key), [members])
  const [key] = useParam('group', keys[0])
  const groups = useMemo(() => groupsBy(members, key), [members, key])
  const choices = [...keys.map((each) => [each, `Group by ${each}`] as const), ['', 'No groups'] as const]
  return (
    <>
      <Card
        title="Fleet map"
        actions={<ChoiceFilter param="group" label="Group by" usual={keys[0]} choices={choices} />}
      >
        <FleetMap members={members} groups={groups} />
      </Card>
      <Suspense fallback={<Loading />}>
        <Capacity groups={groups} />
      </Suspense>
    </>
  )
}

const Welcome = (): ReactNode => (
  <Card>
    <Empty icon={Server} title="No cluster has joined yet">
      <p>A member needs no inbound access: its agent calls the hub.</p>
      <Link className="button primary" href="/members">
        Add the first one
      </Link>
    </Empty>
  </Card>
)

export default function Overview(): ReactNode {
  const readings = useReadings()
  return (
    <Page title="Overview" actions={<FreezeAll />}>
      <Freezes />
      <Loaded query={useMembers()}>
        {(members) => (
          <>
            <Totals members={members} />
            <Attention members={members} readings={readings} />
            {members.length ? <Fleet members={members} /> : <Welcome />}
          </>
        )}
      </Loaded>
    </Page>
  )
}
