// sst.config.ts, checked and run with no AWS account and without the SST program.
import { execFile } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { build } from 'esbuild'
import { sstPlatform } from '../../infra/build/sst-platform.ts'
import type { Json } from './api-client.ts'
import { ROOT } from './hub-process.ts'

export type Recorded = { type: string; name: string; inputs: Json; outputs: Json; secretInputs: string[] }
export type Grant = { action: string; resource: string }

type StackOptions = {
  stage?: string
  /** Settings, and `SST_SECRET_…`. */
  env?: NodeJS.ProcessEnv
  /** What AWS would assign: by function name, and for `sqs` and `edge`. Otherwise a name under `.invalid`. */
  origins?: Record<string, string>
}

const run = promisify(execFile)

/** The project as SST would find it after `sst install`, in a directory of its own. */
function installedProject() {
  const dir = mkdtempSync(join(tmpdir(), 'hubless-sst-'))
  const platform = sstPlatform()
  mkdirSync(join(dir, '.sst'))
  symlinkSync(platform, join(dir, '.sst/platform'))
  symlinkSync(join(platform, 'node_modules'), join(dir, '.sst/node_modules'))
  for (const name of ['infra', 'shared', 'node_modules']) symlinkSync(join(ROOT, name), join(dir, name))
  cpSync(join(ROOT, 'sst.config.ts'), join(dir, 'sst.config.ts'))
  return { dir, platform, remove: () => rmSync(dir, { recursive: true, force: true }) }
}

/** tsc's complaints, if any. `prepare` may change the project's copy of sst.config.ts first. */
export async function typeCheckStack(prepare?: (config: string) => void): Promise<string> {
  const { dir, remove } = installedProject()
  prepare?.(join(dir, 'sst.config.ts'))
  return run(join(ROOT, 'node_modules/.bin/tsc'), ['-p', 'infra/aws/stack'], { cwd: dir })
    .then(
      () => '',
      (error) => error.stdout || error.message,
    )
    .finally(remove)
}

/** Every resource that a deploy would ask for, and the bundles that it would upload, which last until `remove`. */
export async function mockStack({ stage = 'test', env = {}, origins = {} }: StackOptions = {}) {
  const { dir, platform, remove } = installedProject()
  const secrets = {
    SST_SECRET_EncryptionKey: randomBytes(32).toString('base64'),
    SST_SECRET_AdminToken: randomBytes(32).toString('hex'),
  }
  try {
    await build({
      entryPoints: [join(ROOT, 'test/support/sst-mocks.mjs')],
      outfile: join(dir, '.sst/run.mjs'),
      bundle: true,
      platform: 'node',
      format: 'esm',
      packages: 'external',
      alias: { 'sst-platform': join(platform, 'src') },
      logLevel: 'error',
    })
    await run(process.execPath, ['.sst/run.mjs', JSON.stringify({ stage, platform, origins })], {
      cwd: dir,
      env: { PATH: process.env.PATH, AWS_EC2_METADATA_DISABLED: 'true', ...secrets, ...env },
    })
  } catch (error) {
    remove()
    throw error
  }
  const stack = JSON.parse(readFileSync(join(dir, 'stack.json'), 'utf8'))

  /** By the last part of the type, as in `sqs/queue:Queue`. */
  const all = (type: string): Recorded[] => stack.resources.filter((each: Recorded) => each.type === `aws:${type}`)
  function one(type: string, name: string): Recorded {
    const found = all(type).find((each) => each.name === name)
    if (!found) throw new Error(`the stack has no ${type} ${name}, only: ${all(type).map((each) => each.name)}`)
    return found
  }

  const functions = all('lambda/function:Function').map(({ name, inputs, outputs }) => {
    const component = name.replace(/Function$/, '')
    const role = all('iam/role:Role').find((each) => each.outputs.arn === inputs.role) as Recorded
    const grants: Grant[] = role.inputs.inlinePolicies
      .flatMap(({ policy }: Json) => JSON.parse(policy).statements)
      .flatMap(({ actions, resources }: Json) =>
        actions.flatMap((action: string) => resources.map((resource: string) => ({ action, resource }))),
      )
    return {
      name: component.toLowerCase(),
      arn: outputs.arn as string,
      inputs,
      role,
      grants,
      bundle: stack.bundles[component] as string,
      url: all('lambda/functionUrl:FunctionUrl').find((each) => each.inputs.functionName === outputs.name),
    }
  })

  return {
    dir,
    app: stack.app as Json,
    outputs: stack.outputs as Json,
    resources: stack.resources as Recorded[],
    retained: stack.retained as string[],
    secrets: { encryptionKey: secrets.SST_SECRET_EncryptionKey, adminToken: secrets.SST_SECRET_AdminToken },
    functions,
    all,
    one,
    remove,
  }
}

export type Stack = Awaited<ReturnType<typeof mockStack>>
export type Deployed = Stack['functions'][number]
