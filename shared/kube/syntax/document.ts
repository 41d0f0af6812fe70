import { MAX_NESTING } from '../json.ts'

export type Document = { value: unknown; line: number }

export const TOO_DEEP = `maps and lists nest deeper than ${MAX_NESTING} levels`
export const DUPLICATE_KEY = 'duplicate key in a map'

/** Never quotes the text, which may hold a Secret. */
export class Unreadable extends Error {
  constructor(
    readonly line: number,
    problem: string,
  ) {
    super(problem)
  }
}
