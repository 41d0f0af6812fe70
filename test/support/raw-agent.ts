import { generateKeyPairSync, randomUUID, sign } from 'node:crypto'
import { challengeMessage } from '../../shared/wire/join.ts'
import type { TestHub } from './hub.ts'

/** Speaks the agent's protocol step by step, so that a test can say what the real agent never would. */
export function rawAgent(
  hub: Pick<TestHub, 'call' | 'token'> & { hub: Pick<TestHub['hub'], 'clock'> },
  name: string,
  clusterUid: string = randomUUID(),
) {
  const { publicKey, privateKey } = generateKeyPairSync('ed25519')
  const agent = {
    clusterUid,
    id: { workspace: '', uid: '' },
    credential: '',
    async enrol(token: string, more: object = {}) {
      const reply = await hub.call(
        'POST',
        '/v1/join',
        { name, clusterUid, publicKey: publicKey.export({ format: 'jwk' }).x, ...more },
        token,
      )
      if (reply.status === 200) agent.id = reply.body
      return reply
    },
    async signedChallenge() {
      const { challenge = '' } = (await hub.call('POST', '/v1/credentials/challenge', agent.id)).body
      return {
        ...agent.id,
        challenge,
        signature: sign(null, challengeMessage(agent.id, challenge), privateKey).toString('base64url'),
      }
    },
    async renew() {
      const reply = await hub.call('POST', '/v1/credentials', await agent.signedChallenge())
      if (reply.status === 200) agent.credential = reply.body.credential
      return reply
    },
    call: (method: string, path: string, body?: unknown) => hub.call(method, path, body, agent.credential),
    beat: (more: object = {}) =>
      agent.call('POST', '/v1/heartbeat', { agentVersion: 'test', time: hub.hub.clock.now(), ...more }),
    works: async (request: object = {}) => (await agent.call('POST', '/v1/works', request)).body,
    async join(more: object = {}) {
      await agent.enrol(await hub.token(), more)
      await agent.renew()
      await agent.beat()
      return agent
    },
  }
  return agent
}
