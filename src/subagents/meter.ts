import type { Ledger, Reservation } from '../budget/ledger.ts'
import { addUsage, NO_USAGE, tokensOf, type Usage } from '../budget/usage.ts'
import { faultOf, type Fault } from '../errors.ts'
import { checkUsage } from './result.ts'

/** Keeps the ledger for a child whose provider does not reserve each request itself. */
export class ChildMeter {
  /** Set once the run cannot go on. */
  fatal: Fault | undefined
  readonly #ledger: Ledger
  readonly #reservation: Reservation
  readonly #provider: string
  #reported = NO_USAGE

  constructor(ledger: Ledger, reservation: Reservation, provider: string) {
    this.#ledger = ledger
    this.#reservation = reservation
    this.#provider = provider
  }

  get hasReports(): boolean {
    return this.#reported !== NO_USAGE
  }

  /** The report that crosses the budget may be the child's last, so only the one after it is fatal. */
  progress(usage: Usage): void {
    const exhaustion = this.#ledger.exhaustion()
    if (exhaustion) this.fatal ??= faultOf(exhaustion, 'INTERNAL')
    this.#spend(checkUsage(usage))
  }

  /** Records what the child's total adds to its reports. */
  finish(total: Usage | undefined): void {
    if (total) {
      const { inputTokens, outputTokens, costUsd, estimated } = checkUsage(total)
      const reported = this.#reported
      const rest = {
        inputTokens: Math.max(0, inputTokens - reported.inputTokens),
        outputTokens: Math.max(0, outputTokens - reported.outputTokens),
        costUsd: typeof costUsd === 'number' ? Math.max(0, costUsd - (reported.costUsd ?? 0)) : null,
        estimated,
      }
      if (tokensOf(rest) > 0 || rest.costUsd) this.#spend(rest)
    }
    this.#reservation.release()
  }

  #spend(usage: Usage): void {
    this.#reported = addUsage(this.#reported, usage)
    this.#reservation.spend(usage)
    if (this.#reported.costUsd !== null) return
    try {
      this.#ledger.refuseUnpriced(`the model of "${this.#provider}"`)
    } catch (error) {
      this.fatal ??= faultOf(error, 'INTERNAL')
    }
  }
}
