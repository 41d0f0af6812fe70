import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { parseAllDocuments } from 'yaml'
import type { Json } from './api-client.ts'

export function corpusPath(path: string): string {
  if (!process.env.HUBLESS_CORPUS) throw new Error('set HUBLESS_CORPUS to the folder that holds workloads/ and fleet/')
  return join(process.env.HUBLESS_CORPUS, path)
}

/** The manifests in one file, read with none of the product's code. */
export const readCorpus = (path: string): Json[] =>
  parseAllDocuments(readFileSync(corpusPath(path), 'utf8'), { version: '1.1' }).flatMap((each) => each.toJS() ?? [])
