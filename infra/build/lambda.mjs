// `node infra/build/lambda.mjs DIR` bundles each function alone, as DIR/NAME/index.mjs. SST deploys these as they are.
import { readdir, rm } from 'node:fs/promises'
import { basename, resolve } from 'node:path'
import { build } from 'esbuild'
import { common } from './options.mjs'

const HANDLERS = resolve(common.absWorkingDir, 'infra/aws/handlers')

async function bundle(file) {
  const outdir = resolve(process.argv[2] ?? '.sst/lambda', basename(file, '.ts'))
  await rm(outdir, { recursive: true, force: true })
  await build({
    ...common,
    entryPoints: { index: resolve(HANDLERS, file) },
    outdir,
    outExtension: { '.js': '.mjs' },
    // What is imported on demand, such as the SQS client, stays out of a cold start.
    splitting: true,
  })
}

await Promise.all((await readdir(HANDLERS)).map(bundle))
