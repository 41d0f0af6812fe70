// What the stack and the handlers must agree on.

/** The values of the query parameter `watch` that the API reads as true. */
export const WATCHING = /^(true|1|yes|on|y|enabled)$/i

/** The input of a schedule that calls `sweep`. */
export type SweepEvent = { only?: 'doorbells' }
