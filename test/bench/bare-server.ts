// The floor for heartbeats: the same server and framework, answering without doing anything.
import { createServer } from 'node:https'
import { serve } from '@hono/node-server'
import { Hono } from 'hono'
import { ensureCertificates } from '../../infra/local/certificates.ts'
import { systemClock } from '../../shared/runtime/clock.ts'

const { certPem: cert, keyPem: key } = await ensureCertificates(process.argv[2] as string, ['127.0.0.1'], systemClock)
const { fetch } = new Hono().post('/v1/heartbeat', async (c) => c.json({ time: (await c.req.json()).time }))
serve({ fetch, createServer, serverOptions: { cert, key }, hostname: '127.0.0.1', port: 0 }, ({ port }) =>
  console.log(port),
)
