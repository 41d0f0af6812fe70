// What reading a whole file or body takes in either syntax. It loads no parser, so the JSON-only routes load no YAML.
import { badRequest } from '../errors.ts'
import { type Document, Unreadable } from './document.ts'

export const withoutBom = (text: string): string => text.replace(/^\uFEFF/, '')

export function naming<T>(sourceName: string, read: () => T): T {
  try {
    return read()
  } catch (error) {
    throw error instanceof Unreadable ? badRequest(`${sourceName}, line ${error.line}: ${error.message}`) : error
  }
}

export function onlyDocument(body: string, documentsIn: (text: string) => Document[]): unknown {
  return naming('request body', () => {
    const [first, second] = documentsIn(withoutBom(body))
    if (!first) throw badRequest('the request body is empty')
    if (second) throw new Unreadable(second.line, 'a second document starts here, but a request takes one')
    return first.value
  })
}
