// Plain scalars as kubectl reads them: YAML 1.1's booleans and octals, but no times and no base 60.
import { FAILSAFE_SCHEMA, Type } from 'js-yaml'

export const MERGE_TAG = 'tag:yaml.org,2002:merge'

const NULL = /^(~|null|Null|NULL|)$/
const TRUE = /^(y|Y|yes|Yes|YES|on|On|ON|true|True|TRUE)$/
const FALSE = /^(n|N|no|No|NO|off|Off|OFF|false|False|FALSE)$/
const NOT_FINITE = /^([-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$/
const NOT_DECIMAL = /^([-+]?)0(x[\da-f]+|o?[0-7]+|b[01]+)$/i
const DECIMAL = /^[-+]?(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?$/i

function numberOf(text: string | null): number | undefined {
  if (!text || !/^[-+.\d]/.test(text) || text.startsWith('._')) return undefined
  if (NOT_FINITE.test(text)) return Number.NaN
  const digits = text.replaceAll('_', '')
  const [, sign, rest] = NOT_DECIMAL.exec(digits) ?? []
  const magnitude = rest ? Number(/^\d/.test(rest) ? `0o${rest}` : `0${rest}`) : Infinity
  // Adding zero turns -0 into 0.
  if (magnitude < 2 ** 64) return (sign === '-' ? -magnitude : magnitude) + 0
  return DECIMAL.test(digits) && Number.isFinite(Number(digits)) ? Number(digits) + 0 : undefined
}

const scalar = (name: string, resolve: (text: string) => boolean, construct: (text: string) => unknown): Type =>
  new Type(`tag:yaml.org,2002:${name}`, { kind: 'scalar', resolve, construct })

const isNumber = (text: string): boolean => numberOf(text) !== undefined
const isBoolean = (text: string): boolean => TRUE.test(text) || FALSE.test(text)
const isNull = (text: string | null): boolean => NULL.test(text ?? '')
const isMergeKey = (text: string): boolean => text === '<<'
const isText = (text: string | null): boolean => text !== null

export const KUBECTL_SCHEMA = FAILSAFE_SCHEMA.extend({
  implicit: [
    scalar('null', isNull, () => null),
    scalar('bool', isBoolean, (text) => TRUE.test(text)),
    scalar('float', isNumber, numberOf),
    scalar('merge', isMergeKey, String),
  ],
  explicit: [
    scalar('int', isNumber, numberOf),
    scalar('timestamp', isText, String),
    scalar('binary', isText, (text) => Buffer.from(text, 'base64').toString()),
  ],
})
