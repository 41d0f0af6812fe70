import { expect, test } from 'vitest'
import { MINUTE } from '../../../shared/runtime/clock.ts'
import { rawAgent } from '../../support/raw-agent.ts'
import { observedHub } from './fixture.ts'

test('the admin sees a message that kept failing, and has it tried again', async () => {
  const hub = await observedHub()
  await hub.hub.applyQueue.send([{ group: 'g', body: '"poison"' }])
  for (let attempt = 0; attempt <= 10; attempt++) await hub.settle().then(() => hub.clock.advance(MINUTE))
  const failures = () => hub.lines.filter(({ msg }) => msg === 'a message failed')
  const [{ requestId: id }] = failures()
  const listed = [
    { name: 'reconcile', count: 0, messages: [] },
    { name: 'apply', count: 1, messages: [{ id, group: 'g', body: '"poison"' }] },
  ]
  expect((await hub.must('GET', '/v1/dead-letters')).queues).toEqual(listed)
  expect(await hub.metric('hubless_dead_letters{queue="apply"}')).toBe(1)

  const redrive = (body: object) => hub.call('POST', '/v1/dead-letters/redrive', body)
  const agent = await rawAgent(hub, 'a').join()
  expect((await agent.call('POST', '/v1/dead-letters/redrive', {})).status).toBe(403)
  expect((await redrive({ queue: 'constructor' })).status).toBe(404)
  expect((await redrive({ queue: 'reconcile' })).body).toEqual({ moved: 0, more: false })
  expect(failures()).toHaveLength(10)
  expect((await redrive({})).body).toEqual({ moved: 1, more: false })
  await hub.settle()
  expect(failures()).toHaveLength(11)
  expect(await hub.metric('hubless_dead_letters{queue="apply"}')).toBe(0)
})
