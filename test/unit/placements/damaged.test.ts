import { expect, test } from 'vitest'
import { readDecision } from '../../../shared/placements/decision.ts'
import { MINUTE } from '../../../shared/runtime/clock.ts'
import { blobPartitions } from '../../../shared/state/blobs.ts'
import { conditionIn, PLACEMENTS } from '../../support/objects.ts'
import { configMap, placed } from '../agent/world.ts'

test('a placement whose stored plan is lost says so, keeps what members have, and hides no other from a list', async () => {
  const { world, edge } = await placed(['shop', 'bank'])
  const { hub, store } = world.hub()
  const lost = (await readDecision(hub.open('root'), (await world.placement('shop')).id))?.shards[0].plan as string
  for (const pk of blobPartitions('root')) await store.delete({ pk, sk: lost })
  // A restart empties the cache of blobs.
  await world.backUp()
  await world.apply([configMap('shop', 'settings', 'v2'), configMap('bank', 'settings', 'v2')])
  await world.pass(MINUTE)

  expect(await world.placement('shop')).toMatchObject({
    scheduled: { status: 'Unknown', reason: 'HubError', message: expect.stringContaining(lost) },
    applied: { status: 'Unknown' },
  })
  expect((await world.placement('bank')).applied.status).toBe('True')
  const { items } = await world.admin('GET', PLACEMENTS)
  const applied = items.map((item) => [item.metadata.name, conditionIn(item, 'Applied').status])
  expect(Object.fromEntries(applied)).toEqual({ shop: 'Unknown', bank: 'True' })
  expect([edge.valueOf('shop'), edge.valueOf('bank')]).toEqual(['v1', 'v2'])
})
