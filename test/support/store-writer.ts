// A process that writes to the SQLite store at argv[2], for tests that kill it or limit its disk. It prints JSON lines.
import { openSqliteStore } from '../../infra/local/sqlite-store.ts'

const [path = '', task] = process.argv.slice(2)
const store = openSqliteStore(path)

if (task === 'forever') {
  for (let n = 1; ; n++) {
    await Promise.all([
      store.put({ pk: 'log', sk: String(n) }),
      store.update({ pk: 'head', sk: 'head' }, { set: { n } }),
    ])
    console.log(JSON.stringify(n))
  }
} else {
  const large = Array.from({ length: 20 }, (_, n) =>
    store.put({ pk: 'p', sk: `large ${n}`, text: 'x'.repeat(300_000) }),
  )
  const outcomes = await Promise.allSettled([store.put({ pk: 'p', sk: 'beside' }), ...large])
  await store.put({ pk: 'p', sk: 'after' })
  await store.synced()
  console.log(
    JSON.stringify(outcomes.map((outcome) => (outcome.status === 'rejected' ? outcome.reason.message : 'stored'))),
  )
}
