import { closeSync, fdatasync, openSync, realpathSync } from 'node:fs'
import { promisify } from 'node:util'
import { messageOf } from '../../shared/runtime/logger.ts'

export type WalSync = {
  /** Notes that the WAL has something new. */
  touch(): void
  /** Resolves once everything noted before the call is on disk. */
  synced(): Promise<void>
  close(): Promise<void>
}

/**
 * Syncs a database's WAL off the main thread, once for all who wait. That is enough: SQLite syncs the database
 * itself before it reuses the WAL, keeps the same WAL file while it is open, and holds no lock on that file.
 */
export function openWalSync(databasePath: string): WalSync {
  const path = `${realpathSync(databasePath)}-wal`
  const descriptor = openSync(path, 'r+')
  // A killed process may have left commits that never reached the disk.
  let written = 1
  let durable = 0
  let running: Promise<void> | undefined

  // A failure stays in `running` for good: the kernel may have dropped the pages, so a later success would lie.
  async function sync(): Promise<void> {
    const covered = written
    await promisify(fdatasync)(descriptor).catch((cause) => {
      throw new Error(`cannot sync ${path}; check the disk and restart: ${messageOf(cause)}`, { cause })
    })
    durable = covered
    running = undefined
  }

  async function synced(): Promise<void> {
    const needed = written
    while (durable < needed) {
      running ??= sync()
      await running
    }
  }

  return {
    touch: () => void written++,
    synced,
    close: () => synced().finally(() => closeSync(descriptor)),
  }
}
