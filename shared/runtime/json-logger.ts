import { pino } from 'pino'
import type { Logger } from './logger.ts'

/** One JSON line per event, on stderr. `HUBLESS_LOG_LEVEL` sets the level. */
export const jsonLogger = (base: Record<string, unknown> = {}, usualLevel = 'info'): Logger =>
  pino(
    {
      base,
      level: process.env.HUBLESS_LOG_LEVEL || usualLevel,
      formatters: { level: (level) => ({ level }) },
      timestamp: pino.stdTimeFunctions.isoTime,
    },
    process.stderr,
  )
