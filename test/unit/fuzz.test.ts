// Every parser that the project wrote, on good input that has been damaged. `FUZZ_RUNS` makes it longer.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Readable } from 'node:stream'
import { deflateSync, gzipSync } from 'node:zlib'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { readBackup } from '../../clients/cli/backup-file.ts'
import { parseLayer } from '../../clients/cli/render/layers.ts'
import { parseLabels } from '../../clients/console/model/member-search.ts'
import { parseCredential } from '../../shared/auth/member-credential.ts'
import { entriesIn, parseAnnotation } from '../../shared/dialects/kcp/entries.ts'
import { AddressError, parseCidr } from '../../shared/dialects/liqo/cidr.ts'
import { requireModest } from '../../shared/git/pack.ts'
import { StatusError } from '../../shared/kube/errors.ts'
import { MAX_NESTING } from '../../shared/kube/json.ts'
import { parseJsonPath } from '../../shared/kube/json-path.ts'
import { parseBody, readManifests } from '../../shared/kube/manifests.ts'
import { applyJsonPatch } from '../../shared/kube/patch/json-patch.ts'
import { startingEntries } from '../../shared/kube/patch/managed-fields.ts'
import { applyMergePatch } from '../../shared/kube/patch/merge-patch.ts'
import { applyStrategicPatch } from '../../shared/kube/patch/strategic.ts'
import { decodeProtobuf } from '../../shared/kube/protobuf.ts'
import { proxyFor } from '../../shared/kube/proxy.ts'
import { parseMillis } from '../../shared/kube/quantity.ts'
import { parseFieldSelector, parseLabelSelector } from '../../shared/kube/query-selectors.ts'
import { Unrenderable, variablesIn, whyBadVariables, withVariables } from '../../shared/overrides/variables.ts'
import { parseAmount } from '../../shared/placements/annotation-values.ts'
import { applySettings } from '../../shared/placements/apply-settings.ts'
import { closureOf, parseWindows } from '../../shared/rollout/windows.ts'
import { secondsIn } from '../../shared/runtime/duration.ts'
import { messageOf } from '../../shared/runtime/logger.ts'
import { parseRateLimits } from '../../shared/runtime/rate-limits.ts'
import { imagesIn } from '../../shared/triggers/image-events.ts'
import { matchesTag, parseImage } from '../../shared/triggers/image-name.ts'
import { decodeJoinToken, encodeJoinToken } from '../../shared/wire/join.ts'
import { aDeployment } from '../support/objects.ts'
import { tempDir } from '../support/temp-dir.ts'
import { aHub } from './access/world.ts'

const RUNS = Number(process.env.FUZZ_RUNS ?? 500)
const SPLINTERS = [
  ...'{}[]()<>"\'\\/,:;=!*&|#$@.-_ \t\n\r\0%?~',
  '__proto__',
  'constructor',
  '1e999',
  '-1',
  '\ud800',
  'é',
]

/** One of the samples, with a few pieces cut, repeated or replaced. */
const damaged = (samples: string[]) =>
  fc
    .tuple(
      fc.constantFrom(...samples),
      fc.array(fc.tuple(fc.nat(), fc.nat(6), fc.option(fc.constantFrom(...SPLINTERS, ''), { freq: 4 })), {
        maxLength: 3,
      }),
    )
    .map(([sample, edits]) =>
      edits.reduce((text, [place, length, splinter]) => {
        const at = place % (text.length + 1)
        return text.slice(0, at) + (splinter ?? text.slice(at, at + length).repeat(3)) + text.slice(at + length)
      }, sample),
    )

const ODD_VALUES = [
  null,
  '',
  'x',
  '__proto__',
  '150%',
  '-1s',
  0,
  -1,
  0.5,
  2 ** 53,
  true,
  [],
  [null],
  [{}],
  {},
  { a: null },
]

/** The value, with one of its parts at any depth removed or replaced. */
function mutated(value: unknown, [place, odd]: [number, unknown]) {
  const copy = structuredClone(value)
  const slotsOf = (each: object): [object, string][] =>
    Object.entries(each).flatMap(([key, part]) => [
      [each, key],
      ...(part && typeof part === 'object' ? slotsOf(part) : []),
    ])
  const slots = slotsOf(copy as object)
  const [parent, key] = slots[place % slots.length]
  parent[key] = odd
  return JSON.parse(JSON.stringify(copy))
}
const mutation = fc.tuple(fc.nat(), fc.constantFrom<unknown>(...ODD_VALUES, undefined))

const EXAMPLES = readdirSync('docs/examples', { recursive: true, encoding: 'utf8' })
  .filter((name) => name.endsWith('.yaml'))
  .sort()
  .map((name) => readFileSync(`docs/examples/${name}`, 'utf8'))
const web = aDeployment('shop', 'web')
const pack = Buffer.concat([Buffer.from('PACK\0\0\0\x02\0\0\0\x01\x35'), deflateSync('hello')]).toString('latin1')
const token = encodeJoinToken({ url: 'https://hub.example.test', workspace: 'root', id: 'a1', secret: 'b2' })

const isRefusal = (error: unknown) =>
  (error instanceof StatusError && error.code < 500) || error instanceof AddressError || error instanceof Unrenderable

function expectNoCrash<T>(inputs: fc.Arbitrary<T>, parse: (input: T) => unknown, mayThrow = isRefusal): void {
  const survives = (input: T) => {
    try {
      parse(input)
    } catch (error) {
      if (!mayThrow(error)) throw error
    }
    expect(Object.keys(Object.prototype)).toEqual([])
  }
  fc.assert(fc.property(inputs, survives), { seed: 11, numRuns: RUNS })
}

test.each<[string, string[], (text: string) => unknown]>([
  [
    'manifests',
    [...EXAMPLES, 'a: &x {b: 1}\nc: {<<: *x, d: [0o7, yes, !!binary aGk=]}'],
    (text) => readManifests(text, 'f'),
  ],
  ['label selectors', ['a=b,c in (d, e),!f,g.io/h!=i,j notin (k)'], parseLabelSelector],
  ['field selectors', ['metadata.name=a\\,b,type!=Normal'], parseFieldSelector],
  ['quantities', ['1.5Gi', '-100m', '12e+3'], parseMillis],
  ['durations', ['1h30m', '1.5d'], secondsIn],
  [
    'JSONPath',
    ['.spec.template.spec.containers[?(@.name=="web")].image', ".a['b'][*][1:-1].c\\.d"],
    (text) => parseJsonPath(text)?.(web),
  ],
  [
    'windows',
    ['prod=Mon-Fri 01:00-05:00; Sat,Sun 22:00-06:00 Europe/Paris'],
    (text) => closureOf(parseWindows(text) ?? [], {}, 0),
  ],
  [
    'images',
    [`ghcr.io:443/acme/web:v1.2@sha256:${'a'.repeat(64)}`, 'v*.*'],
    (text) => [parseImage(text), matchesTag(text, 'v1.2')],
  ],
  ['ranges', ['10.244.0.0/16'], parseCidr],
  [
    'variables',
    ['a$'.concat('{MEMBER-CLUSTER-NAME}b$', '{MEMBER-CLUSTER-LABEL-KEY-env}')],
    (text) => whyBadVariables(text) ?? withVariables(text, { name: 'a', labels: { env: 'b' } }),
  ],
  [
    'readiness rules',
    ['Widget.example.com: a.io/Synced=True; Job: .status.items[?(@.a=="b")].c=.spec.c'],
    (text) => applySettings.safeParse({ 'ready-when': text }),
  ],
  ['amounts', ['25%', '12'], parseAmount],
  [
    "kcp's placement annotations",
    ['{"root+eu+east":"Pending","root:a+us+west":"Bound"}'],
    (text) => entriesIn(parseAnnotation(text) ?? [], 'root'),
  ],
  [
    'managed fields',
    ['k:{"name":"a","port":1}', 'v:["a",{"b":null}]', 'f:a', 'i:0'],
    (step) =>
      startingEntries(
        [],
        [
          {
            manager: 'a',
            operation: 'Apply',
            apiVersion: 'v1',
            fieldsType: 'FieldsV1',
            fieldsV1: { 'f:spec': { [step]: { '.': {} } } },
          },
        ],
      ),
  ],
  ['join tokens', [token], decodeJoinToken],
  ['credentials', ['hubless-member.root.0a1b2c3d-0000-4000-8000-000000000000.c2VjcmV0'], parseCredential],
  [
    'protobuf',
    ['k8s\0\n\x0f\n\x02v1\x12\tConfigMap\x12\x0d\n\x03\n\x01a\x12\x06\n\x01k\x12\x01v'],
    (text) => decodeProtobuf(Buffer.from(text, 'latin1')),
  ],
])('damaged %s are read or refused', (_, samples, parse) => expectNoCrash(damaged(samples), parse))

test.each<[string, string[], (text: string) => unknown, RegExp]>([
  [
    'proxies',
    ['http://me:p%41@proxy.test:3128'],
    (text) => proxyFor('https://a.test', { HTTPS_PROXY: text }),
    /^HTTPS_PROXY must be like/,
  ],
  ['rate limits', ['admin=500, join=0'], parseRateLimits, /^rate limits are whole/],
  ['layers', ['a.io/region=eu:eu.yaml', 'east:east.yaml'], parseLayer, /^It must be LABEL=VALUE:PATH/],
  ["the console's labels", ['env=prod, tier=web'], parseLabels, /is no label|is given twice/],
])('damaged %s are read, or refused with advice', (_, samples, parse, advice) =>
  expectNoCrash(damaged(samples), parse, (error) => advice.test((error as Error).message)),
)

test('a damaged NO_PROXY is read', () =>
  expectNoCrash(damaged(['*.a.test,b.test:443, 10.0.0.0/8,[fd00::1]:443,fd00::/8']), (NO_PROXY) =>
    ['https://x.a.test', 'https://10.1.2.3', 'https://[fd00::1]'].map((server) =>
      proxyFor(server, { HTTPS_PROXY: 'proxy.test', NO_PROXY }),
    ),
  ))

test('a damaged backup is read, or refused as one', async () => {
  const file = join(tempDir(), 'backup')
  const lines = ['{"hublessBackup":1}', '{"pk":"a","sk":"b","n":1,"data":{"base64":"aGk="}}', '{"items":1}']
  async function failureOf(text: string) {
    writeFileSync(file, gzipSync(text))
    return Readable.from(readBackup(file))
      .toArray()
      .then(() => '', messageOf)
  }
  expect(await failureOf(lines.join('\n'))).toBe('')
  const survives = async (text: string) =>
    void expect(await failureOf(text)).toMatch(
      /^$|: (line \d+ is not of one|it is cut short|a later release has written it)$/,
    )
  await fc.assert(fc.asyncProperty(damaged([lines.join('\n')]), survives), { seed: 11, numRuns: RUNS })
})

test('a damaged Git pack is measured, or refused as damaged or too large', () =>
  expectNoCrash(
    damaged([pack]),
    (text) => requireModest(Buffer.from(text, 'latin1')),
    (error) => /^the (repository is over the limit|server sent a damaged pack)/.test((error as Error).message),
  ))

test.each<[string, unknown, (value: unknown) => unknown]>([
  [
    'JSON patches',
    ['add', 'replace', 'test', 'copy', 'move', 'remove'].map((op) => ({
      op,
      path: '/spec/a',
      from: '/spec/replicas',
      value: { b: 1 },
    })),
    (patch) => applyJsonPatch(web, patch),
  ],
  ['merge patches', web, (patch) => applyMergePatch(web, patch)],
  [
    'strategic patches',
    {
      spec: {
        $retainKeys: ['template'],
        template: {
          spec: { '$setElementOrder/containers': [{ name: 'web' }], containers: [{ name: 'web', $patch: 'delete' }] },
        },
      },
    },
    (patch) => applyStrategicPatch(web, patch, undefined),
  ],
  [
    "registries' events",
    {
      events: [{ action: 'push', target: { repository: 'web', tag: 'v1' }, request: { host: 'a.io' } }],
      push_data: { tag: 'v1' },
      repository: { repo_name: 'web' },
    },
    (body) => imagesIn(body, 'a.io/web'),
  ],
])('damaged %s are used or refused', (_, sample, use) =>
  expectNoCrash(
    mutation.map((each) => mutated(sample, each)),
    use,
  ),
)

test('an unclosed variable ends where the next begins', () => {
  expect(variablesIn('$'.concat('{MEMBER-CLUSTER-VALUE-a$', '{MEMBER-CLUSTER-NAME}'))).toEqual(['NAME'])
})

test('the JSON reader agrees with JSON.parse', () => {
  const outcomeOf = (read: () => unknown) => {
    try {
      return read()
    } catch (error) {
      // These two are refused on purpose.
      fc.pre(!/duplicate key|too large/.test((error as Error).message))
      return 'refused'
    }
  }
  const texts = damaged([JSON.stringify(web, null, 1), '[-0.5e+2,true,null,"\\u00e9\\n",{"a":[]}]'])
  const agrees = (text: string) =>
    void expect(outcomeOf(() => parseBody(text, 'json'))).toEqual(outcomeOf(() => JSON.parse(text)))
  fc.assert(fc.property(texts, agrees), { seed: 11, numRuns: RUNS })
})

test('a short JSON object reads the same whether or not it is scanned', () => {
  const outcomeOf = (text: string) => {
    try {
      return parseBody(text, 'json')
    } catch (error) {
      return (error as Error).message
    }
  }
  const nested = (depth: number) => `{"a":${'['.repeat(depth - 1)}${']'.repeat(depth - 1)}}`
  const samples = [
    ...['{"a":{"b":[{"c":1,"d":2e99}],"__proto__":null},"aa":"b"}', '{"a":[{"b":1,"\\u0062":2}],"c":":"}'],
    ...['{"a":1,"a":1}', '{"a":[1e999]}', '{"a":-1e999}', nested(MAX_NESTING), nested(MAX_NESTING + 1)],
  ]
  // One that starts with a space always is.
  const agrees = (text: string) => void expect(outcomeOf(text)).toEqual(outcomeOf(` ${text}`))
  const examples = samples.map((text): [string] => [text])
  fc.assert(fc.property(damaged(samples), agrees), { seed: 11, numRuns: RUNS, examples })
})

test("the hub plans or refuses the manual's examples with any one field damaged", { timeout: RUNS * 200 }, async () => {
  const hub = await aHub()
  const sets = EXAMPLES.map((text) => readManifests(text, 'example'))
  const survives = async (objects: object[], change: [number, unknown]) => {
    const { status, body } = await hub.call('POST', '/v1/plan', { objects: mutated(objects, change) })
    expect(status, body.message).toBeLessThan(500)
  }
  await fc.assert(fc.asyncProperty(fc.constantFrom(...sets), mutation, survives), { seed: 11, numRuns: RUNS })
})
