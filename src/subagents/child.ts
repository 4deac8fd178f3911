import { BYTES_PER_TOKEN, type Usage } from '../budget/usage.ts'
import { FanfoldError, messageOf } from '../errors.ts'
import { ChildMeter } from './meter.ts'
import type {
  Progress,
  ProviderRequest,
  SubagentProvider,
  SubagentResult,
  SubagentRun,
} from '../contract/provider.ts'
import { checkResult } from './result.ts'
import { canChangeThings, type Scope } from '../contract/scope.ts'
import type { SubagentRequest } from './service.ts'

interface ChildSpec {
  provider: SubagentProvider
  request: SubagentRequest
  parent: Scope
  /** From admission. */
  scope: Scope
  continueFrom?: string
  isolation?: ProviderRequest['isolation']
}

/** Holds one admitted child to the contract, whatever its provider does. It can be disposed at any time, even in mid-start. */
export class Child implements SubagentRun {
  /** The provider's own id, once it has started. */
  id: string
  /** Settles only for a child that started, and at the latest when it has been disposed. */
  readonly result: Promise<SubagentResult>
  readonly spec: ChildSpec
  readonly #controller = new AbortController()
  #resolve: (result: SubagentResult) => void = ignore
  #reject: (error: unknown) => void = ignore
  #meter: ChildMeter | undefined
  #starting: Promise<void> | undefined
  #refuseStart: (error: unknown) => void = ignore
  #run: SubagentRun | undefined
  #disposal: Promise<void> | undefined
  #settled = false
  #aborted = false

  constructor(spec: ChildSpec) {
    this.spec = spec
    this.id = spec.scope.id
    this.result = new Promise((resolve, reject) => {
      this.#resolve = resolve
      this.#reject = reject
    })
  }

  /** After a rejection, `dispose()` still waits for whatever the provider began. */
  start(): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#refuseStart = reject
      this.#starting = this.#launch().then(
        (run) => {
          this.#adopt(run)
          if (this.#aborted) reject(this.#cancellation())
          else resolve()
        },
        (error: unknown) => {
          this.#meter?.finish(undefined)
          reject(this.#aborted ? this.#cancellation() : error)
        },
      )
    })
  }

  #abort(): void {
    if (this.#settled || this.#aborted) return
    this.#aborted = true
    this.#controller.abort()
  }

  dispose(): Promise<void> {
    return (this.#disposal ??= this.#tearDown())
  }

  async #launch(): Promise<SubagentRun> {
    const { provider, request, parent, scope, continueFrom, isolation } = this.spec
    const { signal } = this.#controller
    const report = (progress: Progress): void => this.#report(progress)
    if (!provider.metersRequests) {
      const { ledger } = scope
      const reservation =
        ledger.reserveAtOnce() ??
        (await ledger.reserve(undefined, signal, () => report({ type: 'wait', cause: 'budget' })))
      this.#meter = new ChildMeter(scope.ledger, reservation, provider.name)
    }
    signal.throwIfAborted()
    if (!provider.reportsWrites && canChangeThings(scope.grants)) report({ type: 'write' })
    const run = await provider.start({
      prompt: request.prompt,
      signal,
      label: request.label,
      cwd: scope.cwd,
      grants: scope.grants,
      outputSchema: request.outputSchema,
      maxDepth: provider.capabilities.depthLimit ? scope.maxDepth : undefined,
      toolFilter: scope.toolFilter,
      persona: request.persona,
      agentOptions: request.agentOptions ?? {},
      mcpServers: request.mcpServers,
      continueFrom,
      isolation,
      scope,
      parent,
      report,
    })
    if (typeof run?.dispose === 'function') return run
    throw new FanfoldError('AGENT_START', 'A provider must resolve start() to { id, result, dispose }.')
  }

  #adopt(run: SubagentRun): void {
    this.#run = run
    this.id = run.id
    Promise.resolve(run.result).then(
      (result) => this.#settle(result),
      (error: unknown) => this.#fail(error),
    )
  }

  #cancellation(): FanfoldError {
    const { code, message } = this.#meter?.fatal ?? {
      code: 'CANCELLED',
      message: 'The child was cancelled before it started.',
    }
    return new FanfoldError(code, message)
  }

  #report(progress: Progress): void {
    if (progress.type === 'usage') {
      this.#meter?.progress(progress.usage)
      if (this.#meter?.fatal) this.dispose().catch(ignore)
    }
    this.spec.request.onProgress?.(progress)
  }

  #settle(given: SubagentResult): void {
    if (this.#settled) return
    let result: SubagentResult
    try {
      result = checkResult(given, this.spec.request.outputSchema, this.#aborted)
    } catch (error) {
      return this.#fail(error)
    }
    this.#settled = true
    this.#meter?.finish(result.usage ?? this.#estimate(result))
    const fatal = this.#meter?.fatal
    if (fatal) result.fatal ??= fatal
    if (fatal && result.stopReason === 'aborted')
      Object.assign(result, { stopReason: 'error', diagnostic: fatal.message })
    this.#resolve(result)
  }

  /** A child that reports no usage must not switch a budget off. */
  #estimate({ stopReason, text, structured }: SubagentResult): Usage | undefined {
    const { request, scope } = this.spec
    const { tokens, usd } = scope.settings.budget
    const isHeld = tokens !== undefined || typeof usd === 'number'
    if (!isHeld || stopReason !== 'completed' || this.#meter?.hasReports) return undefined
    const tokensIn = (part = ''): number => Math.ceil(Buffer.byteLength(part) / BYTES_PER_TOKEN)
    return {
      inputTokens: tokensIn(request.prompt),
      outputTokens: tokensIn(text || JSON.stringify(structured)),
      estimated: true,
    }
  }

  #fail(error: unknown): void {
    if (this.#settled) return
    if (this.#aborted) return this.#settle({ stopReason: 'aborted', text: '' })
    this.#settled = true
    this.#meter?.finish(undefined)
    // The owner may dispose the child without ever looking at its result.
    this.result.catch(ignore)
    this.#reject(error)
  }

  /** A child that is published after the deadline is still disposed. */
  async #disposeOnceStarted(): Promise<void> {
    // A report from inside `start` can lead here before `#starting` is set.
    await Promise.resolve()
    await this.#starting
    await this.#run?.dispose()
  }

  async #tearDown(): Promise<void> {
    this.#abort()
    const { provider, scope } = this.spec
    const deadline = Math.max(scope.settings.limits.disposeGraceMs, provider.disposeDeadlineMs ?? 0)
    let timer: NodeJS.Timeout | undefined
    try {
      await new Promise<void>((resolve, reject) => {
        timer = setTimeout(() => reject(new Error(`it took more than ${deadline} ms`)), deadline)
        Promise.resolve(this.#run ? this.#run.dispose() : this.#disposeOnceStarted()).then(resolve, reject)
      })
    } catch (cause) {
      const message = `Could not confirm that the child ${this.id} of "${provider.name}" has stopped: ${messageOf(cause)}`
      throw new FanfoldError('TEARDOWN_FAILED', message, { cause })
    } finally {
      clearTimeout(timer)
      if (!this.#settled) {
        // A start that ignores its signal must not hold its owner beyond the deadline.
        this.#refuseStart(this.#cancellation())
        // A result that is already on its way carries the partial output.
        await new Promise(setImmediate)
        this.#settle({ stopReason: 'aborted', text: '' })
      }
    }
  }
}

function ignore(): void {}
