import { hash } from 'node:crypto'

/** 128 bits of SHA-256 in 22 characters. Not keyed: never use it on a secret that could be guessed. */
export const digest = (text: string): string => hash('sha256', text, 'base64url').slice(0, 22)

/** Spreads texts evenly over `0 … count - 1`. */
export const bucketOf = (text: string, count: number): number => hash('sha256', text, 'buffer').readUInt32BE() % count
