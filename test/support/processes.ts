import { execFileSync } from 'node:child_process'
import { randomInt } from 'node:crypto'
import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { onTestFinished } from 'vitest'

/** The running processes, as `{ pid, parent, command }`. Zombies are left out. */
export function processes() {
  if (!existsSync('/proc/self')) {
    const table = execFileSync('ps', ['-A', '-ww', '-o', 'pid=,ppid=,stat=,command='], { encoding: 'utf8' })
    return [...table.matchAll(/^ *(\d+) +(\d+) +[^Z\s]\S* +(.*)$/gm)].map(([, pid, parent, command]) => ({
      pid: Number(pid),
      parent: Number(parent),
      command,
    }))
  }
  return readdirSync('/proc').flatMap((pid) => {
    try {
      const command = readFileSync(`/proc/${pid}/cmdline`, 'utf8').replaceAll('\0', ' ').trim()
      const parent = Number(/^PPid:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1])
      return command && Number(pid) ? [{ pid: Number(pid), parent, command }] : []
    } catch {
      return []
    }
  })
}

export function isRunning(pid) {
  return processes().some((entry) => entry.pid === pid)
}

/**
 * A `sleep` command that no one else runs, and the pids of those who run it now, inside a sandbox too.
 * What is left of them is killed after the test.
 */
export function sleeper() {
  const command = `sleep 300.${randomInt(2 ** 47)}`
  const pids = () => processes().flatMap((entry) => (entry.command === command ? [entry.pid] : []))
  onTestFinished(() => pids().forEach((pid) => process.kill(pid, 'SIGKILL')))
  return { command, pids }
}
