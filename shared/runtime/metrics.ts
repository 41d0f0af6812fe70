export type MemberHealth = 'healthy' | 'unhealthy' | 'silent' | 'revoked' | 'inactive'

export type Census = Record<MemberHealth, number>

/** What the functions measure. Every text in it comes from a fixed set, never from a user or a member. */
export type Metrics = {
  /** `route` is the pattern that matched. `ms` ends with the headers, so a watch counts as short. */
  request(labels: { method: string; route: string; status: number }, ms: number): void
  pass(kind: string, outcome: 'ok' | 'failed', ms: number): void
  members(counts: Census): void
  /** Prometheus text, where one process sees everything. */
  scrape?(): Promise<string>
}
