import { matchesLabels } from '../kube/label-selector.ts'
import type { Cluster, Preference } from './inputs.ts'

export type Scorer = (cluster: Cluster) => number

function rangeOf(clusters: readonly Cluster[], property: string): { min: bigint; max: bigint } {
  let min: bigint | undefined
  let max: bigint | undefined
  for (const { properties } of clusters) {
    const value = properties?.get(property)
    if (value === undefined) continue
    if (min === undefined || value < min) min = value
    if (max === undefined || value > max) max = value
  }
  return { min: min ?? 0n, max: max ?? 0n }
}

function sorterScorer({ weight, sorter }: Preference, clusters: readonly Cluster[]): Scorer {
  if (!sorter) return () => weight
  const { min, max } = rangeOf(clusters, sorter.name)
  const span = max - min
  const twiceSpan = 2n * span
  const twiceWeight = 2n * BigInt(Math.abs(weight))
  return ({ properties }) => {
    const value = properties?.get(sorter.name)
    if (value === undefined || span === 0n) return 0
    const distance = sorter.order === 'Descending' ? value - min : max - value
    // Rounding the size and then signing it sends halves away from zero.
    const size = Number((twiceWeight * distance + span) / twiceSpan)
    return weight < 0 ? 0 - size : size
  }
}

/** One scorer per preference. A sorter's range spans all of `clusters`, whether they fit or not. */
export const affinityScorers = (preferences: readonly Preference[] = [], clusters: readonly Cluster[]): Scorer[] =>
  preferences.map((preference) => {
    const { labelSelector } = preference
    const score = sorterScorer(preference, clusters)
    return labelSelector ? (cluster) => (matchesLabels(labelSelector, cluster.labels) ? score(cluster) : 0) : score
  })
