import { expect, test } from 'vitest'
import { announcer, EVENTS, NEW_EVENTS_PER_HOUR, PROMPT_REPEATS } from '../../../shared/objects/events.ts'
import { announcePlacement } from '../../../shared/placements/placement-events.ts'
import { summaryOf } from '../../../shared/placements/summary.ts'
import { NO_COUNTS } from '../../../shared/placements/tally.ts'
import { HOUR, MINUTE, SECOND } from '../../../shared/runtime/clock.ts'
import { systemRandom as random } from '../../../shared/runtime/random.ts'
import { Layer, ObjectTable } from '../../../shared/state/log/table.ts'
import type { Json } from '../../support/api-client.ts'
import { aNamespace, aPlacement } from '../../support/objects.ts'
import { rawAgent } from '../../support/raw-agent.ts'
import { steppedClock } from '../../support/stepped-clock.ts'
import { observedHub } from './fixture.ts'

const subject = (name: string) => ({ ...aPlacement(name), metadata: { name, uid: name } })

function blankDraft() {
  const draft = new Layer(new ObjectTable())
  draft.put('namespaces', aNamespace('default') as Json)
  const written = () => draft.changes.slice(1).map(({ after }: Json) => after)
  return { draft, written, deps: { clock: steppedClock(), random } }
}

test("a member's life is told in Events, under whichever kind is asked for", async () => {
  const hub = await observedHub()
  async function after(step: () => Promise<unknown>) {
    await step()
    await hub.settle()
  }
  async function fallSilent() {
    await hub.clock.advance(4 * MINUTE)
    await hub.sweep()
  }
  const [first, second] = [rawAgent(hub, 'a'), rawAgent(hub, 'a')]
  for (const step of [() => first.join(), fallSilent, () => first.beat(), fallSilent, () => first.beat()])
    await after(step)
  await after(() => first.beat({ hold: 'epoch', problem: { reason: 'Held', message: 'a new hub' } }))
  await after(() => hub.must('POST', '/v1/members/a/revoke', {}))
  await after(() => hub.must('POST', '/v1/members/a/replace', {}))
  await after(() => second.join())
  await after(() => hub.must('POST', '/v1/members/a/leave', {}))
  await after(() => second.beat({ left: true }))

  async function about(kind: string) {
    const selector = `involvedObject.kind=${kind},involvedObject.name=a,involvedObject.uid=${first.id.uid}`
    const { items } = await hub.must('GET', `/api/v1/events?fieldSelector=${selector}`)
    return items.map(({ involvedObject, reason, count }: Json) => `${involvedObject.kind} ${reason} ${count}`).sort()
  }
  const told = ['Healthy 2', 'Held 1', 'Joined 2', 'Left 1', 'Replaced 1', 'Revoked 1', 'Silent 2']
  for (const kind of ['Member', 'MemberCluster'])
    expect(await about(kind)).toEqual(told.map((each) => `${kind} ${each}`))
  expect(await about('Namespace')).toEqual([])
  expect((await hub.must('GET', '/v1/notices')).events.map(({ message }: Json) => message)).toEqual([
    expect.stringContaining('no heartbeat'),
    expect.stringContaining('a new hub'),
    expect.stringContaining('revoked'),
  ])
})

test('an Event is in the same commit as its status', async () => {
  const hub = await observedHub()
  await hub.apply(aNamespace('shop'), aPlacement('shop'))
  await hub.settle()
  await rawAgent(hub, 'a').join()
  for (let step = 0; step < 5; step++) await hub.settle().then(() => hub.clock.advance(SECOND))
  const told = (await hub.hub.open('root').log.entriesFrom(0)).flatMap(({ changes }) =>
    changes.flatMap(({ collection, after }: Json, at) =>
      collection === EVENTS ? [`${changes[at - 1]?.after?.kind} ${after.reason}`] : [],
    ),
  )
  expect(told).toEqual([
    'ClusterResourcePlacement FailedScheduling',
    'Member Joined',
    'ClusterResourcePlacement Scheduled',
  ])
})

test('a placement is announced as applied for a new generation or after a failure, and not for each edit', () => {
  const { draft, written, deps } = blankDraft()
  const failures = [{ apiVersion: 'v1', kind: 'Pod', name: 'p', member: 'a', message: 'denied' }]
  for (const step of '1 pending,1 applied,1 pending,1 applied,1 failed,1 failed,1 pending,1 applied,2 pending,2 applied'.split(
    ',',
  )) {
    const [generation, state] = step.split(' ')
    const counts = { ...NO_COUNTS, targets: 1, [state]: 1 }
    const decision = { generation: Number(generation), objectCount: 1, shards: [] }
    const summary = { ...summaryOf(decision as Json, []), counts, failures }
    announcePlacement(draft, subject('shop'), summary as Json, deps)
  }
  expect(written().map(({ reason, count }) => `${reason} ${count}`)).toEqual([
    ...['Scheduled 1', 'Applied 1', 'FailedApply 1', 'Applied 2', 'Scheduled 2', 'Applied 3'],
  ])
  expect(written()[2].message).toMatch(/failed on a: denied$/)
})

test('10,000 subjects at once make a bounded number of Events, and leave room for warnings and the next hour', async () => {
  const { draft, written, deps } = blankDraft()
  const notice = { type: 'Normal', reason: 'Joined', message: 'm' } as const
  for (let commit = 0; commit < 100; commit++) {
    const announce = announcer(draft, deps)
    for (let at = 0; at < 100; at++) announce({ ...notice, about: subject(`m${commit}-${at}`) })
  }
  expect(written()).toHaveLength(NEW_EVENTS_PER_HOUR + PROMPT_REPEATS)
  expect(written().at(-1).reason).toBe('NormalEventsDropped')
  announcer(draft, deps)({ ...notice, about: subject('x'), type: 'Warning', reason: 'Silent' })
  expect(written().at(-1).reason).toBe('Silent')
  await deps.clock.advance(HOUR)
  announcer(draft, deps)({ ...notice, about: subject('late') })
  expect(written().at(-1).involvedObject.name).toBe('late')
})

test('a repeat every 200 ms is one Event, written twice a minute after the first few times', async () => {
  const { draft, written, deps } = blankDraft()
  for (let edit = 0; edit < 320; edit++) {
    announcer(draft, deps)({ about: subject('shop'), type: 'Normal', reason: 'Applied', message: `${edit}` })
    await deps.clock.advance(200)
  }
  expect(draft.list(EVENTS)).toHaveLength(1)
  expect(written()).toHaveLength(PROMPT_REPEATS + 2)
})
