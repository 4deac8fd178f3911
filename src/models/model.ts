import type { LanguageModelV3FunctionTool, LanguageModelV3Prompt } from '@ai-sdk/provider'
import type { Claim, Ledger } from '../budget/ledger.ts'
import { BYTES_PER_TOKEN, type Usage } from '../budget/usage.ts'
import type { Config } from '../config/schema.ts'
import type { Progress } from '../contract/provider.ts'
import type { Effort } from '../contract/scope.ts'
import { Answer } from './answer.ts'
import { describeFailure, failureOf, type RequestFailure } from './failure.ts'
import { gateFor, type Pass } from './gate.ts'
import { ModelLimits } from './limits.ts'
import { contextTokensOf, type Pricer, pricerFor, type TokenCounts } from './prices.ts'
import { type Client, CLIENTS } from './protocols.ts'
import { Retries } from './retries.ts'
import type { Route } from './route.ts'
import { transportFor } from './transport.ts'
import { entryOf, splitModel } from './vendors.ts'

/** A reasoning model, or a local one with a long prompt, can be silent for minutes. */
const DEFAULT_STALL_MS = 600_000

export interface Question {
  prompt: LanguageModelV3Prompt
  tools: LanguageModelV3FunctionTool[]
  /** The same for questions that start alike. */
  cacheKey: string
  inputTokens: { likely: number; atMost: number }
  maxTokens?: number
  effort?: Effort
  /** The server knows `maxTokens` only as `max_completion_tokens`. */
  renamesLimit?: boolean
}

export interface Asker {
  ledger: Ledger
  signal: AbortSignal
  report(progress: Progress): void
  /** `soFar` starts again with each attempt. */
  onText(delta: string, soFar: string): void
  /** Hears of every attempt that cost something. */
  onUsage(usage: Usage): void
}

type Attempt = { answer: Answer; usage: Usage } | { failure: RequestFailure }

const opened = new WeakMap<Config, Map<string, Promise<Model>>>()

/** Siblings share a model, and with it what one of them learns of its limits. */
export function openModel(route: Route, config: Config): Promise<Model> {
  const models = opened.get(config) ?? new Map<string, Promise<Model>>()
  const key = JSON.stringify([route.name, route.endpoint])
  const model = models.get(key) ?? connect(route, config)
  opened.set(config, models.set(key, model))
  return model
}

async function connect(route: Route, config: Config): Promise<Model> {
  const { name, id, endpoint } = route
  const fetch = transportFor(endpoint, config.stallMs ?? DEFAULT_STALL_MS)
  const [client, pricer, contextTokens] = await Promise.all([
    CLIENTS[endpoint.protocol](
      id,
      { baseURL: endpoint.baseUrl, apiKey: endpoint.apiKey ?? '', fetch },
      splitModel(name).vendor,
    ),
    pricerFor(name, config),
    contextTokensOf(name, config),
  ])
  const limits = new ModelLimits(contextTokens, entryOf(config.models, name)?.maxTokens)
  return new Model({ route, client, pricer, limits, retry: config.retry })
}

interface ModelParts {
  route: Route
  client: Client
  pricer: Pricer | undefined
  limits: ModelLimits
  retry: Config['retry']
}

/** A model behind its budget and its rate gate. */
export class Model {
  readonly route: Route
  readonly limits: ModelLimits
  readonly isPriced: boolean
  readonly #parts: ModelParts

  constructor(parts: ModelParts) {
    this.route = parts.route
    this.limits = parts.limits
    this.isPriced = parts.pricer !== undefined
    this.#parts = parts
  }

  /**
   * Asks until there is a whole answer. Rejects with a `RequestFailure` if this question cannot be answered,
   * and with a `FanfoldError` if no other could be either.
   */
  async ask(wanted: Question, asker: Asker): Promise<{ answer: Answer; usage: Usage }> {
    const { ledger, signal, report } = asker
    const { name, endpoint } = this.route
    const gate = gateFor(endpoint)
    const ticket = gate.ticket()
    const retries = new Retries(this.route, gate, this.#parts.retry)
    let isWaiting = false
    const wait = (cause: 'budget' | 'rate-limit' | 'retry', ms?: number, detail?: string): void => {
      isWaiting = true
      report({ type: 'wait', cause, until: ms === undefined ? ms : Math.round(Date.now() + ms), detail })
    }
    const onThrottled = (ms: number | undefined): void => wait('rate-limit', ms)

    for (let delayMs = 0; ;) {
      const question = this.#fit(wanted, asker)
      const reservation = await ledger.reserve(this.#claim(question), signal, () => wait('budget'))
      let pass: Pass | undefined
      try {
        pass = await gate.enter({ ticket, model: name, delayMs, signal, onThrottled })
        if (isWaiting) report({ type: 'active' })
        isWaiting = false
        const attempt = await this.#attempt(question, asker, pass, reservation.spend)
        if ('answer' in attempt) {
          gate.answered()
          return attempt
        }
        signal.throwIfAborted()
        const { failure } = attempt
        delayMs = this.limits.learn(failure, question, wanted) ? 0 : retries.after(failure, pass)
        if (delayMs > 0) wait('retry', delayMs, describeFailure(failure, endpoint.apiKey))
      } finally {
        pass?.leave()
        reservation.release()
      }
    }
  }

  #fit(question: Question, { ledger, report }: Asker): Question {
    const { name, endpoint } = this.route
    const effort = this.limits.effortFor(question.effort)
    if (effort !== question.effort) {
      const message = `${name} does not take the effort "${question.effort}", so it runs at ${effort ? `"${effort}"` : 'its default'}.`
      report({ type: 'warning', message })
    }
    // Only a bound on the output makes a claim true. With no budget to hold, the server knows its own limit best.
    const needsBound = this.isPriced || ledger.tokensLeft < Infinity || endpoint.protocol !== 'chat'
    const maxTokens = question.maxTokens ?? this.limits.maxTokens(needsBound)
    return { ...question, effort, maxTokens, renamesLimit: this.limits.renamesLimit }
  }

  #claim({ inputTokens: { atMost: inputTokens }, maxTokens: outputTokens = 0 }: Question): Claim {
    const { pricer } = this.#parts
    const tokens = { inputTokens, outputTokens }
    const usd = pricer ? Math.max(pricer(tokens), pricer({ ...tokens, cacheWriteTokens: inputTokens })) : null
    return { model: this.route.name, tokens: inputTokens + outputTokens, usd }
  }

  async #attempt(
    question: Question,
    asker: Asker,
    pass: Pass,
    spend: (usage: Usage) => void,
  ): Promise<Attempt> {
    const { client } = this.#parts
    const answer = new Answer()
    let failure: RequestFailure | undefined
    let hasBegun = false
    try {
      const { stream } = await client.model.doStream({
        prompt: question.prompt,
        // No tool choice is ever forced: DeepSeek and Claude reject that while they think.
        tools: question.tools,
        maxOutputTokens: question.maxTokens,
        providerOptions: client.options(question),
        abortSignal: asker.signal,
      })
      hasBegun = true
      pass.admitted()
      await answer.read(stream, (delta) => asker.onText(delta, answer.text))
    } catch (error) {
      failure = failureOf(error)
      const wasTurnedAway = answer.length === 0 && !['broken', 'stalled'].includes(failure.kind)
      if (!hasBegun || (wasTurnedAway && !asker.signal.aborted)) return { failure }
    }
    const usage = this.#usageOf(answer, question)
    asker.onUsage(usage)
    spend(usage)
    return failure ? { failure } : { answer, usage }
  }

  #usageOf({ reportedTokens, length }: Answer, question: Question): Usage {
    const { inputTokens, outputTokens } = reportedTokens
    const tokens: TokenCounts = {
      ...reportedTokens,
      inputTokens: inputTokens ?? question.inputTokens.likely,
      outputTokens: outputTokens ?? Math.ceil(length / BYTES_PER_TOKEN),
    }
    return {
      inputTokens: tokens.inputTokens,
      outputTokens: tokens.outputTokens,
      costUsd: this.#parts.pricer?.(tokens) ?? null,
      ...((inputTokens === undefined || outputTokens === undefined) && { estimated: true }),
    }
  }
}
