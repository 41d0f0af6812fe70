import { InvalidArgumentError } from 'commander'
import type * as z from 'zod'
import { labelValue, qualifiedName } from '../../shared/kube/names.ts'
import type { Labels } from '../../shared/kube/object.ts'
import { secondsIn } from '../../shared/runtime/duration.ts'
import { joinRequest, MAX_HEARTBEAT_SECONDS } from '../../shared/wire/join.ts'

export const JOIN_TOKEN_VARIABLE = 'HUBLESS_JOIN_TOKEN'

function checked(schema: z.ZodType<string>, what: string, text: string): string {
  const { error } = schema.safeParse(text)
  if (error) throw new InvalidArgumentError(`${what} ${error.issues[0]?.message}.`)
  return text
}

/** For a repeated `--label k=v`. */
export function collectLabel(text: string, earlier: Labels = {}): Labels {
  const equals = text.indexOf('=')
  if (equals < 0) throw new InvalidArgumentError('Write it as key=value.')
  const key = checked(qualifiedName, 'The key', text.slice(0, equals))
  return { ...earlier, [key]: checked(labelValue, 'The value', text.slice(equals + 1)) }
}

/** `90s`, `1h30m` or `7d`, as a positive whole number of seconds. */
export function parseSeconds(text: string): number {
  const seconds = secondsIn(text)
  if (seconds) return seconds
  throw new InvalidArgumentError('Write one or more whole seconds with a unit, as in 30s, 5m, 1h30m or 7d.')
}

export function parseHeartbeat(text: string): number {
  const seconds = parseSeconds(text)
  if (seconds > MAX_HEARTBEAT_SECONDS) throw new InvalidArgumentError(`It must be at most ${MAX_HEARTBEAT_SECONDS}s.`)
  return seconds
}

export const parseMemberName = (text: string): string => checked(joinRequest.shape.name, 'The name is not valid:', text)
