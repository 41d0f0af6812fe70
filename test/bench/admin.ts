import { createInterface } from 'node:readline'
import type { ApiClient, Json } from '../support/api-client.ts'
import { conditionIn, PLACEMENTS } from '../support/objects.ts'

/** What a benchmark does as the hub's admin. */
export function adminOf(api: ApiClient) {
  async function must(method: string, path: string, body?: unknown): Promise<Json> {
    const reply = await api.request(method, path, body)
    if (reply.status >= 300) throw new Error(`${method} ${path}: ${reply.status} ${reply.body.message}`)
    return reply.body
  }

  /** Milliseconds from the start of `change` until a watch shows the placement newly Applied on so many members. */
  async function timeUntilApplied(name: string, members: number, change: () => Promise<unknown>): Promise<number> {
    const path = `${PLACEMENTS}?fieldSelector=metadata.name%3D${name}`
    const { metadata, items } = await must('GET', path)
    const before = conditionIn(items[0], 'Applied')?.message
    const watch = await api.open('GET', `${path}&watch=true&resourceVersion=${metadata.resourceVersion}`)
    const start = performance.now()
    await change()
    for await (const line of createInterface({ input: watch })) {
      const { object } = JSON.parse(line)
      const applied = conditionIn(object, 'Applied')
      if (applied?.status !== 'True' || applied.message === before || object.status.clusterCounts.applied !== members)
        continue
      watch.destroy()
      return performance.now() - start
    }
    throw new Error(`the watch on ${name} ended before it was applied`)
  }

  const apply = (...objects: object[]) => must('POST', '/v1/apply', { objects, force: true })
  return { must, timeUntilApplied, apply }
}
