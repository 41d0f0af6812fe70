// JSON.parse alone names no line, quotes the text, takes one document only, and lets a repeated key win silently.
import { sumOf } from '../../runtime/collections.ts'
import { MAX_NESTING } from '../json.ts'
import { type Document, DUPLICATE_KEY, TOO_DEEP, Unreadable } from './document.ts'

export class NotJson extends Unreadable {}

const LITERAL = /true|false|null|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/y
/** Anything but a quote, a backslash or a control character. */
const PLAIN_TEXT = /[ !#-[\]-\uffff]*/y
const ESCAPE = /\\(?:["\\/bfnrt]|u[0-9a-fA-F]{4})/y
/** An agent's routine requests fit in this, and scanning would be a twentieth of their cost. */
const SHORT_LENGTH = 2048

class Scanner {
  at = 0
  line = 1
  constructor(private readonly text: string) {}

  /** The next character that is not white space. */
  peek(): string | undefined {
    for (; ; this.at++) {
      const next = this.text[this.at]
      if (next === '\n') this.line++
      else if (next !== ' ' && next !== '\t' && next !== '\r') return next
    }
  }

  skipValue(depth: number): void {
    const next = this.peek()
    if (next === '"') this.skipString()
    else if (next === '{' || next === '[') this.skipCollection(next === '{' ? '}' : ']', depth + 1)
    else if (Math.abs(Number(this.match(LITERAL, 'a value'))) === Infinity) {
      throw new Unreadable(this.line, 'a number is too large')
    }
  }

  private skipCollection(close: string, depth: number): void {
    if (depth > MAX_NESTING) throw new Unreadable(this.line, TOO_DEEP)
    this.at++
    if (this.takes(close)) return
    const keys = close === '}' ? new Set<string>() : undefined
    do {
      if (keys) this.skipKey(keys)
      this.skipValue(depth)
    } while (this.takes(','))
    if (!this.takes(close)) throw this.expected(`',' or '${close}'`)
  }

  private skipKey(keys: Set<string>): void {
    if (this.peek() !== '"') throw this.expected('a key in double quotes')
    const quoted = this.skipString()
    const key: string = quoted.includes('\\') ? JSON.parse(quoted) : quoted.slice(1, -1)
    if (keys.has(key)) throw new Unreadable(this.line, DUPLICATE_KEY)
    keys.add(key)
    if (!this.takes(':')) throw this.expected("':'")
  }

  private skipString(): string {
    const start = this.at++
    for (;;) {
      PLAIN_TEXT.lastIndex = this.at
      PLAIN_TEXT.test(this.text)
      this.at = PLAIN_TEXT.lastIndex
      const next = this.text[this.at]
      if (next === '"') return this.text.slice(start, ++this.at)
      if (next !== '\\') throw this.expected('a closing quote')
      this.match(ESCAPE, 'an escape such as \\n or \\\\')
    }
  }

  private takes(character: string): boolean {
    const found = this.peek() === character
    if (found) this.at++
    return found
  }

  private match(pattern: RegExp, what: string): string {
    pattern.lastIndex = this.at
    const found = pattern.exec(this.text)?.[0]
    if (found === undefined) throw this.expected(what)
    this.at += found.length
    return found
  }

  private expected(what: string): NotJson {
    return new NotJson(this.line, `malformed JSON: expected ${what}`)
  }
}

/** NaN if the value nests too deep, or holds a number that is too large. */
function keyCountOf(value: unknown, depth: number): number {
  if (typeof value !== 'object' || value === null) return value === Infinity || value === -Infinity ? Number.NaN : 0
  if (depth >= MAX_NESTING) return Number.NaN
  if (Array.isArray(value)) return sumOf(value, (item) => keyCountOf(item, depth + 1))
  let count = 0
  for (const key in value) count += 1 + keyCountOf(value[key as keyof typeof value], depth + 1)
  return count
}

/** Each key has a colon, so a value with as many keys as its text has colons has lost none to a repeat. */
function plainlySound(text: string): unknown {
  try {
    const value: unknown = JSON.parse(text)
    let colons = 0
    for (let at = text.indexOf(':'); at >= 0; at = text.indexOf(':', at + 1)) colons++
    return keyCountOf(value, 0) === colons ? value : undefined
  } catch {
    return undefined
  }
}

export function jsonDocuments(text: string): Document[] {
  const value = text.length <= SHORT_LENGTH && text.startsWith('{') && plainlySound(text)
  if (value) return [{ value, line: 1 }]

  const scanner = new Scanner(text)
  const documents: Document[] = []
  while (scanner.peek() !== undefined) {
    const { at, line } = scanner
    scanner.skipValue(0)
    documents.push({ value: JSON.parse(text.slice(at, scanner.at)), line })
  }
  return documents
}
