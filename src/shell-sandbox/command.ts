import { randomUUID } from 'node:crypto'
import { finished } from 'node:stream/promises'
import { endsWithin } from '../common/teardown.ts'
import { type OwnedOptions, spawnOwned } from '../process/owned.ts'
import { CommandOutput, type OutputLimit } from './output.ts'

/** Only a process outside the tree can hold the output open this long. */
const DRAIN_DEADLINE_MS = 3000
/** A command that left no background process is gone by then, and needs no signal. */
const EXIT_GRACE_MS = 50

export interface CommandRequest {
  /** A string goes to bash. A list is the program and its arguments. */
  command: string | readonly string[]
  /** What it reads from stdin. */
  input?: string
  timeoutMs?: number
  /** Gives both streams, in order, as `stdout`. */
  mergeOutput?: boolean
  /** For each stream. */
  keep: OutputLimit
}

export interface CommandResult {
  stdout: string
  stderr: string
  /** The middle of a stream was left out, and a line there says so. */
  truncated: boolean
  /** The exit code, which is 127 for a missing program and 128 plus the number of a signal. */
  status: number | 'timeout' | 'killed'
  /** Set if it could write, and was seen to write nothing, except perhaps in these folders, which are not watched. */
  unchanged?: { except: string[] }
}

export interface CommandLaunch extends Pick<OwnedOptions, 'cwd' | 'env' | 'runId' | 'exitsLast'> {
  /** The words of the sandbox, if there is one. */
  wrapper: string[]
  shell: string
}

/**
 * Node's pipes are sockets, on which `> /dev/stderr` fails, so each stream goes through a real pipe. A background
 * process can hold those open, so the end of the command is announced in the output itself.
 */
function scriptFor({ input, mergeOutput }: CommandRequest, token: string): string {
  // With `exec`, the first word is a program and never one of the shell's own commands.
  const run = `(exec "$@") ${input === undefined ? '</dev/null' : ''} 3>&-; set -- $?; echo ${token} $1`
  const source = input === undefined ? '' : 'cat | '
  return mergeOutput
    ? `${source}{ ${run}; } 2>&1 | cat`
    : `${source}{ { ${run}; echo ${token} $1 >&2; } 2>&1 >&3 | cat >&2; } 3>&1 | cat`
}

/** Settles only once all that the command started is gone. */
export async function launchCommand(
  request: CommandRequest,
  { wrapper, shell, ...options }: CommandLaunch,
  signal: AbortSignal,
): Promise<CommandResult> {
  const { command, input, timeoutMs, mergeOutput, keep } = request
  signal.throwIfAborted()
  const token = randomUUID()
  const words = typeof command === 'string' ? [shell, '-c', command] : command
  // The token is in two halves, so that a listing of processes does not hold it.
  const script = scriptFor(request, `${token.slice(0, 8)}''${token.slice(8)}`)
  const [program = shell, ...args] = [...wrapper, shell, '-c', script, shell, ...words]
  const child = await spawnOwned({ ...options, command: program, args })
  child.stdin.end(input)
  const out = new CommandOutput(token, keep)
  const err = mergeOutput ? out : new CommandOutput(token, keep)
  const streams = [child.stdout, child.stderr]
  const hasEnded = () => out.exitCode !== undefined && err.exitCode !== undefined

  let wake = () => {}
  let timedOut = false
  const timer = timeoutMs && setTimeout(() => ((timedOut = true), wake()), timeoutMs)
  await new Promise<void>((resolve) => {
    wake = resolve
    for (const stream of streams) {
      stream.setEncoding('utf8').on('data', (chunk: string) => {
        ;(stream === child.stdout ? out : err).add(chunk)
        if (hasEnded()) wake()
      })
    }
    void child.exited.then(wake)
    signal.addEventListener('abort', wake)
    if (signal.aborted) wake()
  })
  clearTimeout(timer)
  signal.removeEventListener('abort', wake)

  await child.stop({ eofGraceMs: hasEnded() ? EXIT_GRACE_MS : 0, graceMs: 1000 })
  await endsWithin(Promise.all(streams.map((stream) => finished(stream))), DRAIN_DEADLINE_MS)
  for (const stream of streams) stream.destroy()
  signal.throwIfAborted()
  const stdout = out.finish()
  const stderr = mergeOutput ? { text: '', truncated: false } : err.finish()
  return {
    stdout: stdout.text,
    stderr: stderr.text,
    truncated: stdout.truncated || stderr.truncated,
    status: timedOut ? 'timeout' : (out.exitCode ?? 'killed'),
  }
}
