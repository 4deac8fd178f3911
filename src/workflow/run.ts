import type { Json } from '../common/json.ts'
import { Listeners } from '../common/listeners.ts'
import { faultOf, type Fault } from '../errors.ts'
import type { Outcome, RunEvent } from '../events/events.ts'
import { formatDuration } from '../events/format.ts'
import type { RunView } from '../events/view.ts'
import type { Guest, GuestInput, GuestMessage, GuestOptions, StepRequest } from '../sandbox/contract.ts'
import type { Meta } from '../script/meta.ts'
import type { SentCommand } from '../store/commands.ts'
import { withCapAdvice } from './cap-advice.ts'
import { lacks, type EngineServices, type RunContext } from './context.ts'
import { Deliveries } from './deliveries.ts'
import { openRun } from './open-run.ts'
import { outcomeOf, reasonToStop, type RunEnd } from './outcome.ts'
import type { Plan } from './plan.ts'
import { Recorder } from './recorder.ts'
import { markStale } from './resume/journal.ts'
import { recover, stopStrays } from './resume/recovery.ts'
import type { ResumeOptions, WorkflowRun } from './service.ts'
import { Steering } from './steering/live.ts'
import { Scheduler } from './steps/scheduler.ts'
import { TimeLimit } from './steps/time-limit.ts'
import { RunSpans } from '../tracing/run-spans.ts'
import { canWaitForChanges, closeAfterChanges } from './wind-down.ts'

/** One run, from the moment that it is recorded. Whatever happens, it ends in one outcome. */
export class Run implements WorkflowRun {
  readonly id: string
  readonly meta: Meta
  readonly result: Promise<Outcome>
  /** The id of the run whose agent started this one. */
  readonly above: string | undefined
  readonly steering: Steering
  readonly #context: RunContext
  readonly #scheduler: Scheduler
  #guest: Guest | undefined
  #lastCommand = 0
  #ending: RunEnd | undefined
  #stepsGone: Promise<void> | undefined
  #onEnding: (ending: RunEnd) => void = () => {}

  constructor(
    services: EngineServices,
    plan: Plan,
    options: ResumeOptions,
    onEvent: (event: RunEvent) => void,
  ) {
    const { record, provider, program, args } = plan
    const { writer, journal, scope, origin, budgetTokens } = openRun(services.store, plan, options.refresh)
    const halt = (fault: Fault): void => this.#end({ fault })
    const recorder = new Recorder(writer, halt)
    const above = scope.span ?? services.span
    const spans = above && !record.dryRun ? new RunSpans(above, record) : undefined
    if (spans) recorder.listeners.add((event) => spans.hear(event))
    recorder.listeners.add(onEvent)
    if (options.onEvent) recorder.listeners.add(options.onEvent)
    const commands = new Listeners<[SentCommand]>()
    commands.add(({ runId, command }) => {
      if (command.type === 'cancel' && runId === record.id) this.cancel(command.reason)
    })

    this.id = record.id
    this.meta = plan.meta
    this.above = options.parent?.runId
    this.#context = {
      services,
      record,
      scope,
      provider,
      recorder,
      spans,
      journal,
      commands,
      afterWrite: false,
      isInteractive: options.interactive === true,
      halt,
      stopForAnswers: () => this.#end({ waiting: true }),
    }
    const deliveries = new Deliveries(this.#context, origin, budgetTokens)
    const laterRuns = journal.runIds.slice(journal.runIds.indexOf(record.resumedFrom ?? '') + 1)
    const { refresh, keepFailures, sideEffects } = options
    this.#scheduler = new Scheduler(
      this.#context,
      { refresh, keepFailures, sideEffects, laterRuns },
      deliveries,
    )

    const ending = new Promise<RunEnd>((resolve) => (this.#onEnding = resolve))
    const unwatch = this.#watch(options.signal, record.settings.timeoutMs)
    recorder.emit({ type: 'start', budgetTokens })
    this.steering = new Steering(this.#context, this.#scheduler)
    if (plan.rerun) {
      for (const key of plan.rerun) markStale(journal.steps.get(key), 'requested')
      recorder.emit({ type: 'calls-stale', keys: plan.rerun, cause: 'requested' })
    }
    if (plan.warning) recorder.warn(plan.warning)
    if (plan.lacking) lacks(recorder, plan.lacking)
    const { limits } = record.settings
    const script = {
      program,
      args,
      limits,
      ...origin,
      spent: 0,
      recall: (id: number) => deliveries.recall(id),
    }
    const execution = this.#execute(script, refresh === true).catch((error: unknown) =>
      halt(faultOf(error, 'INTERNAL')),
    )
    this.result = ending.then(async (end) => {
      await Promise.all([this.#stepsGone, execution]).finally(unwatch)
      await this.#scheduler.end('value' in end)
      return this.#conclude(end)
    })
  }

  get view(): RunView {
    return this.#context.recorder.sharedView()
  }

  /** Takes the commands that have come from other processes since the last call. */
  readCommands(): void {
    for (const sent of this.#context.services.store.commands.read(this.id, this.#lastCommand)) {
      this.#lastCommand = sent.id
      this.#context.commands.tell(sent)
    }
  }

  cancel(reason = 'The run was cancelled.'): void {
    this.#end({ fault: { code: 'CANCELLED', message: String(reason) }, cancelled: true })
  }

  async dispose(): Promise<void> {
    this.cancel('The run was disposed.')
    await this.result
  }

  /** Returns the function that stops watching. */
  #watch(signal: AbortSignal | undefined, timeoutMs: number | undefined): () => void {
    const onAbort = (): void => this.cancel(typeof signal?.reason === 'string' ? signal.reason : undefined)
    signal?.addEventListener('abort', onAbort)
    const { halt, scope } = this.#context
    const message = `The run took more than its ${formatDuration(timeoutMs ?? 0)}. Raise --timeout.`
    const limit = timeoutMs
      ? new TimeLimit(timeoutMs, () => halt({ code: 'TIMEOUT', message }), scope.ledger.pause)
      : undefined
    return () => {
      signal?.removeEventListener('abort', onAbort)
      limit?.clear()
      this.steering.close()
    }
  }

  async #execute(script: GuestOptions, refresh: boolean): Promise<void> {
    const { record, recorder, services } = this.#context
    if (record.resumedFrom) {
      this.readCommands()
      await recover(this.#context, refresh, () => this.#ending !== undefined)
    }
    await this.#scheduler.begin()
    if (this.#ending) return
    const guest = (this.#guest = services.sandbox.open(script))

    for (let input: GuestInput = { replies: [], deliveries: [] }; !this.#ending;) {
      const output = guest.advance(input)
      // The commit overlaps the script's computing. The script's output is read only after the commit, so nothing
      // can follow from a result that a crash could still lose.
      recorder.commit()
      const { messages, end } = await output
      for (const message of messages) {
        if (this.#ending) return
        if (message.type === 'step') await this.#scheduler.take(message)
        else this.#record(message)
      }
      if (this.#ending) return
      if (end && 'value' in end) return this.#end({ value: await this.#finishValue(end.value) })
      if (end) return this.#end({ fault: withCapAdvice(end, record.settings.limits, script.program.body) })
      input = await this.#scheduler.next()
    }
  }

  #record(message: Exclude<GuestMessage, StepRequest>): void {
    const { recorder } = this.#context
    if (message.type === 'phase') recorder.emit({ type: 'phase', title: message.title })
    else if (message.type === 'log') recorder.emit({ type: 'log', message: message.message })
    else if (message.type === 'warning') recorder.warn(message.message)
    else if (message.type === 'row') recorder.emit({ type: 'emit', value: message.value })
    else if (message.type === 'failedCheck') recorder.emit({ type: 'check-failed', reason: message.reason })
    else recorder.emit({ type: 'item-dropped', label: message.label, reason: message.reason })
  }

  async #finishValue(value: Json): Promise<Json> {
    const { builtin, dryRun } = this.#context.record
    if (!builtin) return value
    const { finishBuiltin } = await import('../builtins/finish.ts')
    return finishBuiltin(value, this.#context.recorder.view.failures, dryRun)
  }

  /** The first ending stands. The script stops at once; the outcome waits for the steps to clean up. */
  #end(ending: RunEnd): void {
    const isGentle = canWaitForChanges(ending)
    if (this.#ending) {
      // A cancel or a timeout ends the wait for changes.
      if (!isGentle) void this.#scheduler.close(reasonToStop(this.#ending))
      return
    }
    this.#ending = ending
    this.#guest?.dispose()
    // Subagents on another model would otherwise work on, for as long as the steps wait for their changes.
    if (isGentle && 'fault' in ending) this.#context.scope.ledger.close(ending.fault)
    const reason = reasonToStop(ending)
    this.#stepsGone = isGentle
      ? closeAfterChanges(this.#scheduler, this.#context.recorder, reason)
      : this.#scheduler.close(reason)
    this.#onEnding(ending)
  }

  async #conclude(ending: RunEnd): Promise<Outcome> {
    const { record, recorder, services, journal, scope } = this.#context
    // After an error, remote children of earlier runs are left running, for the next resume to take up.
    if (
      record.resumedFrom &&
      !record.dryRun &&
      ('value' in ending || ('fault' in ending && ending.cancelled))
    ) {
      const problems = await stopStrays(
        services.subagents,
        journal,
        scope,
        (step) => step.reattachable === true,
      )
      for (const problem of problems) recorder.warn(problem)
    }
    return recorder.end(outcomeOf(record, recorder.view, ending), (fault) => {
      services.store.runs.giveUp(this.id)
      return outcomeOf(record, recorder.view, { fault })
    })
  }
}
