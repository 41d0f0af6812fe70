// The members run compiled as the shipped agent is. tsx would rename each closure that they make, at a cost.
import { join } from 'node:path'
import { ROOT } from '../support/hub-process.ts'

const PROGRAMS = ['run-part', 'member-thread'] as const
const OUT = join(ROOT, 'node_modules/.cache/bench')

export const bundleOf = (program: (typeof PROGRAMS)[number]): string => join(OUT, `${program}.mjs`)

export async function makeBundles(): Promise<void> {
  const { build } = await import('esbuild')
  await build({
    entryPoints: PROGRAMS.map((program) => join(ROOT, `test/bench/${program}.ts`)),
    outdir: OUT,
    outExtension: { '.js': '.mjs' },
    bundle: true,
    platform: 'node',
    format: 'esm',
    packages: 'external',
    define: { 'import.meta.url': JSON.stringify(import.meta.url) },
  })
}
