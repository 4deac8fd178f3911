import { Pause } from '../common/pause.ts'
import type { Budget } from '../config/settings.ts'
import { FanfoldError, type Fault } from '../errors.ts'
import { Account, add, type Amount, type Claim, type LedgerOptions } from './account.ts'
import { tokensOf, type Usage } from './usage.ts'

export { type Amount, type Claim, DEFAULT_CEILING_USD, type LedgerOptions } from './account.ts'

export interface Reservation {
  /** The request must lower its output limit by this many tokens. */
  readonly outputCut: number
  /** Records usage, and keeps the reservation. */
  spend(usage: Usage): void
  /** Frees the reservation. Safe to repeat. */
  release(): void
  /** Frees it before its work is done, which shows nothing of what such work uses. `spend` still records. */
  withdraw(): void
}

/** Counts spend and agents for a tree of children. Whatever it admits also counts in every ledger above it. */
export class Ledger {
  /** While it is on, this ledger and those inside it admit no request and no child. */
  readonly pause: Pause
  /** Innermost first. */
  readonly #accounts: readonly Account[]
  readonly #observers: readonly ((usage: Usage) => void)[]

  private constructor(
    accounts: readonly Account[],
    observers: readonly ((usage: Usage) => void)[],
    pause: Pause,
  ) {
    this.pause = pause
    this.#accounts = accounts
    this.#observers = observers
  }

  static open(options: LedgerOptions = {}): Ledger {
    return new Ledger([new Account(options)], [], new Pause())
  }

  /** A ledger with limits of its own, inside this one's. */
  nested(options: LedgerOptions): Ledger {
    return new Ledger([new Account(options), ...this.#accounts], this.#observers, new Pause(this.pause))
  }

  /** The same ledger, telling `observer` of whatever is spent through the returned view. */
  observed(observer: (usage: Usage) => void): Ledger {
    return new Ledger(this.#accounts, [observer, ...this.#observers], this.pause)
  }

  /** Changes this ledger's own budget. Those above it still hold. */
  setBudget(budget: Budget): void {
    this.#accounts[0]?.setBudget(budget)
  }

  /** From now on, this ledger and those inside it refuse each request and child with `fault`. */
  close(fault: Fault): void {
    const [own] = this.#accounts
    if (own) own.closedBy = fault
  }

  /** The same object for every ledger of one tree. */
  get root(): object {
    return this.#accounts.at(-1) ?? this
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
  async reserve(
    claim: Claim | undefined,
    signal: AbortSignal,
    onWait?: (cause: 'budget' | 'pause') => void,
  ): Promise<Reservation> {
    if (claim?.usd === null) this.refuseUnpriced(claim.model)
    for (const account of this.#accounts) account.waiting++
    try {
      for (let told: string | undefined; ;) {
        signal.throwIfAborted()
        const blocking = this.#accounts.find((account) => !account.offer(claim))
        const cause = this.pause.isOn ? 'pause' : blocking && 'budget'
        if (!cause) break
        if (cause !== told) onWait?.((told = cause))
        await (blocking && cause === 'budget' ? nextRelease(blocking, signal) : this.pause.over(signal))
      }
      const refusal = this.#refusal()
      if (refusal) throw refusal
      return this.#hold(claim)
    } finally {
      for (const account of this.#accounts) account.waiting--
    }
  }

  /** A reservation of unknown size, if it can be had without waiting. */
  reserveAtOnce(): Reservation | undefined {
    const isFree = !this.#refusal() && this.#accounts.every((account) => account.offer(undefined))
    return isFree && !this.pause.isOn ? this.#hold(undefined) : undefined
  }

  #refusal(): FanfoldError | undefined {
    const closedBy = this.#accounts.find((account) => account.closedBy)?.closedBy
    return closedBy ? new FanfoldError(closedBy.code, closedBy.message) : this.exhaustion()
  }

  #hold(claim: Claim | undefined): Reservation {
    const offers = this.#accounts.map((account) => account.offer(claim))
    const cut = Math.max(...offers.map((offer) => offer?.cut ?? 0))
    const releases = this.#accounts.map((account, index) => account.hold(claim, { ...offers[index], cut }))
    const used: Amount = { tokens: 0, usd: 0 }
    return {
      outputCut: Math.ceil(cut * (claim?.spare?.tokens ?? 0)),
      spend: (usage) => {
        const amount = { tokens: tokensOf(usage), usd: usage.costUsd ?? 0 }
        add(used, amount)
        for (const account of this.#accounts) account.spend(amount, used)
        for (const observer of this.#observers) observer(usage)
      },
      release: () => {
        for (const release of releases.splice(0)) release(used)
      },
      withdraw: () => {
        for (const release of releases.splice(0)) release(undefined)
      },
    }
  }
}

function nextRelease(account: Account, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const wake = (): void => {
      account.wakers.delete(wake)
      signal.removeEventListener('abort', wake)
      resolve()
    }
    account.wakers.add(wake)
    signal.addEventListener('abort', wake)
  })
}
