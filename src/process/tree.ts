import { setTimeout as sleep } from 'node:timers/promises'
import { FanfoldError } from '../errors.ts'
import { type ProcessEntry, processTable } from './table.ts'

const KILL_DEADLINE_MS = 5000

/**
 * The processes that carry one of some marks, with their children and the others in their sessions. A tree
 * begins in a session of its own, and no outsider can join a session.
 */
export class ProcessTree {
  readonly #prefixes: readonly string[]
  /** No member is older than the first, which saves reading the marks of most processes. */
  readonly #since: number | undefined
  /** Start times by pid, so that a member stays one when it loses its marks and its parent. */
  readonly #known = new Map<number, string>()

  /** Each of `prefixes` is a whole mark, or the part that a run's marks share. */
  constructor(prefixes: readonly string[], firstStarted?: string) {
    this.#since = process.platform === 'linux' && firstStarted ? Number(firstStarted) : undefined
    this.#prefixes = prefixes
  }

  adopt(pid: number, started: string): void {
    this.#known.set(pid, started)
  }

  /** Finds the members. `endedLeaders` have only just ended, so a session that has such a pid is still theirs. */
  scan(endedLeaders: readonly number[] = []): number[] {
    const table = processTable()
    const ownSession = table.find(({ pid }) => pid === process.pid)?.session
    let others = table.filter(({ session }) => session !== ownSession)
    const sessions = new Set(endedLeaders.filter((leader) => !table.some(({ pid }) => pid === leader)))
    const members = new Set<number>()

    let found = others.filter((entry) => sessions.has(entry.session) || this.#recognises(entry))
    while (found.length > 0) {
      for (const { pid, session, started } of found) {
        members.add(pid)
        // Session 0 stands for any session that began outside this pid namespace.
        if (session > 0) sessions.add(session)
        this.adopt(pid, started)
      }
      others = others.filter(({ pid }) => !members.has(pid))
      found = others.filter(({ parent, session }) => members.has(parent) || sessions.has(session))
    }
    return [...members]
  }

  /** SIGTERM, then SIGKILL after `graceMs`. Resolves once no member is left. */
  async end(graceMs: number): Promise<void> {
    const killAt = performance.now() + graceMs
    const asked = new Set<number>()
    let giveUpAt = Infinity
    for (let pause = 5; ; pause = Math.min(pause * 2, 200)) {
      let members = this.scan()
      // One scan can miss a process that forks and exits while the table is being read.
      if (members.length === 0) members = this.scan()
      if (members.length === 0) return

      const now = performance.now()
      if (now > giveUpAt) {
        throw new FanfoldError(
          'TEARDOWN_FAILED',
          `These processes survived SIGKILL and may still change things: ${members.join(', ')}. End them yourself; they may belong to another user.`,
        )
      }
      if (now >= killAt) giveUpAt = Math.min(giveUpAt, now + KILL_DEADLINE_MS)
      for (const pid of members) {
        if (now >= killAt) send(pid, 'SIGKILL')
        else if (!asked.has(pid)) send(pid, 'SIGTERM')
        asked.add(pid)
      }
      await sleep(pause)
    }
  }

  #recognises({ pid, started, marks }: ProcessEntry): boolean {
    if (this.#known.get(pid) === started) return true
    if (this.#since !== undefined && Number(started) < this.#since) return false
    return marks().some((mark) => this.#prefixes.some((prefix) => mark.startsWith(prefix)))
  }
}

function send(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal)
  } catch {
    // It has ended, or may not be signalled. The next scan tells which.
  }
}
