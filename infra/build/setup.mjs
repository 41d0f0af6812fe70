// Makes a clone ready to run: installs if the lockfile is newer than what is installed, and builds.
import { execSync } from 'node:child_process'
import { statSync } from 'node:fs'

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0

// npm writes its own record a moment before the lockfile.
const SLACK_MS = 5000

if (changedAt('package-lock.json') > changedAt('node_modules/.package-lock.json') + SLACK_MS) {
  execSync('npm ci --include=dev --no-audit --no-fund', { stdio: 'inherit' })
} else {
  await import('./bundle.mjs')
}
