type LogLine = (fields: Record<string, unknown>, message: string) => void

/** The part of pino that the product uses. Users' text goes in `fields`, never in `message`. */
export type Logger = { debug: LogLine; info: LogLine; warn: LogLine; error: LogLine }

const ignore = (): void => undefined

export const silentLogger: Logger = { debug: ignore, info: ignore, warn: ignore, error: ignore }

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error))
