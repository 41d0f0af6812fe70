import protobuf from 'protobufjs/minimal.js'
import { badRequest, StatusError } from './errors.ts'
import { MAX_NESTING, nestsDeeperThan, setField } from './json.ts'
import { isRecord, timestamp } from './object.ts'
import { definitionOfKind } from './schema/builtin.ts'
import type { WireFacts, WireField } from './schema/facts.ts'
import facts from './schema/protobuf.generated.json' with { type: 'json' }

type Fields = Record<string, unknown>
type Layout = Record<number, WireField>
type Reader = protobuf.Reader

const MAGIC = Buffer.from('k8s\0')
const [VARINT, FIXED64, DELIMITED] = [0, 1, 2]

const MESSAGES: WireFacts = {
  ...(facts as unknown as WireFacts),
  Envelope: { 1: ['type', 'TypeMeta', 'inline'], 2: ['raw', 'raw', 'kept'], 3: ['encoding', 'string', 'value'] },
  TypeMeta: { 1: ['apiVersion', 'string', 'kept'], 2: ['kind', 'string', 'kept'] },
}

function readInt64(reader: Reader): number {
  const value = reader.int64()
  return typeof value === 'number' ? value : value.high * 2 ** 32 + (value.low >>> 0)
}

const SCALARS: Record<string, { wireType: number; zero: unknown; read: (reader: Reader) => unknown }> = {
  bool: { wireType: VARINT, zero: false, read: (reader) => reader.bool() },
  int32: { wireType: VARINT, zero: 0, read: (reader) => reader.int32() },
  int64: { wireType: VARINT, zero: 0, read: readInt64 },
  double: { wireType: FIXED64, zero: 0, read: (reader) => reader.double() },
  string: { wireType: DELIMITED, zero: '', read: (reader) => Buffer.from(reader.bytes()).toString() },
  bytes: { wireType: DELIMITED, zero: '', read: (reader) => Buffer.from(reader.bytes()).toString('base64') },
  raw: { wireType: DELIMITED, zero: undefined, read: (reader) => reader.bytes() },
}

const embeddedJson = (base64: unknown): unknown =>
  base64 ? JSON.parse(Buffer.from(String(base64), 'base64').toString()) : undefined

const microTime = ({ seconds, nanos = 0 }: Fields): string =>
  timestamp(Number(seconds) * 1000).replace('Z', `.${String(Math.floor(Number(nanos) / 1000)).padStart(6, '0')}Z`)

/** Messages whose JSON is not the object of their fields. */
const JSON_FORMS: Record<string, (fields: Fields) => unknown> = {
  'meta.v1.Time': ({ seconds }) => (seconds ? timestamp(Number(seconds) * 1000) : undefined),
  'meta.v1.MicroTime': (fields) => (fields.seconds ? microTime(fields) : undefined),
  'meta.v1.FieldsV1': ({ Raw }) => embeddedJson(Raw),
  'runtime.RawExtension': ({ raw }) => embeddedJson(raw),
  'api.resource.Quantity': ({ string = '0' }) => string,
  'intstr.IntOrString': ({ type, intVal = 0, strVal = '' }) => (type ? strVal : intVal),
  'autoscaling.v1.ScaleSpec': ({ replicas = 0 }) => ({ replicas }),
  'authentication.v1.ExtraValue': ({ items = [] }) => items,
  'authorization.v1.ExtraValue': ({ items = [] }) => items,
  'certificates.v1.ExtraValue': ({ items = [] }) => items,
  'apiextensions.v1.JSON': ({ raw }) => embeddedJson(raw) ?? null,
  'apiextensions.v1.JSONSchemaPropsOrArray': ({ schema, jSONSchemas }) => jSONSchemas ?? schema,
  'apiextensions.v1.JSONSchemaPropsOrBool': ({ schema, allows = false }) => schema ?? allows,
  'apiextensions.v1.JSONSchemaPropsOrStringArray': ({ schema, property }) => property ?? schema,
}

function isZero(value: unknown, type: string): boolean {
  if (type === 'api.resource.Quantity') return value === '0'
  return isRecord(value) ? Object.keys(value).length === 0 : !value
}

function readValue(reader: Reader, type: string, depth: number): unknown {
  const scalar = SCALARS[type]
  if (scalar) return scalar.read(reader)
  const fields = readMessage(reader.bytes(), MESSAGES[type] ?? {}, depth + 1)
  const form = JSON_FORMS[type]
  return form ? form(fields) : fields
}

function readMessage(bytes: Uint8Array, layout: Layout, depth: number): Fields {
  // A level of JSON is up to two of these: a map's entry, then its value.
  if (depth > 2 * MAX_NESTING) throw tooDeep()
  const reader = protobuf.Reader.create(bytes)
  const fields: Fields = {}
  while (reader.pos < reader.len) {
    const tag = reader.uint32()
    const field = layout[tag >>> 3]
    if (field) readField(reader, tag & 7, field, fields, depth)
    else if (tag >>> 3) reader.skipType(tag & 7)
    else throw new RangeError('field number 0')
  }
  return fields
}

function readField(reader: Reader, wireType: number, [name, type, role]: WireField, into: Fields, depth: number): void {
  const expected = role === 'map' ? DELIMITED : (SCALARS[type]?.wireType ?? DELIMITED)
  const isPacked = role === 'list' && expected !== DELIMITED && wireType === DELIMITED
  if (wireType !== expected && !isPacked) throw badRequest(`malformed protobuf: ${name} has the wrong wire type`)

  if (role === 'map') {
    const entry = readMessage(reader.bytes(), { 1: ['key', 'string', 'kept'], 2: ['value', type, 'kept'] }, depth + 1)
    into[name] ??= {}
    setField(into[name] as Fields, String(entry.key ?? ''), entry.value ?? SCALARS[type]?.zero ?? null)
  } else if (role === 'list') {
    into[name] ??= []
    const list = into[name] as unknown[]
    if (!isPacked) list.push(readValue(reader, type, depth))
    else
      for (const run = protobuf.Reader.create(reader.bytes()); run.pos < run.len; )
        list.push(readValue(run, type, depth))
  } else {
    const value = readValue(reader, type, depth)
    if (role === 'inline') Object.assign(into, value)
    else if (value !== undefined && (role === 'kept' || !isZero(value, type))) into[name] = value
  }
}

const tooDeep = (): StatusError => badRequest(`the protobuf body nests deeper than ${MAX_NESTING} levels`)

function decodeEnvelope(bytes: Uint8Array): Fields {
  const { apiVersion = '', kind = '', raw, encoding } = readMessage(bytes, MESSAGES.Envelope ?? {}, 0)
  if (encoding) throw badRequest('a protobuf body may not have a content encoding')
  // Clients send DeleteOptions under the version of whatever they delete.
  const definition = definitionOfKind(kind === 'DeleteOptions' ? 'v1' : String(apiVersion), String(kind))
  const layout = definition && MESSAGES[definition]
  if (!layout) {
    throw badRequest(`${JSON.stringify(`${apiVersion} ${kind}`.slice(0, 200))} is not a built-in kind: send it as JSON`)
  }
  const object = { apiVersion, kind, ...readMessage(raw instanceof Uint8Array ? raw : new Uint8Array(), layout, 0) }
  if (nestsDeeperThan(MAX_NESTING, object)) throw tooDeep()
  return object
}

/** The JSON form of an `application/vnd.kubernetes.protobuf` body. */
export function decodeProtobuf(bytes: Uint8Array): Record<string, unknown> {
  if (!MAGIC.equals(bytes.subarray(0, MAGIC.length)))
    throw badRequest('malformed protobuf: it does not start with "k8s"')
  try {
    return decodeEnvelope(bytes.subarray(MAGIC.length))
  } catch (error) {
    // The reader's and JSON.parse's own messages may quote the body.
    throw error instanceof StatusError ? error : badRequest('malformed protobuf: a field is cut short or badly encoded')
  }
}
