import Heap from 'tinyqueue'
import { MAX_BATCH_MESSAGES } from '../queue-rules.ts'

/** A message without its body. */
type Entry = { id: number; receives: number; hiddenUntil: number; next?: Entry }
export type Taken = { group: string; id: number; attempt: number }

/** A linked list. Only its first ten entries can ever have been received. */
type Group = { name: string; first?: Entry; last?: Entry; turn?: Turn }
/** When a group may next be received. A turn is void once its group has another. */
type Turn = { at: number; order: number; group: Group }

/** Which of a FIFO queue's messages may be received, and when. Each step takes O(log groups). */
export class FifoGroups {
  readonly #groups = new Map<string, Group>()
  readonly #turns = new Heap<Turn>([], (a, b) => a.at - b.at || a.order - b.order)
  readonly #maxReceives: number
  #order = 0

  constructor(maxReceives: number) {
    this.#maxReceives = maxReceives
  }

  add(name: string, id: number, receives: number, now: number): void {
    const entry = { id, receives, hiddenUntil: 0 }
    const group = this.#groups.get(name) ?? { name }
    if (group.last) group.last.next = entry
    group.last = entry
    if (group.first) return
    group.first = entry
    this.#groups.set(name, group)
    this.#schedule(group, now)
  }

  /** When `take` will next have something, if nothing else happens. */
  nextAt(): number {
    return this.#nextTurn()?.at ?? Number.POSITIVE_INFINITY
  }

  /** Like SQS, fills the batch from one group before it turns to the next. */
  take(now: number, hiddenUntil: number): { taken: Taken[]; dead: number[] } {
    const taken: Taken[] = []
    const dead: number[] = []
    const visited: Group[] = []
    while (taken.length < MAX_BATCH_MESSAGES) {
      const turn = this.#nextTurn()
      if (!turn || turn.at > now) break
      const { group } = turn
      group.turn = undefined
      visited.push(group)
      for (let entry = group.first; entry && taken.length < MAX_BATCH_MESSAGES; entry = entry.next) {
        if (entry.receives >= this.#maxReceives) {
          unlink(group, entry)
          dead.push(entry.id)
        } else {
          entry.hiddenUntil = hiddenUntil
          taken.push({ group: group.name, id: entry.id, attempt: ++entry.receives })
        }
      }
    }
    for (const group of visited) this.#schedule(group, now)
    return { taken, dead }
  }

  /** False, and no change, if the message is gone or was received again since. */
  remove(taken: Taken, now: number): boolean {
    return this.#change(taken, now, unlink)
  }

  hide(taken: Taken, until: number, now: number): void {
    this.#change(taken, now, (_, entry) => {
      entry.hiddenUntil = until
    })
  }

  #change(taken: Taken, now: number, change: (group: Group, entry: Entry) => void): boolean {
    const group = this.#groups.get(taken.group)
    const entry = group && front(group).find(({ id, receives }) => id === taken.id && receives === taken.attempt)
    if (!entry) return false
    change(group, entry)
    this.#schedule(group, now)
    return true
  }

  #schedule(group: Group, now: number): void {
    if (group.first) {
      const at = Math.max(now, ...front(group).map(({ hiddenUntil }) => hiddenUntil))
      if (group.turn?.at === at) return
      group.turn = { at, order: this.#order++, group }
      this.#turns.push(group.turn)
    } else {
      group.turn = undefined
      this.#groups.delete(group.name)
    }
  }

  #nextTurn(): Turn | undefined {
    for (let turn = this.#turns.peek(); turn; turn = this.#turns.peek()) {
      if (turn.group.turn === turn) return turn
      this.#turns.pop()
    }
    return undefined
  }
}

function front({ first }: Group): Entry[] {
  const entries: Entry[] = []
  for (let entry = first; entry && entries.length < MAX_BATCH_MESSAGES; entry = entry.next) entries.push(entry)
  return entries
}

function unlink(group: Group, entry: Entry): void {
  const previous = front(group).find(({ next }) => next === entry)
  if (previous) previous.next = entry.next
  else group.first = entry.next
  if (group.last === entry) group.last = previous
}
