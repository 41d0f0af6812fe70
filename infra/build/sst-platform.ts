// Prepares what `sst install` would, from the npm registry alone and without running SST, so that sst.config.ts can
// be checked with no AWS account. `npx tsx infra/build/sst-platform.ts` does it up front.
import { execFileSync } from 'node:child_process'
import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { SST_VERSION } from '../aws/stack/version.ts'

const KNOWN_FILE = 'src/components/aws/queue.ts'
/** Go's embedded file: the address and length of its name, the same of its data, and a hash. */
const RECORD_BYTES = 48
const SLICE_HEADER_BYTES = 24
const ELF_LOAD = 1

const GLOBALS = `import './src/global.d.ts'
import type { $config as config } from './src/config'
import * as _aws from '@pulumi/aws'
declare global {
  // @ts-expect-error
  export import aws = _aws
  export const $config: typeof config
}
`

/** The files that a 64-bit ELF program written in Go embeds beside `KNOWN_FILE`. */
function embeddedFiles(program: Buffer): [name: string, data: Buffer][] {
  const word = (offset: number): number => Number(program.readBigUInt64LE(offset))
  const segments = Array.from({ length: program.readUInt16LE(56) }, (_, at) => word(32) + at * program.readUInt16LE(54))
    .filter((header) => program.readUInt32LE(header) === ELF_LOAD)
    .map((header) => ({ offset: word(header + 8), address: word(header + 16), size: word(header + 32) }))

  function translate(value: number, from: 'offset' | 'address', to: 'offset' | 'address'): number {
    const segment = segments.find((each) => value >= each[from] && value < each[from] + each.size)
    if (!segment) throw new Error(`the ${from} ${value} is outside the SST program`)
    return value - segment[from] + segment[to]
  }
  function bytesAt(pointer: number): Buffer {
    const length = word(pointer + 8)
    const start = length && translate(word(pointer), 'address', 'offset')
    return program.subarray(start, start + length)
  }
  function knownRecord(): number {
    for (let name = program.indexOf(KNOWN_FILE); name >= 0; name = program.indexOf(KNOWN_FILE, name + 1)) {
      const pointer = BigUint64Array.of(BigInt(translate(name, 'offset', 'address')), BigInt(KNOWN_FILE.length))
      const record = program.indexOf(Buffer.from(pointer.buffer))
      if (record >= 0) return record
    }
    throw new Error(`the SST program does not embed ${KNOWN_FILE}`)
  }

  let first = knownRecord()
  while (word(first - SLICE_HEADER_BYTES) !== translate(first, 'offset', 'address')) first -= RECORD_BYTES
  return Array.from({ length: word(first - SLICE_HEADER_BYTES + 8) }, (_, at) => first + at * RECORD_BYTES)
    .map((record): [string, Buffer] => [bytesAt(record).toString(), bytesAt(record + 16)])
    .filter(([name]) => !name.endsWith('/'))
}

function prepare(dir: string): void {
  const run = (command: string, ...args: string[]): string =>
    execFileSync(command, args, { cwd: dir, encoding: 'utf8', stdio: 'pipe' }).trim()
  // The Linux program is only read, so it serves on any system.
  const archive = run('npm', 'pack', '--silent', `sst-linux-x64@${SST_VERSION}`)
  run('tar', '-xzf', archive, 'package/bin/sst')
  const program = readFileSync(join(dir, 'package/bin/sst'))
  for (const name of [archive, 'package']) rmSync(join(dir, name), { recursive: true })

  for (const [name, data] of embeddedFiles(program)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true })
    writeFileSync(join(dir, name), data)
  }
  writeFileSync(join(dir, 'config.d.ts'), GLOBALS)

  const { devDependencies, ...manifest } = JSON.parse(readFileSync(join(dir, 'package.json'), 'utf8'))
  for (const name of ['@types/archiver', '@types/bun']) manifest.dependencies[name] ??= devDependencies[name]
  writeFileSync(join(dir, 'package.json'), JSON.stringify(manifest))
  run('npm', 'install', '--ignore-scripts', '--no-audit', '--no-fund')
}

/** What SST keeps in `.sst/platform`. It is made on first use, under `HUBLESS_PROGRAMS` or else the temp directory. */
export function sstPlatform(): string {
  const dir = join(process.env.HUBLESS_PROGRAMS || tmpdir(), `sst-platform-${SST_VERSION}`)
  if (existsSync(dir)) return dir
  mkdirSync(dirname(dir), { recursive: true })
  const draft = mkdtempSync(`${dir}.`)
  try {
    prepare(draft)
    // Another run may have been quicker.
    if (!existsSync(dir)) renameSync(draft, dir)
  } finally {
    rmSync(draft, { recursive: true, force: true })
  }
  return dir
}

if (process.argv[1] === fileURLToPath(import.meta.url)) console.log(sstPlatform())
