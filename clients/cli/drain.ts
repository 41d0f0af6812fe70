import { SECOND } from '../../shared/runtime/clock.ts'
import { type DrainProgress, drainProgress } from '../../shared/wire/admin.ts'
import type { HubClient } from './hub-client.ts'
import type { Waiting } from './placements.ts'
import { oneLine } from './text.ts'

const POLL_MS = SECOND

/** Starts the drain, and follows it until the member holds nothing. Giving up the wait does not end the drain. */
export async function drainMember(
  hub: HubClient,
  name: string,
  { timeoutSeconds, clock, say }: Omit<Waiting, 'goal'>,
): Promise<DrainProgress> {
  const path = `/v1/members/${name}/drain`
  const deadline = clock.now() + timeoutSeconds * SECOND
  await hub.post(path)
  for (let said: string[] = []; ; await clock.sleep(POLL_MS)) {
    const progress = await hub.get(path, drainProgress)
    if (!progress.draining) throw new Error(`${name} was uncordoned, which ended the drain`)
    if (progress.remaining === 0) return progress

    const lines = progress.first.map(({ placement, reason }) => oneLine(`${placement}: ${reason}`))
    for (const line of lines) if (!said.includes(line)) say(line)
    said = lines
    if (clock.now() > deadline) {
      const others = progress.remaining > 1 ? `, and ${progress.remaining - 1} more` : ''
      throw new Error(
        `${name} is not drained after ${timeoutSeconds} s: ${lines[0]}${others}. The drain goes on until \`hubless uncordon ${name}\``,
      )
    }
  }
}
