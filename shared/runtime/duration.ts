import parseDuration from 'parse-duration'

/** parse-duration skips what it does not understand, and reads a bare number as milliseconds. */
const DURATION = /^(\d+(\.\d+)?(ms|[smhdw]))+$/
const MAX_LENGTH = 40

/** `0s`, `90s`, `1h30m` or `7d` in seconds; nothing unless the text is such a duration, of whole seconds. */
export function secondsIn(text: string): number | undefined {
  const seconds = text.length <= MAX_LENGTH && DURATION.test(text) ? parseDuration(text, 's') : undefined
  return Number.isSafeInteger(seconds) ? (seconds as number) : undefined
}
