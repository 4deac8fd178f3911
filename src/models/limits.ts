import type { Effort } from '../contract/scope.ts'
import type { RequestFailure } from './failure.ts'

const DEFAULT_MAX_TOKENS = 32_000
const LEAST_MAX_TOKENS = 1000

interface Asked {
  maxTokens?: number
  effort?: Effort
  renamesLimit?: boolean
}

/** What a model accepts. No table knows every model, so its refusals, which cost nothing, fill the gaps. */
export class ModelLimits {
  contextTokens: number
  /** OpenAI's reasoning models refuse `max_tokens` in chat completions, and many other servers know nothing else. */
  renamesLimit = false
  readonly #configuredMaxTokens: number | undefined
  #acceptedMaxTokens = DEFAULT_MAX_TOKENS
  readonly #refusedEfforts = new Set<Effort>()

  constructor(contextTokens = Infinity, maxTokens?: number) {
    this.contextTokens = contextTokens
    this.#configuredMaxTokens = maxTokens
  }

  /** The output limit of a request that sets none. */
  maxTokens(needsBound: boolean): number | undefined {
    const bound = Math.min(this.#acceptedMaxTokens, Math.ceil(this.contextTokens / 4))
    return this.#configuredMaxTokens ?? (needsBound ? bound : undefined)
  }

  effortFor(wanted: Effort | undefined): Effort | undefined {
    if (wanted === undefined || !this.#refusedEfforts.has(wanted)) return wanted
    return wanted === 'xhigh' || wanted === 'max' ? this.effortFor('high') : undefined
  }

  /** True if the request that was `sent` would now be made differently, and is worth making again. */
  learn({ kind, message }: RequestFailure, sent: Asked, wanted: Asked): boolean {
    if (kind !== 'rejected' && kind !== 'overflow') return false
    if (!sent.renamesLimit && /max_tokens.*not supported.*max_completion_tokens/.test(message)) {
      this.renamesLimit = true
      return true
    }
    if (kind === 'rejected' && sent.effort && /effort|reasoning|think/i.test(message)) {
      this.#refusedEfforts.add(sent.effort)
      return true
    }
    const context = /maximum context length is (\d+)/.exec(message)?.[1]
    if (context) this.contextTokens = Math.min(this.contextTokens, Number(context))
    if (sent.maxTokens === undefined || wanted.maxTokens !== undefined) return false
    if (kind === 'rejected' && /max_\w*tokens/.test(message) && sent.maxTokens > LEAST_MAX_TOKENS) {
      this.#acceptedMaxTokens = Math.min(this.#acceptedMaxTokens, Math.floor(sent.maxTokens / 2))
    }
    return (this.maxTokens(true) ?? Infinity) < sent.maxTokens
  }
}
