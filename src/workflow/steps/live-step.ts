import type { JsonObject } from '../../common/json.ts'
import { FanfoldError, faultOf, messageOf, type ErrorCode, type Fault } from '../../errors.ts'
import { seriesOf, type AgentOutcome, type AgentStart } from '../../events/events.ts'
import type { CallResult } from '../../store/records.ts'
import type { RunContext } from '../context.ts'
import { skipsCache, type Recorded } from '../resume/journal.ts'
import type { AcceptedStep, Step, StepControl, StepResult } from './step.ts'

/** How a step ended. With `errorCode`, the script gets `failure` as an error that it may catch. */
export interface StepAnswer {
  result: CallResult
  failure?: string
  errorCode?: ErrorCode
}

/** An error that the script may catch, and that is never replayed. */
type Refusal = { refusal: Fault }

/** With one of these, no other step could start either. */
export const ENDS_RUN: readonly ErrorCode[] = [
  'BUDGET_EXHAUSTED',
  'PRICE_UNKNOWN',
  'AUTH_FAILED',
  'QUOTA_EXHAUSTED',
  'MODEL_UNKNOWN',
  'MODEL_UNREACHABLE',
  'STORE_FAILED',
]

/** Runs one step of any kind, and records how it went. */
export class LiveStep implements StepControl {
  readonly seq: number
  cwd: string
  earlier: Recorded | undefined
  wantsNewAnswer: boolean
  isStartingOver = false
  /** Set while the step waits for a person. */
  onIdle: (() => void) | undefined
  readonly #run: RunContext
  readonly #step: Step
  readonly #onWait: () => void
  #controller = new AbortController()
  readonly #cleanUps: (() => unknown)[] = []
  readonly #releases: (() => void)[] = []
  #childId: string | undefined
  #attempts = 1
  /** The command that asked it to start over, and who waits to hear whether it did. */
  #retry: { command: number; settle(hasStartedOver: boolean): void } | undefined
  #cancelledFor: string | undefined
  #wrote = false
  #isChanging = false
  #reasonToStopLater: string | undefined
  #stopped: { reason: string; outcome: 'failed' | 'cancelled' } | undefined

  constructor(run: RunContext, { step, seq, key, earlier }: AcceptedStep, onWait: () => void) {
    this.#run = run
    this.#step = step
    this.#onWait = onWait
    this.seq = seq
    this.cwd = run.scope.cwd
    this.earlier = earlier
    this.wantsNewAnswer = skipsCache(run.journal.steps.get(key))
  }

  get attemptName(): string {
    return this.#attempts === 1 ? String(this.seq) : `${this.seq}-try${this.#attempts}`
  }

  /** It may have changed things that starting over would not undo. */
  get hasLastingChanges(): boolean {
    return this.#wrote && !this.#step.rollsBack
  }

  get signal(): AbortSignal {
    return this.#controller.signal
  }

  get isCancelled(): boolean {
    return this.#stopped?.outcome === 'cancelled'
  }

  /** Never rejects, and resolves only once the step has cleaned up. */
  async execute(): Promise<StepAnswer | Refusal> {
    let answer: StepAnswer | Refusal
    try {
      const { seq } = this
      if (seriesOf(seq) === 'step')
        this.#run.recorder.emit({ type: 'step-start', seq, grants: this.#step.grants ?? [] })
      answer = this.#finish(await this.#attempt())
    } catch (error) {
      answer = this.#fail(error)
    }
    this.onIdle = undefined
    await this.cleanUp()
    for (const release of this.#releases) release()
    this.#retry?.settle(false)
    return answer
  }

  /** Stops the attempt and begins another. Resolves to false if the step ends instead. */
  startOver(command: number): Promise<boolean> {
    if (this.#stopped) return Promise.resolve(false)
    return new Promise((settle) => {
      this.#retry = { command, settle }
      this.#stopped = { reason: 'It was told to start over.', outcome: 'cancelled' }
      this.#controller.abort()
    })
  }

  async cleanUp(): Promise<void> {
    for (const cleanUp of this.#cleanUps.splice(0).toReversed()) {
      try {
        await cleanUp()
      } catch (error) {
        this.#run.recorder.warn(messageOf(error))
      }
    }
  }

  stop(reason: string, outcome: 'failed' | 'cancelled'): void {
    if (outcome === 'cancelled') this.#cancelledFor ??= reason
    this.#stopped ??= { reason, outcome }
    this.#controller.abort()
  }

  /** Cancels the step as soon as no change of it is under way. */
  cancelBetweenChanges(reason: string): void {
    if (this.#isChanging) this.#reasonToStopLater = reason
    else this.stop(reason, 'cancelled')
  }

  setChanging(isChanging: boolean): void {
    this.#isChanging = isChanging
    if (this.#reasonToStopLater) this.cancelBetweenChanges(this.#reasonToStopLater)
  }

  willWrite(): void {
    const { recorder, record } = this.#run
    if (!this.#wrote && !record.dryRun) recorder.emit({ type: `${seriesOf(this.seq)}-wrote`, seq: this.seq })
    this.#wrote = true
    this.#commit()
  }

  note(facts: JsonObject): void {
    this.#run.recorder.emit({ type: 'facts-noted', seq: this.seq, facts })
    this.#commit()
  }

  defer(cleanUp: () => unknown): void {
    this.#cleanUps.push(cleanUp)
  }

  deferLast(release: () => void): void {
    this.#releases.push(release)
  }

  whenIdle(callback: () => void): void {
    this.onIdle = callback
    this.#onWait()
  }

  childStarted(facts: AgentStart): void {
    const { label, phase } = this.#step
    this.#childId = facts.childId
    this.#run.recorder.emit({ type: 'agent-start', seq: this.seq, label, phase, ...facts })
  }

  async #attempt(): Promise<StepResult> {
    const attempt = this.#step.run(this)
    // An answer that came in spite of the stop is paid for, and in a tree its work is committed.
    const isFinal = await attempt.then(
      ({ failure, fatal }) => failure === undefined || fatal !== undefined,
      () => false,
    )
    if (!this.#retry || isFinal) return attempt
    const { recorder, scope } = this.#run
    await this.cleanUp()
    const agent = recorder.view.agents[this.seq - 1]
    if (agent?.unconfirmed)
      this.#stopped = {
        reason: 'It was told to start over, and its stop could not be confirmed.',
        outcome: 'failed',
      }
    if (this.#cancelledFor) this.#stopped = { reason: this.#cancelledFor, outcome: 'cancelled' }
    if (agent?.unconfirmed || this.#cancelledFor) return attempt

    this.isStartingOver = true
    for (const release of this.#releases.splice(0)) release()
    if (agent?.branch)
      recorder.warn(
        `"${agent.label}" starts over. Its earlier changes are left on the branch ${agent.branch}.`,
      )
    const { command, settle } = this.#retry
    this.#attempts++
    this.#controller = new AbortController()
    this.#retry = this.#stopped = this.earlier = undefined
    this.isStartingOver = this.#isChanging = false
    this.wantsNewAnswer = true
    this.cwd = scope.cwd
    recorder.emit({ type: 'agent-retried', seq: this.seq, command })
    settle(true)
    return this.#attempt()
  }

  /** A change that the store does not know of could be repeated unasked. */
  #commit(): void {
    if (!this.#run.recorder.commit())
      throw new FanfoldError('STORE_FAILED', 'The store cannot record a change, so none is made.')
  }

  #finish({ cached, failure, fatal, summary, ...result }: StepResult): StepAnswer {
    delete result.unchanged
    if (cached) return this.#reuse(result, cached)
    const stopped = fatal ? undefined : this.#stopped
    const reason = failure === undefined ? undefined : (stopped?.reason ?? failure)
    if (reason === undefined) this.#end(result, 'completed', undefined, { summary })
    else this.#end(result, stopped?.outcome ?? 'failed', reason, { cutOff: fatal && true })
    if (fatal) this.#run.halt(fatal)
    return { result, failure: reason }
  }

  #reuse(result: CallResult, { model, ...cached }: NonNullable<StepResult['cached']>): StepAnswer {
    const { recorder, record, scope } = this.#run
    const { seq } = this
    recorder.step(seq, this.#step.request, result)
    recorder.emit({
      type: 'agent-reused',
      seq,
      from: { runId: record.id, seq },
      outcome: 'completed',
      cached,
      model,
      clock: Date.now(),
      spent: scope.ledger.spent.tokens,
      budgetTokens: record.settings.budget.tokens ?? null,
    })
    return { result }
  }

  #fail(error: unknown): StepAnswer | Refusal {
    const result = { value: null }
    if (this.#stopped) {
      this.#end(result, this.#stopped.outcome, this.#stopped.reason)
      return { result, failure: this.#stopped.reason }
    }
    const fault = faultOf(error, 'INTERNAL')
    const endsRun = ENDS_RUN.includes(fault.code)
    // An agent's error is one of its provider, so a resume always tries it again.
    const isReplayable = !endsRun && seriesOf(this.seq) === 'step'
    this.#end(result, 'failed', fault.message, isReplayable ? { errorCode: fault.code } : { cutOff: true })
    if (endsRun) this.#run.halt(fault)
    return isReplayable ? { result, failure: fault.message, errorCode: fault.code } : { refusal: fault }
  }

  #end(
    result: CallResult,
    outcome: AgentOutcome,
    reason?: string,
    how: { cutOff?: boolean; errorCode?: ErrorCode; summary?: string } = {},
  ): void {
    const { recorder } = this.#run
    const { seq } = this
    const { label, phase, request, writesApart } = this.#step
    const childId = this.#childId
    const neverStarted = seriesOf(seq) === 'agent' && childId === undefined
    // Set with the event, not after the clean-up, so that the journal finds the same results stale.
    if (this.#wrote && !writesApart && !(neverStarted && how.cutOff)) this.#run.afterWrite = true
    if (neverStarted && outcome !== 'completed')
      return recorder.emit({ type: 'agent-abandoned', seq, outcome, reason: reason ?? '' })
    recorder.step(seq, request, result)
    const end = { seq, label, phase, outcome, reason, ...how }
    recorder.emit(
      childId === undefined ? { type: 'step-end', ...end } : { type: 'agent-end', ...end, childId },
    )
  }
}
