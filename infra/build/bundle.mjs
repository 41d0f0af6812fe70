// Builds dist/: the CLI (with the hub in it), and the agent as one file that needs only Node.
import { mkdir, readFile, rename, writeFile } from 'node:fs/promises'
import { dirname } from 'node:path'
import { fileURLToPath } from 'node:url'
import { build } from 'esbuild'

const root = fileURLToPath(new URL('../..', import.meta.url))

const common = {
  absWorkingDir: root,
  outdir: 'dist',
  bundle: true,
  write: false,
  platform: 'node',
  format: 'esm',
  target: 'node20',
  mainFields: ['module', 'main'],
  minify: true,
  // CommonJS dependencies call require() for Node's own modules.
  banner: {
    js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
  },
}

const builds = await Promise.all([
  // Chunks keep the hub and the AWS SDK out of the commands that do not need them.
  build({
    ...common,
    entryPoints: { hubless: 'clients/cli/main.ts' },
    splitting: true,
    chunkNames: '[name]-[hash]',
    external: ['libsql'],
  }),
  build({ ...common, entryPoints: { agent: 'clients/agent/main.ts' }, outExtension: { '.js': '.mjs' } }),
])

// A hub may be running from dist/, so no file is ever seen half written.
for (const { path, contents } of builds.flatMap((each) => each.outputFiles)) {
  const present = await readFile(path).catch(() => undefined)
  if (present?.equals(contents)) continue
  await mkdir(dirname(path), { recursive: true })
  await writeFile(`${path}.${process.pid}`, contents, { mode: 0o755 })
  await rename(`${path}.${process.pid}`, path)
}
