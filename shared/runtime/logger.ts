type LogLine = (fields: Record<string, unknown>, message: string) => void

/** The part of pino that the product uses. Users' text goes in `fields`, never in `message`. */
export type Logger = { debug: LogLine; info: LogLine; warn: LogLine; error: LogLine }

const ignore = (): void => undefined

export const silentLogger: Logger = { debug: ignore, info: ignore, warn: ignore, error: ignore }

/** Adds `common`, as it is at the time, to each line. Unlike a pino child it costs nothing until one is written. */
export function withFields(logger: Logger, common: Record<string, unknown>): Logger {
  return {
    debug: (fields, message) => logger.debug({ ...common, ...fields }, message),
    info: (fields, message) => logger.info({ ...common, ...fields }, message),
    warn: (fields, message) => logger.warn({ ...common, ...fields }, message),
    error: (fields, message) => logger.error({ ...common, ...fields }, message),
  }
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error))
