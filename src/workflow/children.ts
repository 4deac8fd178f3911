import { passesFilter } from '../subagents/scope.ts'
import type { RunContext } from './context.ts'
import type { Answer, Call, LiveCall } from './live-call.ts'
import { concurrencyByCpus, IN_PROCESS_CONCURRENCY, Slots } from './slots.ts'

const WRITING_TOOLS = ['write', 'edit', 'shell']

/** The live calls of one run: it queues them, runs them in slots, and stops them. */
export class Children {
  /** A child that wrote has finished, so what earlier runs recorded no longer describes the workspace. */
  afterWrite = false
  readonly #run: RunContext
  readonly #onAnswer: (call: Call, answer: Answer) => void
  readonly #slots: Slots<LiveCall>
  /** With no limit set, children that are processes follow the CPU count while others wait on the network. */
  readonly #processSlots: Slots<LiveCall>
  readonly #running = new Set<LiveCall>()
  #writers = 0
  #onIdle: (() => void)[] = []

  constructor(run: RunContext, onAnswer: (call: Call, answer: Answer) => void) {
    this.#run = run
    this.#onAnswer = onAnswer
    const limit = run.scope.settings.limits.maxConcurrentAgents
    const slotsOf = (size: number): Slots<LiveCall> =>
      new Slots(size || concurrencyByCpus(), (live) => this.#execute(live))
    this.#slots = slotsOf(limit ?? IN_PROCESS_CONCURRENCY)
    this.#processSlots = limit === undefined ? slotsOf(0) : this.#slots
  }

  add(live: LiveCall): void {
    const slots = live.spec.provider.startsProcess ? this.#processSlots : this.#slots
    slots.add(live)
  }

  /** Removes and returns the calls that have not started. */
  takeQueued(): LiveCall[] {
    return [...this.#slots.takeQueued(), ...this.#processSlots.takeQueued()]
  }

  stopRunning(reason: string): void {
    for (const live of this.#running) live.stop(reason)
  }

  idle(): Promise<void> {
    return new Promise((resolve) => (this.#running.size === 0 ? resolve() : this.#onIdle.push(resolve)))
  }

  async #execute(live: LiveCall): Promise<void> {
    this.#running.add(live)
    const sharesTree = this.#checkRights(live)
    if (sharesTree && ++this.#writers === 2) {
      this.#run.recorder.warn(
        "Several agents may write to the workspace at once. A write to a file that changed since that agent read it is refused, but shell commands and external agents are not checked. Use isolation: 'worktree' to keep them apart.",
      )
    }
    const answer = await live.execute()
    if (sharesTree) this.#writers--
    if (live.wrote) this.afterWrite = true
    this.#running.delete(live)
    this.#onAnswer(live.call, answer)
    if (this.#running.size === 0) for (const resolve of this.#onIdle.splice(0)) resolve()
  }

  /** Warns of a call that asks for more than it is granted, and tells whether it can write to the shared workspace. */
  #checkRights({ call, spec: { scope } }: LiveCall): boolean {
    const { recorder } = this.#run
    const { isolation, tools } = call.options
    const canWrite = scope.grants.includes('write')
    const named = tools && scope.toolFilter?.allow
    if (!canWrite && (isolation || named?.includes('write') || named?.includes('edit'))) {
      recorder.warn(
        'The script asks for agents that change files, but they are read-only. Give --allow write.',
      )
    }
    if (named?.includes('shell') && !scope.grants.some((grant) => grant.endsWith('shell'))) {
      recorder.warn('The script asks for the shell tool, which is not granted. Give --allow shell.')
    }
    return canWrite && !isolation && WRITING_TOOLS.some((tool) => passesFilter(scope.toolFilter, tool))
  }
}
