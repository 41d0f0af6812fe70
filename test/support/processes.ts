import { type ChildProcessWithoutNullStreams, type SpawnOptionsWithoutStdio, spawn } from 'node:child_process'
import { once } from 'node:events'
import { type AddressInfo, createServer } from 'node:net'
import { setTimeout as delay } from 'node:timers/promises'

// Descriptor 3 reaches its end when this process dies, however it dies. The watcher then ends the child's own group.
const TETHER = '(read -r _ <&3; kill -KILL 0) >/dev/null 2>&1 & exec "$@" 3<&-'

/** Like `spawn`, but the child cannot outlive this process, even if that is killed with SIGKILL. */
export function spawnTethered(command: string, args: readonly string[], options: SpawnOptionsWithoutStdio = {}) {
  const child = spawn('sh', ['-c', TETHER, 'sh', command, ...args], {
    ...options,
    detached: true,
    stdio: ['pipe', 'pipe', 'pipe', 'pipe'],
  })
  child.once('exit', () => child.stdio[3]?.destroy())
  return child as ChildProcessWithoutNullStreams
}

export type Daemon = {
  /** Polls `probe` until it is true. Throws, with the program's last output, if that exits or takes two minutes. */
  until(probe: () => Promise<boolean>): Promise<void>
  kill(): Promise<void>
}

export function startDaemon(command: string, args: readonly string[], options?: SpawnOptionsWithoutStdio): Daemon {
  const child = spawnTethered(command, args, options)
  let output = ''
  let running = true
  for (const stream of [child.stdout, child.stderr]) {
    stream.on('data', (chunk) => {
      output = (output + chunk).slice(-4000)
    })
  }
  const closed = once(child, 'close').then(() => {
    running = false
  })
  return {
    async until(probe) {
      const deadline = Date.now() + 120_000
      while (!(await probe().catch(() => false))) {
        if (!running || Date.now() > deadline) throw new Error(`${command} did not become ready:\n${output}`)
        await delay(100)
      }
    },
    async kill() {
      child.kill('SIGKILL')
      await closed
    },
  }
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1')
  await once(server, 'listening')
  const { port } = server.address() as AddressInfo
  await once(server.close(), 'close')
  return port
}
