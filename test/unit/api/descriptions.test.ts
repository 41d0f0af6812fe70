import { build } from 'esbuild'
import { expect, test } from 'vitest'
import { ROOT } from '../../support/hub-process.ts'

test.each([
  { name: 'api', hasThem: true },
  { name: 'heartbeat', hasThem: false },
])("the $name function's bundle has the text of kubectl explain: $hasThem", async ({ name, hasThem }) => {
  const { metafile } = await build({
    absWorkingDir: ROOT,
    entryPoints: [`infra/aws/handlers/${name}.ts`],
    ...{ bundle: true, platform: 'node', format: 'esm', packages: 'external', write: false, metafile: true },
  })
  expect(Object.keys(metafile.inputs).some((path) => path.includes('kubernetes/descriptions'))).toBe(hasThem)
})
