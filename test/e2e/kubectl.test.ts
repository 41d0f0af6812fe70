import { execFile } from 'node:child_process'
import { existsSync, mkdirSync, writeFileSync } from 'node:fs'
import { request } from 'node:https'
import { dirname, join } from 'node:path'
import { promisify } from 'node:util'
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import { DESCRIPTIONS, descriptionOf } from '../../functions/api/kubernetes/descriptions.ts'
import { builtinResources } from '../../shared/kube/schema/builtin.ts'
import type { Json } from '../support/api-client.ts'
import { startHub } from '../support/hub-process.ts'
import { type Kubectl, kubectl } from '../support/kubectl.ts'
import { programPath } from '../support/programs.ts'
import { tempDir } from '../support/temp-dir.ts'
import { httpsServer } from '../unit/agent/https-server.ts'
import { aConfigMap, aDeployment, aWidget, widgetCrd } from '../unit/api/fixture.ts'

let hub: Awaited<ReturnType<typeof startHub>>
let admin: Kubectl
let namespaces = 0

beforeAll(async () => {
  hub = await startHub()
  admin = kubectl(hub.kubeconfig)
})
afterAll(() => hub.stop())

/** kubectl in a namespace of its own. A command is split at spaces; a manifest goes to its input. */
async function inNamespace() {
  const namespace = `test-${++namespaces}`
  await admin(['create', 'namespace', namespace])
  const argsOf = (command: string) => ['-n', namespace, ...command.split(' ')]
  const optionsOf = (manifest?: unknown) => ({ input: JSON.stringify(manifest) })
  return {
    namespace,
    argsOf,
    run: (command: string, manifest?: unknown) => admin(argsOf(command), optionsOf(manifest)),
    attempt: (command: string, manifest?: unknown) => admin.try(argsOf(command), optionsOf(manifest)),
    read: async (what: string) => JSON.parse(await admin(argsOf(`get ${what} -o json --show-managed-fields`))),
  }
}

const list = (...items: unknown[]) => ({ apiVersion: 'v1', kind: 'List', items })
const withContainers = (...containers: object[]) =>
  aDeployment({ template: { metadata: { labels: { app: 'web' } }, spec: { containers } } })

test('apply, diff and the move to server-side apply', async () => {
  const { run, attempt, read } = await inNamespace()
  const [web, log] = [
    { name: 'web', image: 'web:1' },
    { name: 'log', image: 'log:1' },
  ]
  expect(await run('apply -f -', withContainers(web, log))).toBe('deployment.apps/web created\n')
  expect(await run('apply -f -', withContainers(web, log))).toBe('deployment.apps/web unchanged\n')
  expect(await attempt('diff -f -', withContainers(web, log))).toEqual({ code: 0, stdout: '', stderr: '' })

  const diff = await attempt('diff -f -', withContainers({ ...web, image: 'web:2' }, log))
  expect(diff.stdout.match(/^[-+] .*/gm)?.map((line) => line.replace(/ +/, ''))).toEqual([
    '-generation: 1',
    '+generation: 2',
    '-- image: web:1',
    '+- image: web:2',
  ])
  expect(await attempt('apply -f -', withContainers(log))).toEqual({
    code: 0,
    stdout: 'deployment.apps/web configured\n',
    stderr: '',
  })
  expect((await read('deploy/web')).spec.template.spec.containers).toEqual([log])

  await run('apply --server-side -f -', withContainers(web))
  expect((await read('deploy/web')).spec.template.spec.containers).toEqual([web])
  await run('scale deploy/web --replicas=3')
  expect((await attempt('apply --server-side -f -', aDeployment({ replicas: 2 }))).stderr).toContain('.spec.replicas')
  await run('apply --server-side --force-conflicts -f -', aDeployment({ replicas: 2 }))
  expect((await attempt('apply -f -', aDeployment({ replicsa: 2 }))).stderr).toContain('unknown field "spec.replicsa"')
})

test('edit, patch, label, annotate, set, replace and scale', async () => {
  const { run, attempt, read, argsOf } = await inNamespace()
  await run('create -f -', aDeployment())
  await admin(argsOf('edit deploy/web'), { env: { KUBE_EDITOR: 'sed -i s/web:1/web:2/' } })
  await run('patch deploy/web -p {"spec":{"template":{"spec":{"containers":[{"name":"log","image":"log:1"}]}}}}')
  await run('patch deploy/web --type=merge -p {"spec":{"paused":true}}')
  await run('patch deploy/web --type=json -p [{"op":"remove","path":"/spec/paused"}]')
  await run('label deploy/web tier=front')
  await run('annotate deploy/web note=hello')
  await run('set image deploy/web log=log:2')
  const served = await read('deploy/web')
  await run('rollout restart deploy/web')
  expect((await attempt('replace -f -', served)).stderr).toContain('the object has been modified')
  await run('replace -f -', await read('deploy/web'))

  const { metadata, spec } = await read('deploy/web')
  expect(metadata).toMatchObject({ labels: { tier: 'front' }, annotations: { note: 'hello' } })
  expect(spec.template.spec.containers.map(({ image }) => image)).toEqual(['log:2', 'web:2'])
  expect(JSON.stringify(metadata.managedFields)).not.toContain('f:replicas')

  expect((await attempt('scale deploy/web --current-replicas=5 --replicas=0')).code).toBe(1)
  await run('scale deploy/web --current-replicas=1 --replicas=0')
  expect((await read('deploy/web')).spec.replicas).toBe(0)
})

test('the create subcommands make objects that get and describe can show', async () => {
  const { run, attempt } = await inNamespace()
  const commands = [
    'create configmap c --from-literal=a=b',
    'create secret generic s --from-literal=a=b',
    'create secret docker-registry r --docker-username=u --docker-password=p',
    'create serviceaccount a',
    'create deployment d --image=web:1 --port=80',
    'create job j --image=web:1',
    'create cronjob cj --image=web:1 --schedule=@daily',
    'create service nodeport n --tcp=80:8080',
    'create ingress i --rule=shop.test/*=n:80',
    'create role r --verb=get --resource=pods',
    'create rolebinding b --role=r --user=ada',
    'create quota q --hard=cpu=1,memory=1Gi',
    'create pdb p --selector=app=d --min-available=1',
    'create priorityclass high --value=10',
    'run p --image=web:1',
    'expose deployment d',
    'autoscale deployment d --max=3 --cpu=50%',
  ]
  for (const command of commands) await run(command)
  const everything = 'all,cm,secret,sa,ing,role,rolebinding,quota,pdb,pc'
  expect((await run(`get ${everything} -o name`)).trim().split('\n')).toHaveLength(commands.length)
  const tables = await run('get all -o wide')
  expect(tables).toMatch(
    /READY +UP-TO-DATE +AVAILABLE +AGE +CONTAINERS +IMAGES +SELECTOR\ndeployment.apps\/d +0\/1 +0 +0 +\w+ +web +web:1 +app=d/,
  )
  expect(tables).toMatch(/service\/n +NodePort .* 80\/TCP/)
  expect(await attempt(`describe ${everything}`)).toMatchObject({ code: 0, stderr: '' })
})

test('describe works on the barest objects of the built-in kinds', async () => {
  const { run, attempt } = await inNamespace()
  const { spec: workload } = aDeployment()
  const roleRef = { kind: 'ClusterRole', name: 'view' }
  const needs = {
    Deployment: { spec: workload },
    DaemonSet: { spec: workload },
    ReplicaSet: { spec: workload },
    StatefulSet: { spec: workload },
    ReplicationController: { spec: { template: workload.template } },
    RoleBinding: { roleRef },
    ClusterRoleBinding: { roleRef },
    StorageClass: { provisioner: 'disk.test' },
  }
  const needRealContent = ['CustomResourceDefinition', 'CertificateSigningRequest']
  const kinds = builtinResources.filter(({ kind, version }) => version === 'v1' && !needRealContent.includes(kind))
  const bare = list(
    ...kinds.map(({ group, kind }) => ({
      apiVersion: group ? `${group}/v1` : 'v1',
      kind,
      metadata: { name: 'bare' },
      ...needs[kind],
    })),
  )
  await run('create -f -', bare)
  expect(await attempt('describe -f -', bare)).toMatchObject({ code: 0, stderr: '' })
  await run('delete -f -', bare)
})

test('get with selectors, paging, sorting and all namespaces', async () => {
  const { run, namespace } = await inNamespace()
  const items = [...'edcba'].map((name, at) =>
    aConfigMap(name, { labels: { odd: `${at % 2}`, paged: 'yes' } }, { data: { at: `${at}` } }),
  )
  await run('apply -f -', list(...items))
  const firstColumn = async (flags: string) => (await run(`get cm --no-headers ${flags}`)).match(/^\S+/gm)?.join(' ')
  expect(await firstColumn('--chunk-size=2')).toBe('a b c d e')
  expect(await firstColumn('-l odd=1')).toBe('b d')
  expect(await firstColumn('--field-selector=metadata.name!=a --sort-by=.data.at')).toBe('e d c b')
  expect(await firstColumn('-A -l paged,odd=1')).toBe(`${namespace} ${namespace}`)
  expect(await run('get cm a -o jsonpath={.data.at}')).toBe('4')
  expect(await run('get cm a -o yaml')).toContain('kind: ConfigMap')
})

test('get -w, wait and rollout status follow changes', async () => {
  const { run, argsOf } = await inNamespace()
  await run('apply -f -', aDeployment())
  const watcher = admin.spawn(argsOf('get deploy -w --output-watch-events'))
  onTestFinished(() => void watcher.kill())
  let printed = ''
  watcher.stdout.on('data', (chunk) => (printed += chunk))
  await expect.poll(() => printed, { timeout: 30_000 }).toMatch(/ADDED +web +0\/1/)

  const waits = Promise.all([run('wait deploy/web --for=condition=Available'), run('rollout status deploy/web')])
  const counts = { observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1 }
  const status = { ...counts, conditions: [{ type: 'Available', status: 'True' }] }
  await run(`patch deploy/web --subresource=status --type=merge -p ${JSON.stringify({ status })}`)
  expect((await waits).join('')).toMatch(/condition met.*successfully rolled out/s)
  await run('delete deploy/web')
  await expect.poll(() => printed, { timeout: 30_000 }).toMatch(/MODIFIED +web +1\/1.*DELETED +web/s)
})

test('a dry run whose body a proxy drops deletes nothing, and a raw delete needs none', async () => {
  const { run, attempt, namespace } = await inNamespace()
  await run('apply -f -', aConfigMap('kept'))
  const proxy = await httpsServer(({ method, url, headers: { 'content-length': _, host, ...headers } }, response) => {
    request(hub.url + url, { method, headers, ca: hub.api.ca }, (reply) =>
      reply.pipe(response.writeHead(Number(reply.statusCode), reply.headers)),
    ).end()
  })
  const ca = join(tempDir(), 'ca.pem')
  writeFileSync(ca, proxy.caPem)
  const through = `--server ${proxy.url} --certificate-authority ${ca}`
  expect((await attempt(`delete cm kept --dry-run=server ${through}`)).stderr).toContain('nothing was deleted')
  expect(await run('get cm -o name')).toContain('configmap/kept')
  await run(`delete --raw /api/v1/namespaces/${namespace}/configmaps/kept ${through}`)
  expect(await run('get cm -o name')).not.toContain('configmap/kept')
})

test('delete: dry run, finalizers and a namespace', async () => {
  const { run, attempt, read, namespace } = await inNamespace()
  await run('apply -f -', list(aConfigMap('free'), aConfigMap('held', { finalizers: ['a.test/hold'] })))
  await run('delete cm --all --dry-run=server')
  expect((await read('cm')).items.map(({ metadata }) => metadata.deletionTimestamp)).toEqual([undefined, undefined])

  const deletion = admin(['delete', 'namespace', namespace])
  await run('wait cm/free --for=delete')
  expect(await run(`describe namespace ${namespace}`)).toMatch(/Terminating.*a\.test\/hold/s)
  expect((await attempt('create configmap late')).stderr).toContain('is being terminated')
  await run('patch cm/held --type=merge -p {"metadata":{"finalizers":null}}')
  await deletion
  expect((await attempt(`get namespace ${namespace}`)).stderr).toContain('NotFound')
})

test('a custom kind, from its CRD to its deletion', async () => {
  const { run, attempt } = await inNamespace()
  await run('apply -f -', widgetCrd())
  await run('wait crd/widgets.shop.test --for=condition=Established')
  await run('apply -f -', aWidget({ colour: 'red' }))
  await run('apply -f -', aWidget({ colour: 'blue' }))
  await run('scale widget/w --replicas=4')
  expect(await run('get wd')).toMatch(/NAME +SIZE +READY\nw +4/)
  expect(await run('describe widget w')).toMatch(/Colour: +blue/)
  expect(await run('explain widget.spec')).toMatch(/size\s+<integer> -required-/)
  expect((await attempt('apply -f -', aWidget({ size: 'big' }))).stderr).toMatch(/is invalid: spec.size/)
  await run('delete crd widgets.shop.test')
  expect(await run('api-resources')).not.toContain('widgets')
})

test('api-resources, explain, version and auth', async () => {
  const { run } = await inNamespace()
  expect(await run('api-resources')).toMatch(/deployments +deploy +apps\/v1 +true +Deployment/)
  expect(await run('explain deployment.spec.template.spec.containers')).toMatch(/image\s+<string>/)
  expect(await run('version')).toContain('Server Version: v1.34')
  expect(await run('auth whoami')).toMatch(/Username +\S+/)
  expect(await run('auth can-i create deployments')).toBe('yes\n')
  expect(await run('auth can-i --list')).toContain('deployments.apps/scale')
})

/** Every field below `schema`, by the path that `kubectl explain` takes. */
const fieldsIn = (schema: Json, prefix = ''): [string, Json][] =>
  Object.entries<Json>((schema?.items ?? schema)?.properties ?? {}).flatMap(([name, field]): [string, Json][] => [
    [prefix + name, field],
    ...fieldsIn(field, `${prefix}${name}.`),
  ])

/** Two levels of hubless's own specs and of a placement's, and one of any other. */
const describedDepth = (group: string, kind: string): number =>
  group === 'hubless.dev' || kind.endsWith('ResourcePlacement') ? 2 : 1

test('kubectl explain describes every kind that the hub defines, and each field of its spec', async () => {
  const { paths } = await hub.api.get('/openapi/v3')
  const builtIn = new Set(builtinResources.map(({ group }) => group))
  const groups = Object.keys(paths).filter(
    (path) => /\.(dev|io|com)\//.test(path) && !/k8s\.io/.test(path) && !builtIn.has(path.split('/')[1]),
  )
  const explained = new Set<string>()
  const unused = new Set<unknown>(Object.values(DESCRIPTIONS).flatMap(Object.values))
  for (const path of groups) {
    const { schemas } = (await hub.api.get(`/openapi/v3/${path}`)).components
    const apiVersion = path.replace('apis/', '')
    const [group = ''] = apiVersion.split('/')
    for (const { name, kind } of (await hub.api.get(`/${path}`)).resources) {
      if (name.includes('/')) continue
      const [, schema] = Object.entries<Json>(schemas).find(([id]) => id.endsWith(`.${kind}`)) ?? []
      const [, page] = /See (docs\/\S+\.md)/.exec(schema.description) ?? []
      expect(existsSync(page), `${apiVersion} ${kind}`).toBe(true)
      const fields = new Map(fieldsIn(schema.properties.spec))
      const blank = [...fields].flatMap(([field, { description }]) =>
        description || field.split('.').length > describedDepth(group, kind) ? [] : field,
      )
      const written = descriptionOf({ group, kind })
      const stray = Object.keys(written?.[2] ?? {}).filter((field) => !fields.has(field))
      expect.soft({ blank, stray }, `${apiVersion} ${kind}`).toEqual({ blank: [], stray: [] })
      unused.delete(written)
      // Later versions of a kind have the same fields.
      if (explained.has(name + path.split('/')[1])) continue
      explained.add(name + path.split('/')[1])
      expect(await admin(['explain', name, '--api-version', apiVersion, '--recursive'])).toContain(page)
    }
  }
  expect(explained.size).toBeGreaterThan(45)
  expect([...unused], 'descriptions of kinds that are not served').toEqual([])
  expect(await admin(['explain', 'crp.spec'])).not.toContain('<no description>')
  expect(await admin(['explain', 'rp.spec.resourceSelectors.name'])).toMatch(/<string>.*object of this name/s)
  expect(await admin(['explain', 'members.spec.cordoned'])).toMatch(/<boolean>.*takes no new placement/s)
})

test('helm installs, upgrades, rolls back and uninstalls', async () => {
  const { read, namespace } = await inNamespace()
  const home = tempDir()
  const files = {
    'Chart.yaml': 'apiVersion: v2\nname: shop\nversion: 1.0.0\nkubeVersion: ">=1.30.0"',
    'templates/settings.yaml':
      'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\ndata: {{ toJson .Values }}',
  }
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(home, 'shop', name)), { recursive: true })
    writeFileSync(join(home, 'shop', name), text)
  }
  const helm = (command: string) =>
    promisify(execFile)(programPath('helm'), ['-n', namespace, ...command.split(' ')], {
      cwd: home,
      env: { HOME: home, KUBECONFIG: hub.kubeconfig },
    })

  await helm('install shop ./shop --set a=one --wait --create-namespace')
  await helm('upgrade shop ./shop --set b=two')
  expect((await read('cm/settings')).data).toEqual({ b: 'two' })
  await helm('rollback shop 1')
  expect((await read('cm/settings')).data).toEqual({ a: 'one' })
  await helm('uninstall shop --wait')
  expect((await read('cm,secret')).items).toEqual([])
})
