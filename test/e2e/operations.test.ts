import { expect, onTestFinished, test } from 'vitest'
import { findDeadLetterUrl } from '../../infra/aws/sqs-dead-letters.ts'
import { sqsClient, sqsQueue } from '../../infra/aws/sqs-queue.ts'
import { systemRandom as random } from '../../shared/runtime/random.ts'
import { doubleConfig, startAwsDoubles } from '../support/aws-doubles.ts'
import { eventually } from '../support/fleet.ts'
import { startHub } from '../support/hub-process.ts'
import { kubectl } from '../support/kubectl.ts'
import { clientWith, rawAgentOf } from '../unit/cli/agents.ts'

test('kubectl shows the Events of members and placements', async () => {
  const hub = await startHub({ args: ['--demo'] })
  onTestFinished(hub.stop)
  const run = kubectl(hub.kubeconfig)
  await eventually(
    async () => expect(await run(['get', 'events'])).toMatch(/Normal +Applied +clusterresourceplacement\/demo-shop/i),
    90_000,
  )
  const name = await run(['get', 'members', '-o', 'jsonpath={.items[0].metadata.name}'])
  for (const kind of ['member', 'membercluster']) {
    expect(await run(['describe', kind, name])).toMatch(/Normal +Joined +\S+ +hubless +the member has joined/)
    expect(await run(['events', '--for', `${kind}/${name}`])).toMatch(new RegExp(`Joined +${kind}/${name}`, 'i'))
  }
  // Events of the same second come in any order.
  const described = await run(['describe', 'clusterresourceplacements.fleet.azure.com'])
  for (const event of [/Normal +Scheduled /, /Normal +Applied /]) expect(described).toMatch(event)
  expect(await hub.cli(['status'])).not.toContain('has joined')
  expect(await hub.cli(['dead-letters', 'list'])).toBe('No dead letters.\n')
})

test('an answer, a refusal, a watch and a held poll each carry an id, under which a refusal is logged', async () => {
  const hub = await startHub()
  onTestFinished(hub.stop)
  const member = await rawAgentOf(hub, 'east').join()

  const replies = await Promise.all([
    clientWith(hub, 'stranger').open('GET', '/v1/members'),
    hub.api.open('GET', '/v1/members'),
    hub.api.open('GET', '/api/v1/namespaces?watch=true'),
    clientWith(hub, member.credential).open('GET', '/v1/doorbell?after=99&waitMs=50'),
  ])
  for (const reply of replies) reply.destroy()
  const ids = replies.map(({ headers }) => headers['x-request-id'])
  expect(replies.map(({ statusCode }) => statusCode)).toEqual([401, 200, 200, 200])
  expect(ids).toEqual(replies.map(() => expect.stringMatching(/^[0-9a-f-]{36}$/)))
  expect(new Set(ids).size).toBe(replies.length)
  await eventually(async () => expect(hub.process().output()).toContain(ids[0]))
})

test('hubless up finds the dead-letter queues on SQS, and the CLI lists and redrives them', async () => {
  const { env, table, reconcileQueueUrl, applyQueueUrl, stop } = await startAwsDoubles()
  onTestFinished(stop)
  const source = { client: sqsClient(doubleConfig(env.AWS_ENDPOINT_URL_SQS)), url: applyQueueUrl, random }
  onTestFinished(() => source.client.destroy())
  await sqsQueue({ ...source, url: String(await findDeadLetterUrl(source)) }).send([{ group: 'g', body: '"poison"' }])
  const args = ['--table', table, '--reconcile-queue', reconcileQueueUrl, '--apply-queue', applyQueueUrl]
  const hub = await startHub({ args: [...args, '--sweep', '1m'], env })
  onTestFinished(hub.stop)

  expect(await hub.cli(['dead-letters', 'list'])).toMatch(/^QUEUE +ID +MESSAGE\napply +\S+ +"poison"\n$/)
  expect(await hub.cli(['dead-letters', 'redrive', 'apply'])).toBe('Queued 1 message again.\n')
  await hub.process().until(/a message failed/)
  expect(await hub.cli(['dead-letters', 'list'])).toBe('No dead letters.\n')
})
