/** What the stack tells the functions. Each gets only those that it needs. */
export type Variable =
  | 'HUBLESS_TABLE'
  | 'HUBLESS_RECONCILE_QUEUE'
  | 'HUBLESS_APPLY_QUEUE'
  | 'HUBLESS_RECONCILE_DEAD_LETTERS'
  | 'HUBLESS_APPLY_DEAD_LETTERS'
  /** The URL of a member's doorbell queue, less the member's UID. Absent while the doorbell is off. */
  | 'HUBLESS_DOORBELLS'
  | 'HUBLESS_ENCRYPTION_KEY'
  | 'HUBLESS_ADMIN_TOKEN_HASH'
  | 'HUBLESS_AGENT_URL'
  | 'HUBLESS_JOIN_URL'

type LambdaVariable = 'AWS_REGION' | 'AWS_ACCESS_KEY_ID' | 'AWS_SECRET_ACCESS_KEY'

export function required(name: Variable | LambdaVariable): string {
  const value = process.env[name]
  if (!value) throw new Error(`this function's environment has no ${name}`)
  return value
}

export const encryptionKey = (): Buffer => Buffer.from(required('HUBLESS_ENCRYPTION_KEY'), 'base64')
