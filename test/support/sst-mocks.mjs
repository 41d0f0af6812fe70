// Runs sst.config.ts under Pulumi's mocks, and writes what it asked for to stack.json. sst-stack.ts bundles and starts it.
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'
import * as pulumi from '@pulumi/pulumi'

const { stage, platform, origins } = JSON.parse(process.argv[2])
const [region, accountId] = ['us-east-1', '123456789012']
const SECRET_MARK = '4dabf18193072939515e22adb298388d'
const stack = { resources: [], bundles: {} }

// What the SST program answers. Given a bundle, it builds nothing.
const rpc = createServer(async (request, response) => {
  const { method, params } = await json(request)
  const [{ functionID, bundle, handler }] = params
  if (method === 'Runtime.Build') stack.bundles[functionID] = bundle
  const answers = {
    'Runtime.Build': { handler, out: bundle, errors: [], sourcemaps: [] },
    'Provider.Aws.Bootstrap': { asset: 'assets', state: 'state' },
  }
  response.setHeader('connection', 'close')
  response.end(JSON.stringify({ result: answers[method], error: answers[method] ? undefined : `no ${method}` }))
})
await once(rpc.listen(0, '127.0.0.1').unref(), 'listening')
process.env.SST_SERVER = `http://127.0.0.1:${rpc.address().port}`

const revealed = (value) => JSON.parse(JSON.stringify(value, (_, each) => (each?.[SECRET_MARK] ? each.value : each)))

function computed(type, name, { name: physical = name }) {
  const [, service] = /^aws:(\w+)/.exec(type) ?? []
  const kind = { dynamodb: 'table/', lambda: 'function:', iam: 'role/' }[service] ?? ''
  return {
    name: physical,
    arn: `arn:aws:${service}:${region}:${accountId}:${kind}${physical}`,
    url: `${origins.sqs ?? 'https://sqs.invalid'}/${accountId}/${physical}`,
    functionUrl: `${origins[name.replace(/Url$/, '').toLowerCase()] ?? `https://${name.toLowerCase()}.invalid`}/`,
    domainName: type.endsWith(':Distribution') ? new URL(origins.edge ?? 'https://edge.invalid').host : undefined,
    domainValidationOptions: [{ resourceRecordName: '_check', resourceRecordType: 'CNAME', resourceRecordValue: 'x' }],
    certificateArn: 'arn:aws:acm:us-east-1:123456789012:certificate/validated',
    base64: Buffer.alloc(32).toString('base64'),
    zoneId: 'zone',
    isDone: true,
  }
}

await pulumi.runtime.setMocks({
  newResource({ type, name, inputs }) {
    const plain = revealed(inputs)
    const outputs = computed(type, name, plain)
    const secretInputs = Object.keys(inputs).filter((key) => JSON.stringify(inputs[key])?.includes(SECRET_MARK))
    stack.resources.push({ type, name, inputs: plain, outputs, secretInputs })
    return { id: name, state: { ...outputs, ...plain } }
  },
  call: ({ inputs }) => ({ ...inputs, region, accountId, partition: 'aws', json: JSON.stringify(revealed(inputs)) }),
})

const root = process.cwd()
Object.assign(globalThis, {
  $dev: false,
  $cli: { paths: { root, work: `${root}/.sst`, platform }, state: { version: {} } },
})
Object.assign(globalThis, await import('sst-platform/shim/run.js'))
const { default: config } = await import('../../sst.config.ts')
stack.app = await config.app({ stage })
globalThis.$app = { ...stack.app, stage }
Object.assign(globalThis, { sst: await import('sst-platform/components/index.ts'), aws: await import('@pulumi/aws') })

const { run } = await import('sst-platform/auto/run.ts')
const retained = []
await pulumi.runtime.runInPulumiStack(async () => {
  const outputs = await run(() => {
    // The mocks are not told a resource's options. This transformation runs after SST's own.
    pulumi.runtime.registerStackTransformation(({ name, opts }) => void (opts.retainOnDelete && retained.push(name)))
    return config.run()
  })
  pulumi.output(outputs).apply((values) => Object.assign(stack, { outputs: values }))
})
process.once('beforeExit', () => writeFileSync('stack.json', JSON.stringify({ ...stack, retained })))
