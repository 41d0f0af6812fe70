import { mkdirSync, readFileSync } from 'node:fs'
import { globalAgent } from 'node:https'
import { dirname, resolve } from 'node:path'
import { Command } from 'commander'
import * as z from 'zod'
import { writePrivateFile } from '../../infra/local/data-dir.ts'
import { adminKubeconfig } from '../../shared/kube/admin-kubeconfig.ts'
import { refusalOf, sendJson } from '../../shared/kube/json-request.ts'
import { messageOf } from '../../shared/runtime/logger.ts'
import { type HubOptions, outputOption, print } from './hub-client.ts'

type Flags = Pick<HubOptions, 'output'> & { url?: string; outputs: string; file: string }

/** Not a flag, which other users of the machine could read. */
const TOKEN_VARIABLE = 'HUBLESS_ADMIN_TOKEN'

function deployedUrl(path: string): string {
  try {
    return z.object({ url: z.string() }).parse(JSON.parse(readFileSync(path, 'utf8'))).url
  } catch (error) {
    const why = error instanceof z.ZodError ? 'it has no url' : messageOf(error)
    throw new Error(`cannot read the hub's address from ${path} (${why}): run \`sst deploy\` first, or pass --url`)
  }
}

async function run(flags: Flags): Promise<void> {
  const token = process.env[TOKEN_VARIABLE]?.trim()
  if (!token) throw new Error(`set ${TOKEN_VARIABLE} to the secret AdminToken; \`sst secret list\` shows it`)
  const given = flags.url ?? deployedUrl(flags.outputs)
  const url = URL.parse(given)
  if (url?.protocol !== 'https:') throw new Error(`the hub's address must be an https URL, not ${given}`)

  const server = url.origin
  const peer = { server, agent: globalAgent, headers: { authorization: `Bearer ${token}` } }
  const reply = await sendJson(peer, { method: 'GET', path: '/v1/notices' })
  if (reply.status !== 200) throw new Error(`${server} refused, so nothing was written: ${refusalOf(reply)}`)

  const kubeconfig = resolve(flags.file)
  mkdirSync(dirname(kubeconfig), { recursive: true, mode: 0o700 })
  writePrivateFile(kubeconfig, adminKubeconfig({ server, token }))
  print(flags, { url: server, kubeconfig }, `hubless is serving on ${server}\n\n  export KUBECONFIG=${kubeconfig}\n`)
}

export const kubeconfigCommand = (): Command =>
  new Command('kubeconfig')
    .description(
      `write the admin's kubeconfig for the hub that SST last deployed, with the token in $${TOKEN_VARIABLE}`,
    )
    .option('--file <path>', 'where to write it; a file that is there is replaced', '.hubless/aws.kubeconfig')
    .option('--outputs <path>', "SST's outputs, which hold the hub's address", '.sst/outputs.json')
    .option('--url <url>', "the hub's address, in place of --outputs")
    .addOption(outputOption())
    .action(run)
