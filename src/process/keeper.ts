import { type ChildProcess, execFile } from 'node:child_process'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { FanfoldError } from '../errors.ts'
import { startOf } from './table.ts'
import { ProcessTree } from './tree.ts'
import { forget, watch } from './watchdog.ts'

/** Keeps track of one child's descendants, as well as the operating system allows. */
export interface Keeper {
  /** Notes who belongs to the tree now, before a parent's exit hides that. */
  look(): void
  end(graceMs: number): Promise<void>
}

export function posixKeeper(child: ChildProcess, pid: number, mark: string, exitsLast = false): Keeper {
  const started = startOf(pid)
  const tree = new ProcessTree([mark], started)
  const look = (endedLeaders?: number[]) => {
    try {
      tree.scan(endedLeaders)
    } catch {
      // `end` scans again, and reports a table that cannot be read.
    }
  }
  if (started) {
    tree.adopt(pid, started)
    watch({ mark, leader: { pid, started } })
  }
  let ended = false
  const isGone = () => ended || (exitsLast && child.exitCode === 0)
  child.once('exit', () => {
    if (isGone()) return
    look([pid])
    watch({ mark })
  })
  return {
    // A program that waits for all its descendants loses none of them.
    look: exitsLast ? () => {} : look,
    async end(graceMs) {
      // Until Node has seen the exit, the pid cannot have gone to another process.
      if (isRunning(child)) look([pid])
      if (!isGone()) await tree.end(graceMs)
      ended = true
      forget(mark)
    },
  }
}

export function windowsKeeper(child: ChildProcess, pid: number): Keeper {
  return {
    look() {},
    async end() {
      if (!isRunning(child)) return
      const taskkill = join(process.env.SystemRoot ?? 'C:\\Windows', 'System32', 'taskkill.exe')
      try {
        await promisify(execFile)(taskkill, ['/pid', String(pid), '/t', '/f'], {
          timeout: 5000,
          windowsHide: true,
        })
      } catch (cause) {
        if (!isRunning(child)) return
        throw new FanfoldError('TEARDOWN_FAILED', `Process ${pid} could not be ended. End it yourself.`, {
          cause,
        })
      }
    },
  }
}

function isRunning(child: ChildProcess): boolean {
  return child.exitCode === null && child.signalCode === null
}
