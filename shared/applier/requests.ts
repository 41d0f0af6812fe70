import { isRecord, type KubeObject } from '../kube/object.ts'
import { type MemberApi, type MemberResponse, MemberUnreachable } from './member-api.ts'

const PAGE_SIZE = 250

export const succeeded = ({ status }: MemberResponse): boolean => status >= 200 && status < 300

/** The member answered, and said no. The message is its own. */
export class MemberRefusal extends Error {
  readonly status: number

  constructor({ status, body }: MemberResponse) {
    super(isRecord(body) && typeof body.message === 'string' ? body.message : `the member answered ${status}`)
    this.status = status
  }
}

export function bodyOf<T = KubeObject>(response: MemberResponse): T {
  if (succeeded(response)) return response.body as T
  const refusal = new MemberRefusal(response)
  throw response.status === 401
    ? new MemberUnreachable(`the member refuses our credential: ${refusal.message}`)
    : refusal
}

type Page = { items: KubeObject[] | null; metadata: { continue?: string } }
export type ListOptions = { labelSelector?: string; accept?: string; limit?: number }

/** A page at a time, so that a long list is never in memory whole. */
export async function* list(api: MemberApi, path: string, options: ListOptions = {}): AsyncGenerator<KubeObject> {
  const { labelSelector, accept, limit = PAGE_SIZE } = options
  const query = new URLSearchParams({ limit: String(limit), ...(labelSelector && { labelSelector }) })
  do {
    const page = bodyOf<Page>(await api({ method: 'GET', path: `${path}?${query}`, accept }))
    yield* page.items ?? []
    query.set('continue', page.metadata.continue ?? '')
  } while (query.get('continue'))
}
