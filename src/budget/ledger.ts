import type { Budget } from '../config/settings.ts'
import { FanfoldError } from '../errors.ts'
import { tokensOf, type Usage } from './usage.ts'

export const DEFAULT_CEILING_USD = 20

export interface Amount {
  tokens: number
  usd: number
}

/** The most that a request can use. `usd` is `null` when the price is unknown. */
export interface Claim {
  model: string
  tokens: number
  usd: number | null
}

export interface Reservation {
  /** Records usage, and keeps the reservation. */
  spend(usage: Usage): void
  /** Frees the reservation. Safe to repeat. */
  release(): void
}

export interface LedgerOptions {
  budget?: Budget
  maxAgents?: number
  /** What earlier runs of the same work spent. */
  spent?: Amount
}

/** The limits and running totals of one run or session. */
class Account {
  readonly spent: Amount
  readonly reserved: Amount = { tokens: 0, usd: 0 }
  readonly limit: Amount
  readonly explicitUsd: boolean
  readonly maxAgents: number
  /** The most that one reservation has used: the stand-in for a claim that is unknown or proved too low. */
  readonly largest: Amount = { tokens: 0, usd: 0 }
  readonly waiting = new Set<() => void>()
  /** Whether `largest` rests on anything yet. */
  hasMeasured = false
  open = 0
  agents = 0

  constructor({ budget = { usd: 'none' }, maxAgents = Infinity, spent }: LedgerOptions) {
    this.spent = { tokens: 0, usd: 0, ...spent }
    this.explicitUsd = typeof budget.usd === 'number'
    this.limit = {
      tokens: budget.tokens ?? Infinity,
      usd: budget.usd === 'none' ? Infinity : (budget.usd ?? DEFAULT_CEILING_USD),
    }
    this.maxAgents = maxAgents
  }

  get exhausted(): boolean {
    return this.spent.tokens >= this.limit.tokens || this.spent.usd >= this.limit.usd
  }

  shareFor(claim: Claim | undefined): Amount {
    return {
      tokens: Math.max(claim?.tokens ?? 0, this.largest.tokens),
      usd: claim?.usd === null ? 0 : Math.max(claim?.usd ?? 0, this.largest.usd),
    }
  }

  /** What does not fit beside others goes alone, so the budget is spent in full and overshot by one request at most. */
  admits(claim: Claim | undefined): boolean {
    if (this.open === 0) return true
    if (this.exhausted) return false
    const explicit = this.explicitUsd || this.limit.tokens < Infinity
    // A claim is only a guess until the server has shown how it counts, and that it keeps to the output limit.
    if (explicit && !this.hasMeasured) return false
    const share = this.shareFor(claim)
    return (
      this.spent.tokens + this.reserved.tokens + share.tokens <= this.limit.tokens &&
      this.spent.usd + this.reserved.usd + share.usd <= this.limit.usd
    )
  }

  exhaustion(): FanfoldError {
    const { spent, limit } = this
    const message =
      spent.tokens >= limit.tokens
        ? `The budget of ${limit.tokens} tokens is spent (${spent.tokens} used). Raise it with --budget-tokens.`
        : `The ${this.explicitUsd ? 'budget' : 'default ceiling'} of $${limit.usd} is spent ($${spent.usd.toFixed(4)} used). Raise it with --budget-usd, or lift it with --budget-usd none.`
    return new FanfoldError('BUDGET_EXHAUSTED', message)
  }
}

/** Counts spend and agents for a tree of children. Whatever it admits also counts in every ledger above it. */
export class Ledger {
  /** Innermost first. */
  readonly #accounts: readonly Account[]
  readonly #observers: readonly ((usage: Usage) => void)[]

  private constructor(accounts: readonly Account[], observers: readonly ((usage: Usage) => void)[]) {
    this.#accounts = accounts
    this.#observers = observers
  }

  static open(options: LedgerOptions = {}): Ledger {
    return new Ledger([new Account(options)], [])
  }

  /** A ledger with limits of its own, inside this one's. */
  nested(options: LedgerOptions): Ledger {
    return new Ledger([new Account(options), ...this.#accounts], this.#observers)
  }

  /** The same ledger, telling `observer` of whatever is spent through the returned view. */
  observed(observer: (usage: Usage) => void): Ledger {
    return new Ledger(this.#accounts, [observer, ...this.#observers])
  }

  get spent(): Readonly<Amount> {
    return this.#accounts[0]?.spent ?? { tokens: 0, usd: 0 }
  }

  get tokensLeft(): number {
    return Math.max(0, Math.min(...this.#accounts.map(({ limit, spent }) => limit.tokens - spent.tokens)))
  }

  /** The error to end with, if a budget is spent. */
  exhaustion(): FanfoldError | undefined {
    return this.#accounts.find((account) => account.exhausted)?.exhaustion()
  }

  /** Counts one more agent, or throws `AGENT_CAP`. */
  admitAgent(): void {
    const full = this.#accounts.find((account) => account.agents >= account.maxAgents)
    if (full) {
      throw new FanfoldError(
        'AGENT_CAP',
        `The limit of ${full.maxAgents} agents is reached. Raise it with --max-agents (limits.maxTotalAgents).`,
      )
    }
    for (const account of this.#accounts) account.agents++
  }

  /** Throws `PRICE_UNKNOWN` if a dollar budget was set, since it could not be held for this model. */
  refuseUnpriced(model: string): void {
    if (!this.#accounts.some((account) => account.explicitUsd)) return
    throw new FanfoldError(
      'PRICE_UNKNOWN',
      `A dollar budget cannot be held, because the price of ${model} is unknown. Give its price under "models" in the config file, or use --budget-tokens.`,
    )
  }

  /**
   * Waits until a request fits. Pass no claim when its size cannot be known, as for a whole external child.
   * Rejects with `BUDGET_EXHAUSTED` only once nothing is in flight, so that no paid request is cut short.
   */
  async reserve(claim: Claim | undefined, signal: AbortSignal, onWait?: () => void): Promise<Reservation> {
    if (claim?.usd === null) this.refuseUnpriced(claim.model)
    for (let first = true; ; first = false) {
      signal.throwIfAborted()
      const blocking = this.#accounts.find((account) => !account.admits(claim))
      if (!blocking) break
      if (first) onWait?.()
      await nextRelease(blocking, signal)
    }
    const exhaustion = this.exhaustion()
    if (exhaustion) throw exhaustion
    return this.#hold(claim)
  }

  /** A reservation of unknown size, if it can be had without waiting. */
  reserveAtOnce(): Reservation | undefined {
    const isFree = this.#accounts.every((account) => !account.exhausted && account.admits(undefined))
    return isFree ? this.#hold(undefined) : undefined
  }

  #hold(claim: Claim | undefined): Reservation {
    let holds = this.#accounts.map((account) => ({ account, share: account.shareFor(claim) }))
    for (const { account, share } of holds) {
      account.open++
      add(account.reserved, share, 1)
    }
    const used: Amount = { tokens: 0, usd: 0 }
    return {
      spend: (usage) => {
        const amount = { tokens: tokensOf(usage), usd: usage.costUsd ?? 0 }
        add(used, amount, 1)
        for (const { spent, largest } of this.#accounts) {
          add(spent, amount, 1)
          largest.tokens = Math.max(largest.tokens, used.tokens)
          largest.usd = Math.max(largest.usd, used.usd)
        }
        for (const observer of this.#observers) observer(usage)
      },
      release: () => {
        for (const { account, share } of holds) {
          account.open--
          // A request that was refused shows nothing. A whole child that reports nothing never will.
          if (!claim || used.tokens > 0) account.hasMeasured = true
          add(account.reserved, share, -1)
          for (const wake of account.waiting) wake()
        }
        holds = []
      },
    }
  }
}

function add(total: Amount, amount: Amount, sign: 1 | -1): void {
  total.tokens += sign * amount.tokens
  total.usd += sign * amount.usd
}

function nextRelease(account: Account, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const wake = (): void => {
      account.waiting.delete(wake)
      signal.removeEventListener('abort', wake)
      resolve()
    }
    account.waiting.add(wake)
    signal.addEventListener('abort', wake)
  })
}
