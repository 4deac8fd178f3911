import { type Fault, faultOf, messageOf } from '../errors.ts'
import type { Guest, GuestOptions, Reply, StepOutput } from './contract.ts'
import { CANCELLED, sandboxFailed, timedOut } from './faults.ts'
import { idsIn, type PackedValue, packValue, splitStamps, stampsOf, unpackOutput } from './packing.ts'
import type { Pool } from './pool.ts'
import type { Answer, Input, Start } from './protocol.ts'
import type { Tenant, Thread } from './thread.ts'

/** Workers that may die under one step before the run gives up. */
const MAX_CRASHES = 5
/** A rebuild is sent in parts, so that a long run's results are never all in memory. */
const REPLAY_PART = { inputs: 1000, text: 8 * 2 ** 20 }

/**
 * The host's side of a guest. A guest is deterministic, so when it loses its worker it is rebuilt on another
 * by giving it the same inputs again and discarding what it says.
 */
export class HostedGuest implements Guest, Tenant {
  readonly syncTimeoutMs: number
  rebuildMs = 0
  readonly #pool: Pool
  readonly #options: GuestOptions
  readonly #onEnd: () => void
  /** The inputs of all finished steps, with results as their stamps alone. */
  #history: (Reply | number[])[] = []
  #start: Start | undefined
  #started = false
  /** `known` counts the inputs in `#history` that this seat has been sent. */
  #place: { thread: Thread; seat: number; known: number; replaying: boolean } | undefined
  #step: { inputs: Input[]; crashes: number; resolve(output: StepOutput): void } | undefined
  #end: StepOutput['end']

  constructor(pool: Pool, options: GuestOptions, onEnd: () => void) {
    this.#pool = pool
    this.#options = options
    this.#onEnd = onEnd
    this.syncTimeoutMs = options.limits.syncTimeoutMs
  }

  step({ replies, deliveries }: Parameters<Guest['step']>[0]): Promise<StepOutput> {
    return new Promise((resolve) => {
      if (this.#end) return resolve({ messages: [], end: this.#end })
      const step = { inputs: [...replies] as Input[], crashes: 0, resolve }
      this.#step = step
      this.#guarded(() => {
        const values = deliveries.map(({ value }) => packValue(value))
        if (values.length > 0) step.inputs.push({ type: 'results', stamps: stampsOf(deliveries), values })
        this.#advance()
      })
    })
  }

  dispose(): void {
    this.#fail(CANCELLED)
  }

  answered({ output, ms }: Answer): void {
    if (this.#place?.replaying) {
      if (!output.end) return this.#guarded(() => this.#advance())
      const cause = 'fault' in output.end ? output.end.fault.code : 'it returned early'
      return this.#fail(sandboxFailed(`the script could not be rebuilt on another worker (${cause})`))
    }
    if (output.end) return this.#finish(unpackOutput(output))

    const step = this.#step
    if (!step || !this.#place) return
    for (const input of step.inputs) this.#history.push(input.type === 'results' ? input.stamps : input)
    this.#place.known = this.#history.length
    this.#started = true
    this.rebuildMs += ms
    this.#step = undefined
    step.resolve(unpackOutput(output))
  }

  evicted(crash?: string): void {
    this.#leave()
    if (!this.#step) return
    if (crash === undefined || ++this.#step.crashes < MAX_CRASHES) this.#guarded(() => this.#advance())
    else this.#fail(sandboxFailed(`its worker died ${MAX_CRASHES} times in a row (${crash})`))
  }

  timedOut(): void {
    this.#fail(timedOut(this.syncTimeoutMs))
  }

  /** Posts the next part of a rebuild, or else the step itself. */
  #advance(): void {
    if (!this.#step) return
    const start = this.#place ? undefined : this.#startOnce()
    if (!this.#place) {
      const thread = this.#pool.pick()
      this.#place = { thread, seat: thread.seat(this), known: 0, replaying: false }
    }
    const place = this.#place
    place.replaying = place.known < this.#history.length || (this.#started && start !== undefined)
    const inputs = place.replaying ? this.#recall(place.known) : this.#step.inputs
    if (place.replaying) place.known += inputs.length
    place.thread.post({ type: 'step', seat: place.seat, start, inputs, replay: place.replaying })
    this.#pool.wake()
  }

  /** Copied at the first step, so that a rebuild is not misled by changes to the caller's objects. */
  #startOnce(): Start {
    const { program, args, limits, seed, clock, spent, budgetTokens } = this.#options
    const { maxItemsPerCall, syncTimeoutMs, memoryMb } = limits
    return (this.#start ??= {
      program,
      args: JSON.stringify(args),
      limits: { maxItemsPerCall, syncTimeoutMs, memoryMb },
      seed,
      clock,
      spent,
      budgetTokens,
    })
  }

  /** One input for each entry of `#history` in the next part. An entry that does not fit becomes two. */
  #recall(from: number): Input[] {
    const inputs: Input[] = []
    const room = { ...REPLAY_PART }
    const isFull = (): boolean => room.inputs <= 0 || room.text <= 0
    for (const entry of this.#history.slice(from, from + REPLAY_PART.inputs)) {
      if (isFull()) break
      if (!Array.isArray(entry)) {
        inputs.push(entry)
        continue
      }
      const values: PackedValue[] = []
      for (const id of idsIn(entry)) {
        if (isFull()) break
        const value = packValue(this.#options.recall(id))
        values.push(value)
        room.inputs--
        room.text -= (typeof value === 'string' ? value : value[0]).length
      }
      const [stamps, rest] = splitStamps(entry, values.length)
      if (rest.length > 0) this.#history.splice(from + inputs.length, 1, stamps, rest)
      inputs.push({ type: 'results', stamps, values })
    }
    return inputs
  }

  #guarded(action: () => void): void {
    try {
      action()
    } catch (error) {
      const fault = faultOf(error, 'SANDBOX_FAILED')
      this.#fail(fault.code === 'SANDBOX_FAILED' ? sandboxFailed(messageOf(error)) : fault)
    }
  }

  #fail(fault: Fault): void {
    if (!this.#end) this.#finish({ messages: [], end: { fault } })
  }

  #finish(output: StepOutput): void {
    this.#end = output.end
    this.#leave()
    this.#history = []
    this.#step?.resolve(output)
    this.#step = undefined
    this.#onEnd()
  }

  #leave(): void {
    if (!this.#place) return
    this.#place.thread.leave(this.#place.seat)
    this.#place = undefined
    this.#pool.wake()
  }
}
