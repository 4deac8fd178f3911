const SECOND = 1000

/** Requests reach a server a little early or late, so a period is kept this much longer than the server's. */
const MARGIN = 1.02

/** Fewer admitted requests than this say nothing about a rate. */
const LEAST_SAMPLE = 4

const MAX_PATIENCE = 32

/**
 * Learns how many requests a server admits in a period, and lets no more through in any such period. That is
 * safe under a token bucket, a fixed window and a sliding one alike. Times are in milliseconds.
 */
export class Pace {
  /** When the latest requests were sent, oldest first, without those that were refused. */
  #sends: number[] = []
  #period = SECOND
  /** What got through in the period before the last refusal. */
  #proven = Infinity
  #allowance = Infinity
  #previous = Infinity
  /** Periods to stay at the proven allowance before trying for more. */
  #patience = 1
  #fullPeriods = 0
  #sentInPeriod = 0

  /** The earliest time for the next request. */
  get nextAt(): number {
    return (this.#sends[this.#sends.length - this.#allowance] ?? -Infinity) + this.#period * MARGIN
  }

  sent(now: number): void {
    this.#sends.push(now)
    if (this.#sends.length > 8192) this.#sends = this.#sends.slice(4096)
    if (++this.#sentInPeriod < this.#allowance) return
    this.#sentInPeriod = 0
    const beyond = ++this.#fullPeriods - this.#patience
    if (beyond >= 0) this.#allowance = this.#proven + Math.ceil(this.#proven * 0.05 * 4 ** beyond)
  }

  /** `isNews` marks the first refusal of a wave. The others only correct the count. */
  refused(sentAt: number, isNews: boolean, retryAfterMs = 0): void {
    const index = this.#sends.lastIndexOf(sentAt)
    if (index >= 0) this.#sends.splice(index, 1)
    if (isNews) {
      this.#previous = this.#proven
      this.#period = Math.min(Math.max(retryAfterMs, SECOND), 60 * SECOND)
      this.#fullPeriods = this.#sentInPeriod = 0
    }
    const admitted = this.#sends.filter((at) => at > sentAt - this.#period).length
    this.#proven = this.#allowance = admitted < LEAST_SAMPLE ? this.#previous : admitted
    const isConfirmed = Math.abs(this.#proven / this.#previous - 1) <= 0.15
    if (isNews) this.#patience = isConfirmed ? Math.min(this.#patience * 3, MAX_PATIENCE) : 2
  }
}
