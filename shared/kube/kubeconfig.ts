import { existsSync, readFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { delimiter, dirname, join, resolve } from 'node:path'
import * as z from 'zod'
import { messageOf } from '../runtime/logger.ts'
import { parseOrRefuse } from './errors.ts'
import { Unreadable } from './syntax/document.ts'
import { yamlDocuments } from './syntax/yaml-documents.ts'

export type KubeconfigOptions = { kubeconfig?: string; context?: string }

const text = z.string().optional()

/** Paths in a kubeconfig are relative to that file. */
function kubeconfigIn(folder: string) {
  const path = text.transform((file) => file && resolve(folder, file)).optional()
  const cluster = z.object({
    server: z.string(),
    'certificate-authority': path,
    'certificate-authority-data': text,
    'insecure-skip-tls-verify': z.boolean().optional(),
    'tls-server-name': text,
    'proxy-url': text,
  })
  const exec = z.object({
    apiVersion: text,
    command: z.string().transform((command) => (command.includes('/') ? resolve(folder, command) : command)),
    args: z.array(z.string()).nullish(),
    env: z.array(z.object({ name: z.string(), value: z.string() })).nullish(),
  })
  const user = z.object({
    token: text,
    tokenFile: path,
    'client-certificate': path,
    'client-certificate-data': text,
    'client-key': path,
    'client-key-data': text,
    as: text,
    'as-groups': z.array(z.string()).nullish(),
    exec: exec.nullish(),
    'auth-provider': z.object({ name: z.string() }).nullish(),
  })
  const context = z.object({ cluster: z.string(), user: text, namespace: text })
  return z.object({
    'current-context': z.string().nullish(),
    clusters: z.array(z.object({ name: z.string(), cluster })).nullish(),
    users: z.array(z.object({ name: z.string(), user: user.nullish() })).nullish(),
    contexts: z.array(z.object({ name: z.string(), context })).nullish(),
  })
}

type Kubeconfig = z.infer<ReturnType<typeof kubeconfigIn>>
export type KubeCluster = NonNullable<Kubeconfig['clusters']>[number]['cluster']
export type KubeUser = NonNullable<NonNullable<Kubeconfig['users']>[number]['user']>
export type KubeContext = { cluster: KubeCluster; user: KubeUser; namespace: string }

function readKubeconfig(file: string): Kubeconfig {
  let content: unknown
  try {
    content = yamlDocuments(readFileSync(file, 'utf8'))[0]?.value
  } catch (error) {
    const where = error instanceof Unreadable ? `, line ${error.line}` : ''
    throw new Error(`cannot read kubeconfig ${file}${where}: ${messageOf(error)}`)
  }
  return parseOrRefuse(kubeconfigIn(dirname(file)), content ?? {}, { kind: 'kubeconfig', name: file })
}

function kubeconfigFiles(named: string | undefined): string[] {
  if (named !== undefined) return [named]
  const listed = process.env.KUBECONFIG?.split(delimiter).filter(Boolean) ?? []
  const candidates = listed.length > 0 ? listed : [join(homedir(), '.kube', 'config')]
  const files = candidates.filter(existsSync)
  if (files.length > 0) return files
  throw new Error(`no kubeconfig at ${candidates.join(' or ')}: set KUBECONFIG or pass --kubeconfig`)
}

/** As kubectl does: among several files, the first to set a name wins. */
export function loadContext(options: KubeconfigOptions): KubeContext {
  const files = kubeconfigFiles(options.kubeconfig)
  const configs = files.map(readKubeconfig)
  const where = `kubeconfig ${files.join(delimiter)}`

  function entry<T extends { name: string }>(what: string, name: string, list: (config: Kubeconfig) => T[]): T {
    const found = configs.flatMap(list).find((each) => each.name === name)
    if (!found) throw new Error(`${where} has no ${what} "${name}"`)
    return found
  }

  const name = options.context || configs.map((config) => config['current-context']).find(Boolean)
  if (!name) throw new Error(`${where} has no current-context: choose one with \`kubectl config use-context\``)
  const { context } = entry('context', name, (config) => config.contexts ?? [])
  const { cluster } = entry('cluster', context.cluster, (config) => config.clusters ?? [])
  const user = context.user ? entry('user', context.user, (config) => config.users ?? []).user : undefined
  return { cluster, user: user ?? {}, namespace: context.namespace || 'default' }
}
