import { accessSync, constants, existsSync, readFileSync, statSync } from 'node:fs'
import { delimiter, resolve } from 'node:path'

// A process can clear its environment, leave its session and lose its parent, but it keeps its resource limits.
// Linux has not enforced the limit on file locks since 2.4, so that limit is free to carry a mark.

const PRLIMIT = ['/usr/bin/prlimit', '/bin/prlimit', '/run/current-system/sw/bin/prlimit']
const LOCKS = /^Max file locks +(\S+) +(\S+)/m

interface Launch {
  command: string
  args: readonly string[]
  cwd: string
  env: Record<string, string>
}

/** The program and arguments that start `launch` with `mark` as a limit, where this machine can do that. */
export function withLimitMark(launch: Launch, mark: string): [string, string[]] {
  const prlimit = process.platform === 'linux' && PRLIMIT.find((path) => existsSync(path))
  // A missing program is started directly, so that it fails as a start and not as an exit code.
  return prlimit &&
    LOCKS.exec(readFileSync('/proc/self/limits', 'latin1'))?.[2] === 'unlimited' &&
    exists(launch)
    ? [prlimit, [`--locks=${mark}:`, '--', launch.command, ...launch.args]]
    : [launch.command, [...launch.args]]
}

/** The mark in the text of a /proc/PID/limits. */
export function limitMarkIn(limits: string): string[] {
  const soft = LOCKS.exec(limits)?.[1]
  return soft?.length === 18 ? [soft] : []
}

function exists({ command, cwd, env }: Launch): boolean {
  const folders = command.includes('/') ? ['.'] : (env.PATH ?? '/usr/bin:/bin').split(delimiter)
  return folders.some((folder) => {
    const file = resolve(cwd, folder, command)
    try {
      accessSync(file, constants.X_OK)
      return statSync(file).isFile()
    } catch {
      return false
    }
  })
}
