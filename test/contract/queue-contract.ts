import { expect, test } from 'vitest'
import {
  type DeadLetters,
  type Delivery,
  type Inbox,
  MAX_MESSAGE_BYTES,
  type Message,
  type Queue,
} from '../../shared/state/queue.ts'

export type QueueUnderTest = Queue & Inbox & { deadLetters: DeadLetters }
export type QueueSettings = { visibilitySeconds: number; maxReceives: number }

type Options = {
  open(settings: QueueSettings): Promise<QueueUnderTest>
  /** Lets that much time go by for the queue. */
  pass(seconds: number): Promise<void>
  redeliversBatchesInOrder?: boolean
}

const inGroup = (group: string, ...bodies: string[]) => bodies.map((body) => ({ group, body }))
const bodies = (deliveries: Delivery[]) => deliveries.map(({ body }) => body)

async function drain(queue: Inbox): Promise<Message[]> {
  const messages: Message[] = []
  for (let batch = await queue.receive(0); batch.length > 0; batch = await queue.receive(0)) {
    expect(batch.length).toBeLessThanOrEqual(10)
    messages.push(...batch.map(({ group, body }) => ({ group, body })))
    await queue.acknowledge(batch)
  }
  return messages
}

/** What every Queue and Inbox must do. */
export function queueContract({ open, pass, redeliversBatchesInOrder = true }: Options) {
  const patient = { visibilitySeconds: 600, maxReceives: 5 }
  const hasty = { visibilitySeconds: 2, maxReceives: 5 }

  test('delivers any number of messages, each group in order', async () => {
    const queue = await open(patient)
    const sent = Array.from({ length: 45 }, (_, index) => ({ group: `g${index % 3}`, body: `${index} "<é😀>\n` }))
    await queue.send([])
    await queue.send(sent)
    const byGroup = (a: Message, b: Message) => a.group.localeCompare(b.group)
    expect((await drain(queue)).sort(byGroup)).toEqual(sent.sort(byGroup))
  })

  test('never merges equal messages', async () => {
    const queue = await open(patient)
    await queue.send(inGroup('g', 'same', 'same'))
    await queue.send(inGroup('g', 'same'))
    expect(await drain(queue)).toHaveLength(3)
  })

  test('a group may be any string, and no two are confused', async () => {
    const queue = await open(patient)
    const long = 'x'.repeat(200)
    for (const group of [
      '',
      ' ',
      '#',
      'é😀',
      'a\0b',
      'a\0c',
      '\ud800',
      '\ud801',
      '__proto__',
      `${long}1`,
      `${long}2`,
    ]) {
      await queue.send(inGroup(group, 'body'))
      expect(await queue.receive(0)).toMatchObject([{ group }])
    }
  })

  test('takes messages of the greatest size, more than fit one batch', async () => {
    const queue = await open(patient)
    const sizes = [MAX_MESSAGE_BYTES, 600_000, 600_000, 1]
    await queue.send(inGroup('g', ...sizes.map((size) => 'x'.repeat(size))))
    expect((await drain(queue)).map(({ body }) => body.length)).toEqual(sizes)
  })

  test.each([
    ['too large', 'é'.repeat(MAX_MESSAGE_BYTES / 2 + 1), 'over the limit'],
    ['empty', '', 'empty'],
    ['not text', 'a\0', 'character'],
  ])('sends nothing if a body is %s', async (_, body, reason) => {
    const queue = await open(patient)
    await expect(queue.send(inGroup('g', 'fine', body))).rejects.toThrow(reason)
    expect(await queue.receive(0)).toEqual([])
  })

  test('messages in flight block their group, and no other, until all are acknowledged', async () => {
    const queue = await open(patient)
    await queue.send(inGroup('a', '1', '2'))
    const held = await queue.receive(0)
    await queue.send([...inGroup('a', '3'), ...inGroup('b', 'other')])
    expect(bodies(await queue.receive(0))).toEqual(['other'])
    await queue.acknowledge(held.slice(0, 1))
    expect(await queue.receive(0)).toEqual([])
    await queue.acknowledge(held.slice(1))
    expect(bodies(await queue.receive(0))).toEqual(['3'])
  })

  test('a message comes again when its visibility timeout ends, unless it was acknowledged', async () => {
    const queue = await open(hasty)
    await queue.send([...inGroup('a', 'done'), ...inGroup('b', 'dropped')])
    const first = await queue.receive(0)
    expect(first).toMatchObject([{ attempt: 1 }, { attempt: 1 }])
    await queue.acknowledge(first.filter(({ body }) => body === 'done'))
    await pass(3)
    expect(await queue.receive(0)).toMatchObject([{ body: 'dropped', attempt: 2 }])
  })

  if (redeliversBatchesInOrder) {
    test('a batch that timed out comes again in order', async () => {
      const queue = await open(hasty)
      await queue.send(inGroup('g', '1', '2', '3'))
      await queue.receive(0)
      await queue.send(inGroup('g', '4'))
      await pass(3)
      expect(bodies(await queue.receive(0))).toEqual(['1', '2', '3', '4'])
    })
  }

  test('retryAfter takes the place of the timeout, be it shorter or longer', async () => {
    const [shortened, lengthened] = [await open(patient), await open(hasty)]
    await shortened.send(inGroup('g', 'again'))
    await lengthened.send(inGroup('g', 'again'))
    await lengthened.retryAfter(await lengthened.receive(0), 600)
    await shortened.retryAfter(await shortened.receive(0), 2)
    expect(await shortened.receive(0)).toEqual([])
    await pass(3)
    expect(await shortened.receive(0)).toMatchObject([{ body: 'again', attempt: 2 }])
    expect(await lengthened.receive(0)).toEqual([])
  })

  test('a message received too often moves to the dead letters and frees its group', async () => {
    const queue = await open({ ...patient, maxReceives: 2 })
    await queue.send(inGroup('a group', 'poison'))
    for (const attempt of [1, 2]) {
      const batch = await queue.receive(0)
      expect(batch).toMatchObject([{ attempt }])
      await queue.retryAfter(batch, 0)
      await pass(1)
    }
    expect(await queue.receive(0)).toEqual([])
    await queue.send(inGroup('a group', 'next'))
    expect(bodies(await queue.receive(0))).toEqual(['next'])
    expect(await queue.deadLetters.list(10)).toMatchObject(inGroup('a group', 'poison'))
  })

  test('dead letters are listed without being consumed, and redriven once each', async () => {
    const queue = await open({ ...patient, maxReceives: 1 })
    const { deadLetters } = queue
    const sent = Array.from({ length: 12 }, (_, index) => ({ group: `group é${index}`, body: `${index}` }))
    await queue.send(sent)
    const received = [...(await queue.receive(0)), ...(await queue.receive(0))]
    await queue.retryAfter(received, 0)
    await pass(1)
    expect(await queue.receive(0)).toEqual([])

    const letters = received.map(({ id, group, body }) => ({ id, group, body }))
    expect(await deadLetters.list(3)).toHaveLength(3)
    expect(new Set(await deadLetters.list(100))).toEqual(new Set(letters))
    expect(await deadLetters.count()).toBe(12)
    expect(await queue.receive(0)).toEqual([])

    const first = await deadLetters.redrive(2)
    expect(first).toBeGreaterThanOrEqual(2)
    expect(first).toBeLessThan(12)
    expect(await deadLetters.redrive(100)).toBe(12 - first)
    expect(await deadLetters.count()).toBe(0)
    expect(new Set(await drain(queue))).toEqual(new Set(sent))
  })

  test('a wait ends with the first message, or empty when its time is up', async () => {
    const queue = await open(patient)
    const inVain = queue.receive(1)
    await pass(1)
    expect(await inVain).toEqual([])

    const waiting = queue.receive(20)
    await pass(1)
    await queue.send(inGroup('g', 'news'))
    expect(bodies(await waiting)).toEqual(['news'])
  })

  test('an aborted wait gives no messages', async () => {
    const queue = await open(patient)
    const stop = new AbortController()
    const waiting = queue.receive(20, stop.signal)
    stop.abort()
    expect(await waiting).toEqual([])
    await queue.send(inGroup('g', 'late'))
    expect(await queue.receive(20, stop.signal)).toEqual([])
  })

  test('refuses times that SQS would', async () => {
    const queue = await open(patient)
    await expect(queue.receive(21)).rejects.toThrow('0 to 20')
    await expect(queue.retryAfter([], 0.5)).rejects.toThrow('whole seconds')
  })
}
