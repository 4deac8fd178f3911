import { FanfoldError, faultOf, messageOf, type ErrorCode, type Fault } from '../errors.ts'
import type { AgentOutcome } from '../events/events.ts'
import { formatDuration } from '../events/format.ts'
import type { Json } from '../json.ts'
import type { CallRequest, CallResult } from '../store/records.ts'
import { Child, type ChildSpec } from '../subagents/child.ts'
import type { Progress, StopReason, SubagentResult } from '../subagents/provider.ts'
import { clip } from '../text.ts'
import type { Worktree } from '../workspace/worktree.ts'
import type { CallOptions } from './call-options.ts'
import { lacks, type RunContext } from './context.ts'
import { placeholderProvider } from './dry-run.ts'

/** A call that the run has accepted. */
export interface Call {
  seq: number
  /** The guest's id for it. */
  id: number
  key: string
  label: string
  phase?: string
  asked: CallRequest
  options: CallOptions
}

/** What the script gets: a value, or an error that it may catch. */
export type Answer = { value: Json } | { fault: Fault }

/** With one of these, no other child could start either. */
const ENDS_RUN: readonly ErrorCode[] = [
  'BUDGET_EXHAUSTED',
  'PRICE_UNKNOWN',
  'AUTH_FAILED',
  'QUOTA_EXHAUSTED',
  'MODEL_UNKNOWN',
  'MODEL_UNREACHABLE',
  'STORE_FAILED',
]

const STOPPED: Record<Exclude<StopReason, 'completed'>, string> = {
  error: 'It ended with an error',
  aborted: 'It was aborted',
  'max-tokens': 'It reached its token limit',
  refusal: 'The model refused',
}

const MAX_DETAIL_LENGTH = 200

/** One call that runs a child: from its worktree and its start to its recorded result and its disposal. */
export class LiveCall {
  readonly call: Call
  readonly spec: ChildSpec
  /** It may have changed things. A dry run sets this where it expects that. */
  wrote = false
  readonly #run: RunContext
  #child: Child | undefined
  /** Why the run stopped it, or that its own time ran out. */
  #stopped: { reason: string; outcome: 'failed' | 'cancelled' } | undefined
  #onStop: (() => void) | undefined

  constructor(run: RunContext, call: Call, spec: ChildSpec) {
    this.#run = run
    this.call = call
    this.spec = spec
  }

  /** Never rejects, and resolves only when the child is gone or that has been reported as unconfirmed. */
  async execute(): Promise<Answer> {
    const { isolation, timeoutMs } = this.call.options
    let worktree: Worktree | undefined
    let timer: NodeJS.Timeout | undefined
    let answer: Answer
    try {
      if (isolation) worktree = await this.#isolate()
      if (timeoutMs)
        timer = setTimeout(
          () => this.stop(`It ran out of time: its timeoutMs is ${formatDuration(timeoutMs)}.`, 'failed'),
          timeoutMs,
        )
      const child = await this.#start(worktree)
      answer = await child.result.then(
        (result) => this.#finish(child, result),
        (error: unknown) => this.#break(child, error),
      )
    } catch (error) {
      answer = this.#abandon(error)
    }
    clearTimeout(timer)
    try {
      await this.#child?.dispose()
    } catch (error) {
      this.#run.recorder.emit({ type: 'agent-unconfirmed', seq: this.call.seq })
      this.#run.recorder.warn(`"${this.call.label}" may still be running. ${messageOf(error)}`)
    }
    if (worktree) await this.#keepChanges(worktree)
    return answer
  }

  stop(reason: string, outcome: 'failed' | 'cancelled' = 'cancelled'): void {
    this.#stopped ??= { reason, outcome }
    this.#child?.dispose().then(this.#onStop, this.#onStop)
  }

  async #isolate(): Promise<Worktree | undefined> {
    const { record, recorder, services } = this.#run
    const { cwd } = this.spec.scope
    const { createWorktree, worktreeProblem } = await import('../workspace/worktree.ts')
    if (record.dryRun) {
      const problem = await worktreeProblem(cwd)
      if (problem) lacks(recorder, problem)
      return undefined
    }
    const isolation = { runId: record.id, seq: this.call.seq }
    if (this.spec.provider.makesWorktrees) {
      this.spec.isolation = isolation
      return undefined
    }
    const worktree = await createWorktree({ home: services.store.home, cwd, ...isolation })
    if (worktree.dirty)
      recorder.warn('The workspace has uncommitted changes. Worktrees start from HEAD, without them.')
    return worktree
  }

  async #start(worktree: Worktree | undefined): Promise<Child> {
    if (this.#stopped) throw new FanfoldError('CANCELLED', this.#stopped.reason)
    const { record, recorder, services } = this.#run
    const { seq, label, phase, options } = this.call
    const { spec } = this
    const { request, scope } = spec
    request.onProgress = (progress) => this.#report(progress)
    // Nobody has seen this scope yet, and copying it for each of many quick calls is measurably slow.
    const ledger = scope.ledger.observed((usage) => recorder.emit({ type: 'agent-usage', seq, usage }))
    Object.assign(scope, { ledger, cwd: worktree?.cwd ?? scope.cwd })
    if (record.dryRun) spec.provider = placeholderProvider
    const child = (this.#child = new Child(spec))
    // A start that ignores its signal must not hold the run beyond the teardown's deadline.
    await new Promise<void>((resolve, reject) => {
      this.#onStop = reject
      child.start().then(resolve, reject)
    })
    recorder.emit({
      type: 'agent-start',
      seq,
      label,
      phase,
      childId: child.id,
      provider: spec.provider.name,
      model: request.agentOptions?.model ?? (spec.provider === this.#run.provider ? record.model : undefined),
      agentType: options.agentType,
      depth: scope.depth,
      grants: scope.grants,
    })
    services.subagents.announce(child, spec)
    return child
  }

  #finish(child: Child, result: SubagentResult): Answer {
    const { stopReason, text, reads, fatal } = result
    let value: Json = null
    if (stopReason === 'completed') {
      value = this.call.options.schema ? (result.structured as Json) : text
      this.#end(child, { value, reads }, 'completed')
    } else {
      const stopped = fatal ? undefined : this.#stopped
      const reason = stopped?.reason ?? fatal?.message ?? reasonOf(stopReason, result.diagnostic)
      this.#end(
        child,
        { value, partial: text || undefined, reads },
        stopped?.outcome ?? 'failed',
        reason,
        fatal && true,
      )
    }
    if (fatal) this.#run.halt(fatal)
    return { value }
  }

  #break(child: Child, error: unknown): Answer {
    const fault = this.#faultOf(error, 'AGENT_RESULT', 'gave no usable result')
    this.#end(child, { value: null }, 'failed', fault.message, true)
    return this.#refuse(fault)
  }

  #abandon(error: unknown): Answer {
    const { recorder } = this.#run
    const { seq } = this.call
    if (this.#stopped) {
      recorder.emit({ type: 'agent-abandoned', seq, ...this.#stopped })
      return { value: null }
    }
    const fault = this.#faultOf(error, 'AGENT_START', 'could not start')
    recorder.emit({ type: 'agent-abandoned', seq, outcome: 'failed', reason: fault.message })
    return this.#refuse(fault)
  }

  #faultOf(error: unknown, code: ErrorCode, what: string): Fault {
    const fault = faultOf(error, code)
    return ENDS_RUN.includes(fault.code)
      ? fault
      : { code, message: `"${this.call.label}" ${what}: ${fault.message}` }
  }

  #refuse(fault: Fault): Answer {
    if (ENDS_RUN.includes(fault.code)) this.#run.halt(fault)
    return { fault }
  }

  #end(child: Child, result: CallResult, outcome: AgentOutcome, reason?: string, cutOff?: boolean): void {
    const { seq, label, phase, asked } = this.call
    this.#run.recorder.result(seq, asked, result)
    this.#run.recorder.emit({
      type: 'agent-end',
      seq,
      label,
      phase,
      childId: child.id,
      outcome,
      reason,
      cutOff,
    })
  }

  #report(progress: Progress): void {
    const { recorder } = this.#run
    const { seq } = this.call
    switch (progress.type) {
      case 'tool':
        recorder.emit({
          type: 'agent-tool',
          seq,
          name: clip(progress.name, MAX_DETAIL_LENGTH),
          detail: brief(progress.detail),
        })
        return
      case 'wait':
        recorder.emit({
          type: 'agent-wait',
          seq,
          cause: progress.cause,
          until: progress.until,
          detail: brief(progress.detail),
        })
        return
      case 'active':
        recorder.emit({ type: 'agent-active', seq })
        return
      case 'model':
        recorder.emit({ type: 'agent-model', seq, model: progress.model })
        return
      case 'branch':
        recorder.emit({ type: 'worktree', seq, branch: progress.branch })
        return
      case 'warning':
        return recorder.warn(progress.message)
      case 'write':
        if (!this.wrote) recorder.emit({ type: 'agent-wrote', seq })
        this.wrote = true
        // A change that the store does not know of could be repeated unasked.
        if (!recorder.commit())
          throw new FanfoldError('STORE_FAILED', 'The store cannot record a change, so none is made.')
    }
  }

  async #keepChanges(worktree: Worktree): Promise<void> {
    const { recorder, record } = this.#run
    const { seq, label } = this.call
    try {
      const branch = await worktree.finish(`${label}\n\nMade by agent ${seq} of Fanfold run ${record.id}.`)
      if (branch) recorder.emit({ type: 'worktree', seq, branch })
    } catch (error) {
      recorder.warn(messageOf(error))
    }
  }
}

function reasonOf(stopReason: Exclude<StopReason, 'completed'>, diagnostic: string | undefined): string {
  if (!diagnostic) return `${STOPPED[stopReason]} (${stopReason}).`
  return stopReason === 'error' ? diagnostic : `${STOPPED[stopReason]} (${stopReason}): ${diagnostic}`
}

function brief(detail: string | undefined): string | undefined {
  return detail && clip(detail, MAX_DETAIL_LENGTH)
}
