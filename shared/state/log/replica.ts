import { expired } from '../../kube/errors.ts'
import type { Change } from '../object-view.ts'
import { type Entry, entriesAfter, type LogDeps, startOfEntry } from './entries.ts'
import { loadProjections } from './projections.ts'
import type { ObjectTable } from './table.ts'

const TAIL_CHARACTERS = 2 * 1024 * 1024
const TAIL_ENTRIES = 2000

/** One process's copy of a workspace's objects, with the newest entries of its log. */
export class Replica {
  private table: ObjectTable | undefined
  private tail: Entry[] = []
  private tailCharacters = 0
  private running: Promise<unknown> = Promise.resolve()
  private queued: Promise<ObjectTable> | undefined
  private readonly listeners = new Set<() => void>()

  constructor(private readonly deps: LogDeps) {}

  get position(): number {
    return this.table?.position ?? 0
  }

  /** Callers share a read of the log, but only one that starts after their call. */
  catchUp(): Promise<ObjectTable> {
    if (!this.queued) {
      this.queued = this.running.then(() => {
        this.queued = undefined
        return this.readToHead()
      })
      this.running = this.queued.catch(() => undefined)
    }
    return this.queued
  }

  /** Takes in an entry, unless a concurrent read has done so. */
  advance(entry: Entry): void {
    if (this.table?.position !== entry.first - 1) return
    for (const change of entry.changes) this.table.apply(change)
    this.tail.push(entry)
    this.tailCharacters += entry.characters
    while (this.tailCharacters > TAIL_CHARACTERS || this.tail.length > TAIL_ENTRIES) {
      this.tailCharacters -= this.tail.shift()?.characters ?? 0
    }
    for (const listener of this.listeners) listener()
  }

  /** Returns the function that stops listening. */
  onAdvance(listener: () => void): () => void {
    this.listeners.add(listener)
    return () => this.listeners.delete(listener)
  }

  /** Some entries, from the one that holds `position + 1`. Never any beyond what `catchUp` has shown or will show. */
  async entriesFrom(position: number): Promise<Entry[]> {
    if (position >= this.position) await this.catchUp()
    if (position === this.position) return []
    if (position > this.position)
      throw expired(`resourceVersion ${position} is ahead of this hub, which is at ${this.position}`)

    const inTail = this.tail.findLastIndex(({ first }) => first <= position + 1)
    if (inTail >= 0) return this.tail.slice(inTail)

    const start = await startOfEntry(this.deps, position + 1)
    const page = start === undefined ? undefined : (await entriesAfter(this.deps, start - 1).next()).value
    if (!page || page[0].first !== start) throw expired(`too old resource version: ${position}`)
    const gap = page.findIndex((entry: Entry, at: number) => at > 0 && entry.first !== page[at - 1].last + 1)
    return gap < 0 ? page : page.slice(0, gap)
  }

  async changesAfter(position: number): Promise<Change[]> {
    const entries = await this.entriesFrom(position)
    return entries.flatMap(({ changes }) => changes.filter((change) => change.position > position))
  }

  private async readToHead(): Promise<ObjectTable> {
    const warm = this.table
    if (warm && (await this.replay(warm, (entry) => this.advance(entry)))) return warm

    // Nobody sees the new table until it has reached the head.
    const table = await loadProjections(this.deps)
    const whole = await this.replay(table, ({ changes }) => {
      for (const change of changes) table.apply(change)
    })
    if (!whole)
      throw new Error(`the log of workspace ${this.deps.workspace} has a gap after position ${table.position}`)
    this.table = table
    this.tail = []
    this.tailCharacters = 0
    return table
  }

  /** False if the log no longer reaches back to the table. */
  private async replay(table: ObjectTable, apply: (entry: Entry) => void): Promise<boolean> {
    for await (const entries of entriesAfter(this.deps, table.position)) {
      for (const entry of entries) {
        if (entry.first > table.position + 1) return false
        apply(entry)
      }
    }
    return true
  }
}
