import { expect } from 'vitest'
import { identityOf, refOf } from '../../../shared/kube/object.ts'
import { readActivity } from '../../../shared/placements/activity.ts'
import { readDecision } from '../../../shared/placements/decision.ts'
import { findPlacement } from '../../../shared/placements/dialect.ts'
import { toManifest } from '../../../shared/placements/manifest.ts'
import { planReply } from '../../../shared/wire/plan.ts'
import type { Json } from '../../support/api-client.ts'
import { eventually, startFleet } from '../../support/fleet.ts'
import { pathOf } from '../../support/real-fleet.ts'

const APPLIED = 'hubless.dev/applied'

/** The object as the hub sent it: without what the member and the applier added. */
function asSent(live: Json): Json {
  const { metadata, ...rest } = toManifest(live)
  const own = Object.entries(metadata.annotations ?? {}).filter(([key]) => !key.startsWith('hubless.dev/'))
  const annotations = own.length ? Object.fromEntries(own) : undefined
  return JSON.parse(JSON.stringify({ ...rest, metadata: { ...metadata, annotations } }))
}

export const aMember = (name: string, labels: object) => ({
  apiVersion: 'hubless.dev/v1alpha1',
  kind: 'Member',
  metadata: { name, labels },
})

/** A hub with real agents on simulated clusters. Their labels are applied, so that a later apply can take one off. */
export async function startPlanWorld(labelsByName: Record<string, object>) {
  const fleet = await startFleet()
  const ws = await fleet.hub.open('root')
  const names = Object.keys(labelsByName)
  const members = Object.fromEntries(await Promise.all(names.map(async (name) => [name, await fleet.join(name)])))

  async function expectMembersDone(ids: string[]) {
    for (const id of ids) {
      const { current, counts, items } = await fleet.must('GET', `/v1/placements/${id}`)
      const busy = items.filter(({ progress }) => progress !== 'Ready' && progress !== 'Failed')
      expect({ id, current, busy }).toEqual({ id, current: true, busy: [] })
      // A report can be read before it has woken the hub, which is still idle then.
      expect(counts.ready + counts.failed, `reports that ${id} has counted`).toBe(items.length)
    }
  }

  /** Until every member has done all that it is told, and the hub has nothing more to tell. */
  const settle = () =>
    eventually(async () => {
      const ids = (await fleet.must('GET', '/v1/placements')).items.map(({ id }) => id)
      await expectMembersDone(ids)
      expect((await readActivity(ws, ids)).filter(({ busy }) => busy)).toEqual([])
      // Meanwhile the hub may have answered their reports, as by removing replicas that have moved.
      await expectMembersDone(ids)
    })

  async function apply(...objects: object[]) {
    await fleet.apply(...objects)
    await settle()
  }

  await apply(...names.map((name) => aMember(name, labelsByName[name])))
  return {
    ...{ fleet, ws, names, members, settle, apply },
    /** Confirms each hold with the token that the plan printed. */
    async confirm({ placements }: Json) {
      for (const { id, held } of placements.items.filter(({ held }) => held)) {
        const { object } = findPlacement(ws.dialects, await ws.log.read(), id) as Json
        expect((await readDecision(ws, id))?.hold).toBe(held.message)
        const annotations = { 'hubless.dev/confirmed': held.message.split(' ').at(-1) }
        await fleet.must('PATCH', pathOf(object), { metadata: { annotations } })
      }
      await settle()
    },
    plan: async (objects: object[], cluster?: string): Promise<Json> =>
      planReply.parse(await fleet.must('POST', '/v1/plan', { objects, force: true, cluster })),
    /** What hubless has put on the member, by identity. */
    held: (name: string): Record<string, Json> =>
      Object.fromEntries(
        members[name]
          .objects()
          .filter(({ metadata }) => metadata.annotations?.[APPLIED])
          .map((live) => [identityOf(refOf(live)), asSent(live)]),
      ),
  }
}

export const identityIn = ({ ref: { group, kind, namespace = '', name } }: Json): string =>
  `${group}/${kind}/${namespace}/${name}`

/** Every change to an object that the plan gives this member. */
export const changesFor = (plan: Json, member: string): Json[] =>
  plan.placements.items.flatMap(({ groups }) =>
    groups.items.flatMap(({ members, objects }) => (members.items.includes(member) ? objects.items : [])),
  )
