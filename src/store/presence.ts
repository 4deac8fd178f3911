import { randomUUID } from 'node:crypto'
import { existsSync, mkdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { DatabaseSync, type DatabaseSyncInstance } from '@photostructure/sqlite'
import { FanfoldError, messageOf } from '../errors.ts'
import { isLocked } from './database.ts'

/**
 * Tells whether the holder of a run or session is alive. A holder keeps a lock on an empty file, which the
 * operating system drops the moment that its process ends: no lease runs out, and no reused pid misleads.
 */
export class Presence {
  readonly #id = randomUUID()
  readonly #folder: string
  #lock: DatabaseSyncInstance | undefined

  constructor(home: string) {
    this.#folder = join(home, 'alive')
  }

  /** The id to store as a holder. */
  announce(): string {
    if (this.#lock) return this.#id
    try {
      mkdirSync(this.#folder, { recursive: true, mode: 0o700 })
      const lock = new DatabaseSync(join(this.#folder, this.#id))
      lock.exec('PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE')
      this.#lock = lock
    } catch (cause) {
      const message = `Cannot write to ${this.#folder}: ${messageOf(cause)}. Free some disk space, or set FANFOLD_HOME to another folder.`
      throw new FanfoldError('STORE_FAILED', message, { cause })
    }
    return this.#id
  }

  isAlive(holder: string): boolean {
    if (holder === this.#id) return this.#lock !== undefined
    const path = join(this.#folder, holder)
    if (!existsSync(path)) return false
    let probe: DatabaseSyncInstance | undefined
    try {
      probe = new DatabaseSync(path, { readOnly: true })
      probe.exec('PRAGMA user_version')
    } catch (error) {
      if (isLocked(error)) return true
    } finally {
      probe?.close()
    }
    rmSync(path, { force: true })
    return false
  }

  close(): void {
    if (!this.#lock) return
    this.#lock.close()
    this.#lock = undefined
    rmSync(join(this.#folder, this.#id), { force: true })
  }
}
