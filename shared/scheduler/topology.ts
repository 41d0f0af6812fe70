import { type Cluster, entryOf, type SpreadConstraint } from './inputs.ts'

const VIOLATION_SCORE = -1000

/** How many picks each domain of one constraint has. Every operation takes constant time. */
export class Topology {
  readonly constraint: SpreadConstraint
  private readonly counts = new Map<string, number>()
  private readonly domainsByCount: Set<string>[]
  private smallest = 0

  constructor(constraint: SpreadConstraint, clusters: readonly Cluster[], picked: readonly Cluster[]) {
    this.constraint = constraint
    for (const cluster of clusters) {
      const domain = this.domainOf(cluster)
      if (domain !== undefined) this.counts.set(domain, 0)
    }
    this.domainsByCount = [new Set(this.counts.keys())]
    for (const cluster of picked) this.add(cluster)
  }

  get domainCount(): number {
    return this.counts.size
  }

  get largest(): number {
    return this.domainsByCount.length - 1
  }

  /** The domain that alone has the fewest picks. */
  get emptiest(): string | undefined {
    const domains = this.domainsByCount[this.smallest]
    return domains?.size === 1 ? domains.values().next().value : undefined
  }

  domainOf({ labels }: Cluster): string | undefined {
    return entryOf(labels, this.constraint.topologyKey)
  }

  isFullest(cluster: Cluster): boolean {
    return this.countOf(cluster) === this.largest
  }

  add(cluster: Cluster): void {
    const domain = this.domainOf(cluster)
    if (domain === undefined) return
    const count = this.counts.get(domain) ?? 0
    this.counts.set(domain, count + 1)
    this.domainsByCount[count]?.delete(domain)
    this.domainsByCount[count + 1] ??= new Set()
    this.domainsByCount[count + 1]?.add(domain)
    if (this.domainsByCount[this.smallest]?.size === 0) this.smallest++
  }

  /** What picking the member next would score. Nothing if the constraint forbids it. */
  score(cluster: Cluster): number | undefined {
    const count = this.countOf(cluster)
    if (count === undefined) return 0
    const isAloneSmallest = count === this.smallest && this.domainsByCount[count]?.size === 1
    const change = count === this.largest ? 1 : isAloneSmallest ? -1 : 0
    if (this.largest - this.smallest + change <= this.constraint.maxSkew) return 0 - change
    return this.constraint.whenUnsatisfiable === 'ScheduleAnyway' ? VIOLATION_SCORE : undefined
  }

  private countOf(cluster: Cluster): number | undefined {
    const domain = this.domainOf(cluster)
    return domain === undefined ? undefined : this.counts.get(domain)
  }
}

export function spreadScore(topologies: readonly Topology[], cluster: Cluster): number | undefined {
  let sum = 0
  for (const topology of topologies) {
    const score = topology.score(cluster)
    if (score === undefined) return undefined
    sum += score
  }
  return sum
}
