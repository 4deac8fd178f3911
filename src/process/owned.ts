import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync } from 'node:fs'
import type { Socket } from 'node:net'
import type { Readable, Writable } from 'node:stream'
import { FanfoldError, messageOf } from '../errors.ts'
import { endsWithin } from '../common/teardown.ts'
import { windowsProgram, withoutBatchFile } from './batch-files.ts'
import { type Keeper, posixKeeper, windowsKeeper } from './keeper.ts'
import { withLimitMark } from './limit-mark.ts'
import { newMark, runPrefix, withMark } from './marks.ts'
import { ProcessTree } from './tree.ts'
import { forget, watch } from './watchdog.ts'

// Together these stay under the default `disposeGraceMs`.
const CANCEL_DEADLINE_MS = 1000
const EOF_GRACE_MS = 1000
const GRACE_MS = 2000

const EXIT_DEADLINE_MS = 5000

const WINDOWS = process.platform === 'win32'

export interface OwnedOptions {
  command: string
  args: readonly string[]
  cwd: string
  /** The whole environment. Build it with `withoutCredentials`. */
  env: Record<string, string>
  /** Lets `endProcessesOf` find the tree after this process has died. */
  runId?: string
  /** The program exits with 0 only once all its descendants are gone, so there is then no need to search for them. */
  exitsLast?: boolean
}

export interface StopOptions {
  /** The protocol's own cancel, tried first. */
  cancel?(): Promise<void>
  /** How long the first process gets to exit after its input has closed. */
  eofGraceMs?: number
  /** The time between SIGTERM and SIGKILL. */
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

/** Rejects with `MISSING_DEPENDENCY` if there is no such program, and `AGENT_START` if it cannot start. */
export async function spawnOwned(options: OwnedOptions): Promise<OwnedProcess> {
  const program = WINDOWS ? windowsProgram(options.command, options.env) : options.command
  const [command, args] = withoutBatchFile(program, options.args)
  const mark = newMark(options.runId)
  // The watchdog hears first, so that there is no moment at which a crash would leave the child behind.
  if (!WINDOWS) watch({ mark })
  try {
    const child = spawn(...withLimitMark({ ...options, command, args }, mark), {
      cwd: options.cwd,
      env: withMark(options.env, mark),
      detached: !WINDOWS,
      windowsHide: true,
    })
    const { pid, stdin, stdout, stderr } = child
    if (pid === undefined) throw (await once(child, 'error'))[0]

    const keeper = WINDOWS ? windowsKeeper(child, pid) : posixKeeper(child, pid, mark, options.exitsLast)
    const exited: OwnedProcess['exited'] = new Promise((resolve) => {
      child.once('exit', (code, signal) => resolve({ code, signal }))
    })
    // A write to a child that has gone fails with EPIPE. Its owner learns of that from `exited`.
    stdin.on('error', () => {})

    let stopping: Promise<void> | undefined
    const owned: OwnedProcess = {
      pid,
      stdin,
      stdout,
      stderr,
      exited,
      stop: (how = {}) =>
        (stopping ??= stop(owned, keeper, how).catch((cause: unknown) => {
          stopping = undefined
          throw teardownError(cause)
        })),
    }
    return owned
  } catch (cause) {
    forget(mark)
    throw startError(options, cause)
  }
}

/** Ends whatever is left of these runs' processes. Rejects with `TEARDOWN_FAILED` if that cannot be confirmed. */
export async function endProcessesOf(runIds: readonly string[]): Promise<void> {
  if (WINDOWS || runIds.length === 0) return
  await new ProcessTree(runIds.map(runPrefix)).end(GRACE_MS).catch((cause: unknown) => {
    throw teardownError(cause)
  })
}

async function stop(owned: OwnedProcess, keeper: Keeper, how: StopOptions): Promise<void> {
  const { cancel, eofGraceMs = EOF_GRACE_MS, graceMs = GRACE_MS } = how
  keeper.look()
  if (cancel)
    await endsWithin(Promise.race([Promise.resolve().then(cancel), owned.exited]), CANCEL_DEADLINE_MS)
  owned.stdin.end()
  await endsWithin(owned.exited, eofGraceMs)
  await keeper.end(graceMs)
  if (!(await endsWithin(owned.exited, EXIT_DEADLINE_MS)))
    throw new Error(`process ${owned.pid} has not exited`)
  // A process that was handed these pipes, and is not ours, must not keep Fanfold alive.
  setTimeout(() => [owned.stdout, owned.stderr].forEach((pipe) => (pipe as Socket).unref()), 1000).unref()
}

function teardownError(cause: unknown): FanfoldError {
  if (cause instanceof FanfoldError) return cause
  const message = `Cannot confirm that every child process has ended: ${messageOf(cause)}. Check with ps.`
  return new FanfoldError('TEARDOWN_FAILED', message, { cause })
}

function startError({ command, cwd }: OwnedOptions, cause: unknown): FanfoldError {
  const { code } = cause as NodeJS.ErrnoException
  if (code === 'ENOENT' && existsSync(cwd)) {
    const message = `Cannot start ${command}: there is no such program. Install it, or give its full path.`
    return new FanfoldError('MISSING_DEPENDENCY', message, { cause })
  }
  const problem =
    code === 'ENOENT'
      ? `the folder ${cwd} does not exist`
      : code === 'EACCES'
        ? 'it is not executable'
        : messageOf(cause)
  return new FanfoldError('AGENT_START', `Cannot start ${command}: ${problem}.`, { cause })
}
