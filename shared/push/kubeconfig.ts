// A kubeconfig that is sent to the hub is data. Nothing in it may make the hub run a program or read a file.
import { X509Certificate } from 'node:crypto'
import { createSecureContext } from 'node:tls'
import * as z from 'zod'
import { invalid, parseOrRefuse, type StatusError } from '../kube/errors.ts'
import { Unreadable } from '../kube/syntax/document.ts'
import { yamlDocuments } from '../kube/syntax/yaml-documents.ts'
import { type AddressPolicy, refusedUrl } from '../net/address-guard.ts'

/** All that the hub keeps of a kubeconfig. Certificates and the key are PEM. */
export type Access = { server: string; serverName?: string; ca?: string; token?: string; cert?: string; key?: string }

const SUBJECT = { kind: 'the kubeconfig' }

const refusal = (field: string, message: string): StatusError => invalid(SUBJECT, [{ field, message }])

function accepts(attempt: () => unknown): boolean {
  try {
    attempt()
    return true
  } catch {
    return false
  }
}

const refused = (message: string) => z.null(message).optional()
const filePath = (instead: string) => refused(`the hub reads no files: use ${instead}`)
const ignored = z.unknown().optional()
const pem = z.base64().transform((encoded) => Buffer.from(encoded, 'base64').toString())
const certificate = pem.refine((text) => accepts(() => new X509Certificate(text)), 'must be a PEM certificate')

const user = z
  .strictObject({
    token: z
      .string()
      .regex(/^[!-~]+$/, 'must be printable ASCII with no spaces')
      .optional(),
    'client-certificate-data': certificate.optional(),
    'client-key-data': pem.optional(),
    exec: refused('the hub runs no exec plugins: use a token'),
    'auth-provider': refused('the hub runs no auth providers: use a token'),
    tokenFile: filePath('token'),
    'client-certificate': filePath('client-certificate-data'),
    'client-key': filePath('client-key-data'),
    extensions: ignored,
  })
  .refine(
    ({ 'client-certificate-data': cert, 'client-key-data': key }) =>
      cert && key ? accepts(() => createSecureContext({ cert, key })) : !cert && !key,
    { path: ['client-key-data'], message: 'must be the unencrypted key of client-certificate-data' },
  )

const clusterUnder = (policy: AddressPolicy) =>
  z.strictObject({
    server: z
      .string()
      .max(300)
      .superRefine((text, context) => {
        const why = refusedUrl(text, policy) ?? (/[?#]/.test(text) && 'must have no query or fragment')
        if (why) context.addIssue(why)
      }),
    'certificate-authority-data': certificate.optional(),
    'tls-server-name': z.hostname().optional(),
    'certificate-authority': filePath('certificate-authority-data'),
    'proxy-url': refused('the hub uses no proxy'),
    'insecure-skip-tls-verify': z.literal(false, "the hub always checks the member's certificate").optional(),
    'disable-compression': ignored,
    extensions: ignored,
  })

const name = z.string()

const kubeconfigUnder = (policy: AddressPolicy) =>
  z.object({
    'current-context': name,
    clusters: z.array(z.object({ name, cluster: clusterUnder(policy) })),
    users: z.array(z.object({ name, user })),
    contexts: z.array(z.object({ name, context: z.object({ cluster: name, user: name }) })),
  })

function readYaml(text: string): unknown {
  try {
    return yamlDocuments(text)[0]?.value
  } catch (error) {
    throw error instanceof Unreadable ? refusal(`line ${error.line}`, error.message) : error
  }
}

function named<T extends { name: string }>(list: T[], wanted: string, field: string): T {
  const found = list.find((each) => each.name === wanted)
  if (!found) throw refusal(field, 'has no entry of the name that current-context leads to')
  return found
}

/** Every entry is checked, not only the current one. A refusal names the field and quotes no credential. */
export function accessIn(text: string, policy: AddressPolicy): Access {
  const config = parseOrRefuse(kubeconfigUnder(policy), readYaml(text), SUBJECT)
  const { context } = named(config.contexts, config['current-context'], 'contexts')
  const { cluster } = named(config.clusters, context.cluster, 'clusters')
  const entry = named(config.users, context.user, 'users')
  const { token, 'client-certificate-data': cert, 'client-key-data': key } = entry.user
  if (!token && !cert) {
    throw refusal(`users[${config.users.indexOf(entry)}].user`, 'needs a token or client-certificate-data')
  }
  const server = new URL(cluster.server).href.replace(/\/+$/, '')
  return { server, serverName: cluster['tls-server-name'], ca: cluster['certificate-authority-data'], token, cert, key }
}
