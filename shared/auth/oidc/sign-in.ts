import { decodeJwt, type JWTPayload, jwtVerify } from 'jose'
import { StatusError, unauthorized } from '../../kube/errors.ts'
import { ownField } from '../../kube/json.ts'
import type { Clock } from '../../runtime/clock.ts'
import { messageOf } from '../../runtime/logger.ts'
import type { Level } from '../../workspaces/lineage.ts'
import { AUTHENTICATED, type Identity } from '../identity.ts'
import type { Grant } from '../roles.ts'
import type { IssuerKeys } from './keys.ts'
import { type AccessGrant, GRANTS, PROVIDERS, type Provider, providerOf } from './kinds.ts'

const ALGORITHMS = ['RS', 'PS', 'ES'].flatMap((family) => [256, 384, 512].map((bits) => family + bits))
const CLOCK_TOLERANCE_SECONDS = 30
const MAX_TOKEN_KIB = 16
/** It becomes the author of log entries. */
const SUBJECT = /^\P{C}{1,300}$/u

/** `provedAt` is for a session: the time as of which the token's age is judged. */
type Deps = { clock: Clock; keysOf: IssuerKeys; provedAt?: number }
/** Who one provider says that the bearer is. */
type Person = { subject: string; groups: string[] }

/** Unverified. Nothing if the bearer is no JSON Web Token. It throws if the bearer is too long to read. */
export function claimedIssuer(bearer: string): string | undefined {
  if (bearer.length > MAX_TOKEN_KIB * 1024) throw unauthorized(`the token is over the limit of ${MAX_TOKEN_KIB} KiB`)
  try {
    const { iss } = decodeJwt(bearer)
    return typeof iss === 'string' ? iss : undefined
  } catch {
    return undefined
  }
}

function personIn(claims: JWTPayload, { subjectClaim, groupsClaim, requiredClaims = [] }: Provider['spec']): Person {
  const unmet = requiredClaims.find(({ claim, value }) => {
    const held = ownField(claims, claim)
    return (typeof held === 'string' ? held : JSON.stringify(held)) !== value
  })
  if (unmet) throw new Error(`its "${unmet.claim}" claim is not the one required`)
  const subject = ownField(claims, subjectClaim)
  if (typeof subject !== 'string' || !SUBJECT.test(subject))
    throw new Error(`its "${subjectClaim}" claim must be 1 to 300 printable characters`)
  if (subjectClaim === 'email' && String(claims.email_verified ?? true) !== 'true')
    throw new Error('its email address is not verified')
  return { subject, groups: [ownField(claims, groupsClaim)].flat().filter((group) => typeof group === 'string') }
}

async function verify(
  { clock, keysOf, provedAt }: Deps,
  bearer: string,
  { spec }: Provider,
): Promise<Person | StatusError> {
  try {
    const { payload } = await jwtVerify(bearer, keysOf(spec), {
      issuer: spec.issuer,
      audience: spec.audiences,
      algorithms: [...ALGORITHMS, 'EdDSA', 'Ed25519'],
      requiredClaims: ['exp'],
      currentDate: new Date(provedAt ?? clock.now()),
      clockTolerance: CLOCK_TOLERANCE_SECONDS,
    })
    return personIn(payload, spec)
  } catch (error) {
    return error instanceof StatusError ? error : unauthorized(`the ID token is refused: ${messageOf(error)}`)
  }
}

const isFor = ({ subjects = [], groups = [] }: AccessGrant['spec'], person: Person): boolean =>
  groups.some((group) => person.groups.includes(group)) ||
  subjects.some((each) => (each.endsWith('*') ? person.subject.startsWith(each.slice(0, -1)) : each === person.subject))

/** A grant counts only on the word of the very provider that it names, whichever other one has accepted the token. */
export async function oidcIdentity(deps: Deps, bearer: string, issuer: string, asked: Level[]): Promise<Identity> {
  const verdicts = new Map<Provider, Promise<Person | StatusError>>()
  function verdictOf(provider: Provider): Promise<Person | StatusError> {
    const verdict = verdicts.get(provider) ?? verify(deps, bearer, provider)
    verdicts.set(provider, verdict)
    return verdict
  }

  async function grantedIn(levels: readonly Level[]): Promise<Grant[]> {
    const { ws, read } = levels.at(-1) as Level
    const granted: Grant[] = []
    for (const each of (await read()).list(GRANTS) as AccessGrant[]) {
      const { path, name } = providerOf(each, ws.path)
      const home = await levels.find((level) => level.ws.path === path)?.read()
      const provider = home?.get(PROVIDERS, '', name) as Provider | undefined
      const person = provider?.spec.issuer === issuer && (await verdictOf(provider))
      if (person && !(person instanceof StatusError) && isFor(each.spec, person)) granted.push(each.spec)
    }
    return granted
  }

  let refusal: StatusError | undefined
  for (const { ws, read } of asked) {
    const providers = ((await read()).list(PROVIDERS) as Provider[]).filter(({ spec }) => spec.issuer === issuer)
    for (const provider of providers.sort((a, b) => a.metadata.name.localeCompare(b.metadata.name))) {
      const person = await verdictOf(provider)
      if (person instanceof StatusError) refusal = person
      else {
        const named = (name: string): string => `oidc:${ws.path}/${provider.metadata.name}/${name}`
        const user = { username: named(person.subject), groups: [...person.groups.map(named), AUTHENTICATED] }
        return { client: 'user', user, grantedIn }
      }
    }
  }
  throw refusal ?? unauthorized("no IdentityProvider in this workspace or above it has the ID token's issuer")
}
