/** A first rush of which no more got through may have met a small bucket, and not a low rate. */
const SMALL_BURST = 12

/** The search for the rate starts at this many requests in a period. */
const FIRST_COUNT = 8

/** While the rate is being searched for, each request goes this much faster than the one before. */
const SEARCH_GROWTH = 1.18

/** After that, the nth request since a refusal goes n times this much faster than the one before. */
const GROWTH = { whenRefusalsAreFree: 4e-4, whenRefusalsImposeAWait: 5e-6 }

/** Each refusal that costs a wait, and shows the rate to be as before, divides that growth by `step`, up to `most` in all. */
const CAUTION = { step: 4, most: 64 }

/** Two rates this close are taken to show the same limit. */
const TOLERANCE = 0.25

const KEPT_SENDS = 1024

/**
 * The pace for a server that admits only a few requests at once, but refills quickly. Counting by the period would
 * take that burst for the rate. So this spaces requests evenly, speeds up until one is refused, and works out the
 * refill rate from that. If the server turns out not to behave like a bucket, it stands down for good.
 */
export class BucketPace {
  /** When the latest requests were sent, oldest first, without those that were refused. */
  #sends: number[] = []
  #waves = 0
  /** The last send before each of the last two waves of refusals was noticed. */
  #waveEnd = 0
  #waveEndBefore = 0
  #period = 0
  #burst = Infinity
  /** Requests per millisecond. */
  #rate = 0
  #rateAtWave = 0
  #rateAfterWave = 0
  #growth = 0
  #caution = 1
  #sentSinceWave = 0
  #isRuledOut = false

  get applies(): boolean {
    return !this.#isRuledOut && this.#burst <= SMALL_BURST
  }

  get nextAt(): number {
    return (this.#sends.at(-1) ?? 0) + 1 / this.#rate
  }

  sent(now: number): void {
    if (this.#sends.push(now) > 2 * KEPT_SENDS) this.#sends = this.#sends.slice(KEPT_SENDS)
    this.#rate *= this.#waves === 1 ? SEARCH_GROWTH : 1 + ++this.#sentSinceWave * this.#growth
  }

  beginWave(period: number, imposesWait: boolean): void {
    this.#waves++
    this.#waveEndBefore = this.#waveEnd
    this.#waveEnd = this.#sends.at(-1) ?? 0
    this.#period = period
    this.#rateAtWave = this.#rate
    const isAsBefore = this.#waves > 2 && this.#rate / this.#rateAfterWave < 1 + TOLERANCE
    this.#caution = isAsBefore ? Math.min(this.#caution * CAUTION.step, CAUTION.most) : 1
    this.#growth = imposesWait ? GROWTH.whenRefusalsImposeAWait / this.#caution : GROWTH.whenRefusalsAreFree
    this.#sentSinceWave = 0
  }

  forget(sentAt: number): void {
    const index = this.#sends.lastIndexOf(sentAt)
    if (index >= 0) this.#sends.splice(index, 1)
  }

  /** Each refusal corrects the count of what got through. */
  refused(sentAt: number): void {
    this.forget(sentAt)
    const since = this.#waves === 1 ? this.#waveEnd - this.#period : this.#waveEndBefore
    const admitted = this.#sends.filter((at) => at > since && at <= this.#waveEnd)
    if (this.#waves === 1) {
      this.#burst = admitted.length || Infinity
      this.#rate = FIRST_COUNT / this.#period
      return
    }
    // In any span, a bucket admits no more than its burst and what it refills.
    const rates = admitted.map(
      (at, index) => (admitted.length - index - this.#burst) / (this.#waveEnd - at + 1),
    )
    // It was empty at the wave before, so all that came since was refill.
    const refill = (admitted.length - 1) / (this.#waveEnd - this.#waveEndBefore + 1)
    this.#rate = this.#rateAfterWave = Math.min(Math.max(refill, ...rates), this.#rateAtWave * 0.95)
    // A server that admits no more than its burst in a period may well count by the period.
    if (this.#rate * this.#period <= this.#burst * 1.2) this.#isRuledOut = true
  }
}
