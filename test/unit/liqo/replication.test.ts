import { expect, test } from 'vitest'
import { jsonBytes } from '../../../shared/kube/json.ts'
import { SECOND } from '../../../shared/runtime/clock.ts'
import { aTicket, replicating } from '../../support/liqo.ts'
import { startLiqoWorld } from './world.ts'

const dispatching = (...resourcesToReplicate: object[]) => ({ dispatcherConfig: { resourcesToReplicate } })
const ORIGINAL = aTicket('rome', 'one', { seats: 1 })
const COPY = aTicket('paris', 'one')

async function replicated(more?: object, ...others: object[]) {
  const world = await startLiqoWorld(['paris', 'rome'], dispatching(replicating('tickets', more), ...others))
  await world.peer('paris', 'rome')
  await world.paris.create(ORIGINAL)
  const [original, copy] = [
    () => world.paris.find('Ticket', undefined, 'one'),
    () => world.rome.find('Ticket', undefined, 'one'),
  ]
  await world.until(() => expect(copy()).toBeDefined())
  return { ...world, original, copy }
}

test('with Shared the spec goes out and the status comes back, with no echo', async () => {
  const { paris, rome, original, copy, ...world } = await replicated()
  expect(copy().metadata).toMatchObject({
    namespace: 'liqo-tenant-paris',
    labels: { 'liqo.io/replication': 'false', 'liqo.io/replicated': 'true', 'liqo.io/originID': 'paris' },
  })
  await paris.create({ ...ORIGINAL, metadata: { name: 'unlabelled', namespace: 'liqo-tenant-rome' } })
  await rome.create(aTicket('paris', 'two', { seats: 2 }))
  await paris.patch(ORIGINAL, { spec: { seats: 3 }, status: { by: 'paris' } })
  await rome.patch(COPY, { status: { by: 'rome' } })
  await world.until(() => {
    for (const each of [original(), copy()]) expect(each).toMatchObject({ spec: { seats: 3 }, status: { by: 'rome' } })
    expect([paris.names('Ticket'), rome.names('Ticket')]).toEqual([
      ['one', 'two', 'unlabelled'],
      ['one', 'two'],
    ])
  })

  await rome.patch(COPY, { spec: { seats: 9 } })
  await world.until(() => expect(copy().spec).toEqual({ seats: 3 }))
  await world.pass(10 * SECOND)
  const writes = paris.writes.length + rome.writes.length
  await world.pass(20 * SECOND)
  expect(paris.writes.length + rome.writes.length).toBe(writes)

  await paris.remove(ORIGINAL)
  await world.until(() => expect(rome.names('Ticket')).toEqual(['two']))
})

test('256 KiB of status is carried to one member, and past that its ClusterConfig says so', async () => {
  const { rome, original, ...world } = await replicated()
  const room = 256 * 1024 - jsonBytes({ uid: original().metadata.uid, status: { text: '' } })
  await rome.patch(COPY, { status: { text: 'x'.repeat(room) } })
  await world.until(() => expect(original().status?.text.length).toBe(room))
  expect(await world.ready()).toMatchObject({ status: 'True' })

  await rome.patch(COPY, { status: { text: 'x'.repeat(room + 1) } })
  await world.until(async () => expect(await world.ready()).toMatchObject({ reason: 'StatusTooLarge' }))
  expect(original().status.text.length).toBe(room)
})

test("with Local the original's status wins too", async () => {
  const { paris, rome, original, copy, ...world } = await replicated({ ownership: 'Local' })
  await paris.patch(ORIGINAL, { status: { by: 'paris' } })
  await world.until(() => expect(copy().status).toEqual({ by: 'paris' }))
  await rome.patch(COPY, { status: { by: 'rome' } })
  await world.until(() => expect(copy().status).toEqual({ by: 'paris' }))
  expect(original().status).toEqual({ by: 'paris' })
})

test('copies exist only in the phases that peeringPhase names', async () => {
  const resources = {
    configmaps: 'None',
    secrets: 'All',
    services: 'Established',
    serviceaccounts: 'Incoming',
    limitranges: 'Outgoing',
    resourcequotas: 'Bidirectional',
  }
  const kinds = ['ConfigMap', 'Secret', 'Service', 'ServiceAccount', 'LimitRange', 'ResourceQuota']
  const entries = Object.entries(resources).map(([resource, peeringPhase]) =>
    replicating(resource, { peeringPhase }, ''),
  )
  const { paris, rome, ...world } = await startLiqoWorld(['paris', 'rome'], dispatching(...entries))
  const untilCopied = (...phases: string[]) =>
    world.until(() =>
      expect(
        Object.values(resources).filter((_, at) => rome.find(kinds[at] ?? '', 'liqo-tenant-paris', 'one')),
      ).toEqual(phases),
    )

  await world.peer('paris', 'rome')
  await paris.create(...kinds.map((kind) => ({ ...ORIGINAL, apiVersion: 'v1', kind })))
  await untilCopied('All', 'Established', 'Outgoing')
  await world.peer('rome', 'paris')
  await untilCopied('All', 'Established', 'Incoming', 'Outgoing', 'Bidirectional')
  await world.unpeer('paris', 'rome')
  await untilCopied('All', 'Established', 'Incoming')
  await world.unpeer('rome', 'paris')
  expect(rome.extraNamespaces()).toEqual([])
  // The originals are the user's, and so their namespace stays.
  expect(paris.names('Secret', 'liqo-tenant-rome')).toEqual(['one'])
})

test('a resource that cannot be listed keeps its copies, and holds up no other', async () => {
  const { paris, rome, copy, ...world } = await replicated({}, replicating('configmaps', {}, ''))
  paris.memberFault = async (request, pass) =>
    request.path.includes('/tickets') ? { status: 500, body: { message: 'etcd is down' } } : pass(request)
  await world.until(async () =>
    expect(await world.ready()).toMatchObject({ status: 'False', message: 'paris: etcd is down' }),
  )
  await paris.create({ ...ORIGINAL, apiVersion: 'v1', kind: 'ConfigMap' })
  await world.until(() => expect(rome.names('ConfigMap', 'liqo-tenant-paris')).toEqual(['one']))
  expect(copy()).toBeDefined()
})

test("a peer's own object of the same name is neither replaced nor taken for the copy", async () => {
  const { paris, rome, ...world } = await replicated()
  await rome.create({ ...aTicket('paris', 'twin', { of: 'rome' }), status: { of: 'rome' } })
  await paris.create(aTicket('rome', 'twin', { of: 'paris' }))
  await world.until(async () => expect(await world.ready()).toMatchObject({ reason: 'ReplicationFailed' }))
  const twins = [paris, rome].map((member) => member.find('Ticket', undefined, 'twin'))
  expect(twins.map(({ spec, status }) => [spec.of, status?.of])).toEqual([
    ['paris', undefined],
    ['rome', 'rome'],
  ])
})

test('a copy never replaces what the hub keeps in the tenant namespace', async () => {
  const { paris, rome, ...world } = await replicated({}, replicating('resourcequotas', {}, ''))
  const quota = { ...aTicket('rome', 'liqo-tenant'), apiVersion: 'v1', kind: 'ResourceQuota' }
  // The hub has one of this name on either side, so the labels are enough to send it.
  await paris.patch(quota, { ...quota, spec: { hard: { secrets: '9' } } })
  await world.until(async () => expect((await world.ready()).message).toContain('allows no other owner'))
  expect(rome.find('ResourceQuota', 'liqo-tenant-paris', 'liqo-tenant').spec.hard).toEqual({ pods: '0' })
})
