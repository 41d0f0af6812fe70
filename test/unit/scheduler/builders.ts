import { schedule } from '../../../shared/scheduler/schedule.ts'

export const SECOND = 1000
export const MINUTE = 60 * SECOND

export const aCluster = (name, fields = {}) => ({
  name,
  uid: `uid-${name}`,
  labels: {},
  health: { healthy: true, since: 0 },
  ...fields,
})

export const divided = (total, rule, requests?) => ({
  rule,
  key: 'shop/web',
  workloads: [{ name: 'web', total, requests }],
})

export const namesOf = ({ assignments }) => assignments.map(({ name }) => name).join(' ')

export const stored = (state) => JSON.parse(JSON.stringify(state))

/** One placement over time. Each change is followed by a pass, whose state goes through JSON as the engine's does. */
export class Timeline {
  now = 0
  observed = new Map()
  fleet
  result

  constructor(
    public policy,
    public clusters,
  ) {
    this.clusters = clusters.map((each) => (typeof each === 'string' ? aCluster(each) : each))
    this.pass()
  }

  get input() {
    const { policy, clusters, observed, now, fleet } = this
    return { policy, clusters, observed, now, fleet, previous: this.result && stored(this.result.state) }
  }

  get names() {
    return namesOf(this.result)
  }

  get replicas() {
    return Object.fromEntries(this.result.assignments.map(({ name, replicas }) => [name, replicas.web]))
  }

  pass() {
    this.result = schedule(this.input)
    for (const { uid } of this.result.drops) this.observed.delete(uid)
    return this
  }

  /** Runs a pass only where the scheduler asked for one. */
  wait(ms) {
    const end = this.now + ms
    while (this.result.nextCheckAt <= end) {
      this.now = this.result.nextCheckAt
      this.pass()
    }
    this.now = end
    return this
  }

  edit(fields) {
    this.policy = { ...this.policy, ...fields }
    return this.pass()
  }

  scale(total) {
    const { division } = this.policy
    return this.edit({ division: { ...division, workloads: division.workloads.map((each) => ({ ...each, total })) } })
  }

  change(names, fields) {
    this.clusters = this.clusters.map((each) => (names.split(' ').includes(each.name) ? { ...each, ...fields } : each))
    return this.pass()
  }

  join(cluster) {
    this.clusters = [...this.clusters, cluster]
    return this.pass()
  }

  silence(names) {
    return this.change(names, { health: { healthy: false, since: this.now } })
  }

  revive(names) {
    return this.change(names, { health: { healthy: true, since: this.now } })
  }

  /** The member reports on what it holds: all of it ready, unless `counts` says otherwise. */
  report(names, counts = {}) {
    for (const { name, uid, replicas = {} } of this.result.assignments) {
      if (!names.split(' ').includes(name)) continue
      const workloads = Object.entries(replicas).map(([key, count]) => [
        key,
        { replicas: count, ready: count, ...counts },
      ])
      this.observed.set(uid, { ready: counts.ready === undefined, workloads: Object.fromEntries(workloads) })
    }
    return this.pass()
  }

  settle() {
    return this.report(this.names)
  }
}
