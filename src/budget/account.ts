import type { Budget } from '../config/settings.ts'
import { FanfoldError, type Fault } from '../errors.ts'

export const DEFAULT_CEILING_USD = 20

/** The room that is left is shared among up to this many agents, whether or not they are asking yet. */
const EXPECTED_AT_ONCE = 16

/**
 * A whole child cannot be bounded, and a small planner is often followed by large workers. So a child reserves this many
 * times the largest so far, divided by how many have finished, unless that is more than a large coding task uses.
 */
const CHILD_GROWTH = 64
const LARGE_CHILD: Amount = { tokens: 250_000, usd: 2 }

const UNITS = ['tokens', 'usd'] as const

export interface Amount {
  tokens: number
  usd: number
}

/** The most that a request can use. `usd` is `null` when the price is unknown. */
export interface Claim {
  model: string
  tokens: number
  usd: number | null
  /** The part of it that a lower output limit may give up. */
  spare?: Amount
}

export interface LedgerOptions {
  budget?: Budget
  maxAgents?: number
  /** What earlier runs of the same work spent. */
  spent?: Amount
}

/** The terms on which an account admits a claim now. */
export interface Offer {
  /** How much of the claim's spare part it must give up, from 0 to 1. */
  cut: number
  /** It is the one request that may overshoot, so it reserves nothing. */
  mayOvershoot?: boolean
}

/**
 * The limits and running totals of one run or session. All that is in flight fits in the budget, but for one request.
 * So the budget is spent in full, and overshot by that request at most.
 */
export class Account {
  readonly spent: Amount
  readonly limit: Amount = { tokens: Infinity, usd: Infinity }
  explicitUsd = false
  readonly maxAgents: number
  /** Each is called once, at the next release. */
  readonly wakers = new Set<() => void>()
  /** Why it admits no more requests, though its budget may have room. */
  closedBy: Fault | undefined
  agents = 0
  /** How many wait for a reservation. */
  waiting = 0
  readonly #reserved: Amount = { tokens: 0, usd: 0 }
  /** The most that one reservation has used: the stand-in for a claim that is unknown or proved too low. */
  readonly #largest: Amount = { tokens: 0, usd: 0 }
  /** Whether `#largest` rests on anything yet. */
  #hasMeasured = false
  #finishedChildren = 0
  #open = 0
  #hasOvershooter = false

  constructor({ budget = { usd: 'none' }, maxAgents = Infinity, spent }: LedgerOptions) {
    this.spent = { tokens: 0, usd: 0, ...spent }
    this.maxAgents = maxAgents
    this.setBudget(budget)
  }

  setBudget({ tokens = Infinity, usd }: Budget): void {
    this.explicitUsd = typeof usd === 'number'
    this.limit.tokens = tokens
    this.limit.usd = usd === 'none' ? Infinity : (usd ?? DEFAULT_CEILING_USD)
    for (const wake of this.wakers) wake()
  }

  get exhausted(): boolean {
    return this.spent.tokens >= this.limit.tokens || this.spent.usd >= this.limit.usd
  }

  get #isExplicit(): boolean {
    return this.explicitUsd || this.limit.tokens < Infinity
  }

  /** `undefined` if the claim has to wait for a release. No claim stands for a whole child. */
  offer(claim: Claim | undefined): Offer | undefined {
    const isAlone = this.#open === 0
    // A claim is only a guess until the server has shown how it counts, and that it keeps to the output limit.
    if (!isAlone && (this.exhausted || (this.#isExplicit && !this.#hasMeasured))) return undefined
    if (!claim) return isAlone || this.#fits(this.#childSize()) ? { cut: 0 } : undefined
    const cut = this.#fairCut(claim)
    if (cut === 0 && this.#fits(this.#sizeOf(claim, 0))) return { cut }
    const hasRoom = UNITS.every((unit) => this.#free(unit) > 0)
    if (isAlone || (hasRoom && !this.#hasOvershooter)) return { cut: 0, mayOvershoot: true }
    return this.#fits(this.#sizeOf(claim, cut)) ? { cut } : undefined
  }

  /** Reserves for a claim. Gives the function that frees it again, which takes what was used, if the work is over. */
  hold(claim: Claim | undefined, { cut, mayOvershoot }: Offer): (used: Amount | undefined) => void {
    const size = mayOvershoot ? { tokens: 0, usd: 0 } : claim ? this.#sizeOf(claim, cut) : this.#childSize()
    this.#open++
    if (mayOvershoot) this.#hasOvershooter = true
    add(this.#reserved, size)
    return (used) => {
      this.#open--
      if (mayOvershoot) this.#hasOvershooter = false
      add(this.#reserved, size, -1)
      if (used && !claim) this.#finishedChildren++
      // A request that was refused shows nothing. A whole child that reports nothing never will.
      if (used && (!claim || used.tokens > 0)) this.#hasMeasured = true
      for (const wake of this.wakers) wake()
    }
  }

  /** `used` is the total of the reservation that spends. */
  spend(amount: Amount, used: Amount): void {
    add(this.spent, amount)
    for (const unit of UNITS) this.#largest[unit] = Math.max(this.#largest[unit], used[unit])
  }

  exhaustion(): FanfoldError {
    const { spent, limit } = this
    const message =
      spent.tokens >= limit.tokens
        ? `The budget of ${limit.tokens} tokens is spent (${spent.tokens} used). Raise it with --budget-tokens.`
        : `The ${this.explicitUsd ? 'budget' : 'default ceiling'} of $${limit.usd} is spent ($${spent.usd.toFixed(4)} used). Raise it with --budget-usd, or lift it with --budget-usd none.`
    return new FanfoldError('BUDGET_EXHAUSTED', message)
  }

  #free(unit: keyof Amount): number {
    return this.limit[unit] - this.spent[unit] - this.#reserved[unit]
  }

  #fits(size: Amount): boolean {
    return UNITS.every((unit) => size[unit] <= this.#free(unit))
  }

  /** The cut that brings a claim down to an even share of what is left, or as near to that as it goes. */
  #fairCut(claim: Claim): number {
    const sharers = Math.max(this.#open + this.waiting, Math.min(this.agents, EXPECTED_AT_ONCE), 1)
    const cuts = UNITS.map((unit) => {
      const share = Math.min((this.limit[unit] - this.spent[unit]) / sharers, this.#free(unit) * 0.999)
      const excess = (claim[unit] ?? 0) - share
      return excess > 0 ? excess / (claim.spare?.[unit] ?? 0) : 0
    })
    return Math.min(1, Math.max(...cuts))
  }

  #sizeOf(claim: Claim, cut: number): Amount {
    return amountOf((unit) =>
      Math.max((claim[unit] ?? 0) - cut * (claim.spare?.[unit] ?? 0), this.#largest[unit]),
    )
  }

  #childSize(): Amount {
    const growth = this.#isExplicit ? CHILD_GROWTH / Math.max(1, this.#finishedChildren) : 1
    return amountOf((unit) =>
      Math.max(this.#largest[unit], Math.min(this.#largest[unit] * growth, LARGE_CHILD[unit])),
    )
  }
}

export function add(total: Amount, amount: Amount, sign: 1 | -1 = 1): void {
  for (const unit of UNITS) total[unit] += sign * amount[unit]
}

function amountOf(inUnit: (unit: keyof Amount) => number): Amount {
  return { tokens: inUnit('tokens'), usd: inUnit('usd') }
}
