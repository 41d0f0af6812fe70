import { once } from 'node:events'
import { text } from 'node:stream/consumers'
import { spawnTethered } from './processes.ts'
import { programPath } from './programs.ts'

type Options = { input?: string; env?: NodeJS.ProcessEnv }

/** Real kubectl. Calling it gives stdout or throws with stderr; `try` never throws; `spawn` is for watches. */
export function kubectl(kubeconfig: string) {
  const spawn = (args: string[], { env }: Pick<Options, 'env'> = {}) =>
    spawnTethered(programPath('kubectl'), args, {
      // The user's own cache and preferences must not reach a test.
      env: { ...process.env, KUBECONFIG: kubeconfig, KUBECACHEDIR: `${kubeconfig}.cache`, KUBERC: 'off', ...env },
    })

  async function attempt(args: string[], options: Options = {}) {
    const child = spawn(args, options)
    // kubectl may exit without reading its input; its exit code tells the story.
    child.stdin.on('error', () => undefined).end(options.input)
    const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'exit')])
    return { code: child.exitCode ?? -1, stdout, stderr }
  }

  async function run(args: string[], options?: Options): Promise<string> {
    const { code, stdout, stderr } = await attempt(args, options)
    if (code !== 0) throw new Error(`kubectl ${args.join(' ')} exited with ${code}:\n${stderr || stdout}`)
    return stdout
  }

  return Object.assign(run, { try: attempt, spawn })
}

export type Kubectl = ReturnType<typeof kubectl>
