import { isRecord, type KubeObject } from './object.ts'

/**
 * Moves a Secret's `stringData` into `data`. Applied as it is, a key would have no owner in `data`, and so would stay
 * after its removal. One of the wrong shape is left for the schema to refuse.
 */
export function foldStringData(secret: KubeObject): KubeObject {
  const { stringData, ...rest } = secret
  const data = secret.data ?? {}
  if (!isRecord(stringData) || !isRecord(data)) return secret
  const texts = Object.entries(stringData)
  if (!texts.every((entry): entry is [string, string] => typeof entry[1] === 'string')) return secret
  const encoded = texts.map(([key, value]) => [key, Buffer.from(value).toString('base64')])
  return { ...rest, data: { ...data, ...Object.fromEntries(encoded) } }
}
