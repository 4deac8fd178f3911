/** Requests reach a server a little early or late, so a period is kept this much longer than the server's. */
const MARGIN = 1.05

/** A very low count this soon into a period may only mean that it began too early, so the one before it is counted too. */
const EARLY = 0.3

/** Two counts this close are taken to show the same limit. */
const TOLERANCE = 0.15

const MAX_PATIENCE = 32
const KEPT_SENDS = 4096

/**
 * Learns from refusals how many requests a server admits in a period, and how many of them at once. It lets no
 * more through in any such period, which is safe under a token bucket, a fixed window and a sliding one alike.
 * While there are no refusals it tries for more, in growing steps. Times are in milliseconds.
 */
export class Pace {
  /** When the latest requests were sent, oldest first, without those that were refused. */
  #sends: number[] = []
  #period = 0
  /** What got through in the period before each of the last two waves of refusals. */
  #count = 0
  #countBefore = 0
  #waves = 0
  #imposesWait = false
  /** The last send before the latest wave of refusals was noticed. */
  #waveEnd = 0
  #proven = Infinity
  /** The proven count before the last wave. If the wave confirms it, trying for more is put off. */
  #expected = Infinity
  #allowance = Infinity
  #burst = Infinity
  /** When the requests so far would all have been sent, had they been spaced evenly. */
  #evenAt = 0
  /** Periods to stay at the proven allowance before trying for more. */
  #patience = 0
  #fullPeriods = 0
  #sentInPeriod = 0

  /** The earliest time for the next request. */
  get nextAt(): number {
    if (this.#allowance === Infinity) return 0
    const periodStart = this.#sends[this.#sends.length - this.#allowance] ?? -Infinity
    return Math.max(periodStart + this.#period, this.#evenAt - (this.#burst - 1) * this.#spacing)
  }

  get #spacing(): number {
    return this.#period / this.#allowance
  }

  sent(now: number): void {
    if (this.#sends.push(now) > 2 * KEPT_SENDS) this.#sends = this.#sends.slice(KEPT_SENDS)
    this.#evenAt = Math.max(this.#evenAt, now) + this.#spacing
    if (++this.#sentInPeriod < this.#allowance) return
    this.#sentInPeriod = 0
    const beyond = ++this.#fullPeriods - this.#patience
    if (beyond >= 0)
      this.#allowance = this.#proven + Math.ceil(Math.max(1, this.#proven * 0.05) * 3 ** beyond)
  }

  /** The server counts over `period`. If its refusals impose a wait, they are risked less often. */
  beginWave(period: number, imposesWait: boolean): void {
    // The first count comes from an unpaced rush, which may have straddled two of the server's windows.
    this.#countBefore = this.#waves++ > 1 ? this.#count || this.#countBefore : 0
    this.#expected = this.#proven
    this.#imposesWait = imposesWait
    this.#waveEnd = this.#sends.at(-1) ?? 0
    this.#period = period * MARGIN
    this.#fullPeriods = this.#sentInPeriod = this.#evenAt = 0
    this.#patience = Math.min(this.#patience * (imposesWait ? 8 : 2) || 2, MAX_PATIENCE)
  }

  forget(sentAt: number): void {
    const index = this.#sends.lastIndexOf(sentAt)
    if (index >= 0) this.#sends.splice(index, 1)
  }

  /** Each refusal corrects the count of what got through. */
  refused(sentAt: number): void {
    this.forget(sentAt)
    this.#count = this.#countUpTo(this.#waveEnd)
    if (this.#count < this.#expected / 2) {
      const justBefore = this.#countUpTo(this.#waveEnd - EARLY * this.#period)
      this.#count = Math.max(this.#count, Math.min(justBefore, this.#expected))
    }
    // A period that straddles two of the server's windows can hold a few more than either admits.
    if (this.#imposesWait && this.#count <= this.#expected * (1 + TOLERANCE))
      this.#count = Math.min(this.#count, this.#expected)
    // One low count may be chance. No count at all means that the server is shut, and says nothing of its rate.
    this.#proven = this.#allowance = Math.max(this.#count, this.#countBefore) || Infinity
    if (this.#count > 0) this.#burst = Math.min(this.#burst, this.#proven)
    if (Math.abs(this.#count / this.#expected - 1) > TOLERANCE) this.#patience = 2
  }

  #countUpTo(end: number): number {
    return this.#sends.filter((at) => at <= end && at > end - this.#period / MARGIN).length
  }
}
