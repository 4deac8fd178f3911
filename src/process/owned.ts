// PENDING: the signatures are the contract; the owner of this file writes the bodies and deletes this line.
import type { Readable, Writable } from 'node:stream'

export interface OwnedOptions {
  command: string
  args: readonly string[]
  cwd: string
  /** The whole environment. Build it with `withoutCredentials`. */
  env: Record<string, string>
  /** Lets `endProcessesOf` find the tree after this process has died. */
  runId?: string
}

export interface StopOptions {
  /** The protocol's own cancel, tried first. */
  cancel?(): Promise<void>
  eofGraceMs?: number
  graceMs?: number
}

/** A process and all its descendants. They do not outlive Fanfold. */
export interface OwnedProcess {
  readonly pid: number
  readonly stdin: Writable
  readonly stdout: Readable
  readonly stderr: Readable
  /** The exit of the first process. Never rejects. */
  readonly exited: Promise<{ code: number | null; signal: string | null }>
  /** Cancel, EOF, SIGTERM, SIGKILL, each with a deadline. Resolves once the whole tree is gone, else rejects with `TEARDOWN_FAILED`. Safe to repeat. */
  stop(options?: StopOptions): Promise<void>
}

export async function spawnOwned(_options: OwnedOptions): Promise<OwnedProcess> {
  throw new Error('pending')
}

/** Ends whatever is left of these runs' processes. Rejects with `TEARDOWN_FAILED` if that cannot be confirmed. */
export async function endProcessesOf(_runIds: readonly string[]): Promise<void> {}
