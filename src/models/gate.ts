import type { Endpoint } from './endpoint.ts'
import { Pace } from './pace.ts'

/** Requests in flight before a server has admitted any: all that a dead key or a first rate limit gets. */
const FIRST_LIMIT = 32

/** Refusals come at once, so a request that has had none for this long is taken as admitted. */
const ADMITTED_AFTER_MS = 500

/** Vendors count requests by the minute at most. A longer wait is for something else. */
const LONGEST_PERIOD_MS = 60_000

/** What was learned about a server is forgotten once it has been left alone this long. */
const FORGET_AFTER_MS = 120_000

export interface Entrant {
  /** From `Gate.ticket`. A retry keeps its place in the queue. */
  ticket: number
  model: string
  delayMs: number
  signal: AbortSignal
  /** The entrant waits because the server has refused requests, for `ms` if that is known. */
  onThrottled(ms: number | undefined): void
}

/** One request's leave to be in flight. */
export interface Pass {
  /** The server began to answer. */
  admitted(): void
  /** The server asked for fewer requests. Nobody sends for `retryAfterMs`, or for a delay that doubles from `delayMs`. */
  refused(retryAfterMs: number | undefined, delayMs: number): void
  /** The server is short of capacity. */
  overloaded(): void
  leave(): void
}

interface Waiter extends Entrant {
  notBefore: number
  isTold: boolean
  settle(outcome: Pass | Error): void
}

const gates = new Map<string, Gate>()

/** Limits belong to a key on a server, so all runs in the process that use both share a gate. */
export function gateFor({ baseUrl, apiKey }: Endpoint): Gate {
  const key = `${baseUrl} ${apiKey}`
  let gate = gates.get(key)
  if (!gate) gates.set(key, (gate = new Gate()))
  return gate
}

/** Decides when each request to one endpoint is sent. */
export class Gate {
  /** When a request was last answered in full, by `performance.now()`. */
  answeredAt = -Infinity
  /** How many answers are streaming now. */
  answering = 0
  #givenUp = 0
  #tickets = 0
  #queue: Waiter[] = []
  #timer: NodeJS.Timeout | undefined
  #pace = new Pace()
  #inFlight = 0
  #limit = FIRST_LIMIT
  /** How many others were in flight at the last wave of refusals, and at the one before. */
  #busy = { now: 0, before: 0 }
  #pausedUntil = 0
  /** Requests that were sent together are refused together, and count as one wave. */
  #wave = 0
  #wavesInARow = 0
  #usedAt = 0

  ticket(): number {
    return this.#tickets++
  }

  answered(): void {
    this.answeredAt = performance.now()
    this.#givenUp = 0
  }

  /** Counts a request that ran out of attempts, and gives how many have since the last answer. */
  gaveUp(): number {
    return ++this.#givenUp
  }

  /** Rejects if the entrant's signal aborts, or with the error of `halt`. */
  enter(entrant: Entrant): Promise<Pass> {
    const { signal } = entrant
    const now = performance.now()
    if (this.#inFlight === 0 && this.#queue.length === 0 && now - this.#usedAt > FORGET_AFTER_MS)
      this.#forget()
    return new Promise((resolve, reject) => {
      signal.throwIfAborted()
      const onAbort = (): void => this.#dismiss((other) => other === waiter, new Error('Aborted.'))
      const waiter: Waiter = {
        ...entrant,
        notBefore: now + entrant.delayMs,
        isTold: entrant.delayMs > 0,
        settle(outcome) {
          signal.removeEventListener('abort', onAbort)
          if (outcome instanceof Error) reject(outcome)
          else resolve(outcome)
        },
      }
      signal.addEventListener('abort', onAbort)
      this.#queue.splice(this.#queue.findLastIndex(({ ticket }) => ticket < entrant.ticket) + 1, 0, waiter)
      this.#advance()
    })
  }

  /** Fails all who wait for `model`. Whoever comes later starts afresh, as a resume must. */
  halt(model: string, error: Error): void {
    this.#dismiss((waiter) => waiter.model === model, error)
    this.#givenUp = 0
    if (this.#queue.length === 0) this.#forget()
  }

  /** Refused twice at the same concurrency: that is what the server limits, so more is tried only slowly. */
  get #isLimitKnown(): boolean {
    const { now, before } = this.#busy
    return now > 0 && now === before && this.#limit < now + 2
  }

  #forget(): void {
    this.#pace = new Pace()
    this.#limit = FIRST_LIMIT
    this.#busy = { now: 0, before: 0 }
    this.#wave = this.#wavesInARow = 0
  }

  #dismiss(isChosen: (waiter: Waiter) => boolean, error: Error): void {
    const chosen = this.#queue.filter(isChosen)
    this.#queue = this.#queue.filter((waiter) => !isChosen(waiter))
    for (const waiter of chosen) waiter.settle(error)
    this.#advance()
  }

  #advance(): void {
    clearTimeout(this.#timer)
    while (this.#queue.length > 0 && this.#inFlight + 1 <= this.#limit) {
      const now = performance.now()
      const opensAt = Math.max(this.#pausedUntil, this.#pace.nextAt)
      const index = opensAt > now ? -1 : this.#queue.findIndex(({ notBefore }) => notBefore <= now)
      if (index < 0) {
        const readyAt = this.#queue.reduce((least, { notBefore }) => Math.min(least, notBefore), Infinity)
        this.#timer = setTimeout(() => this.#advance(), Math.ceil(Math.max(opensAt, readyAt) - now))
        break
      }
      this.#queue.splice(index, 1)[0]?.settle(this.#issuePass(now))
    }
    if (this.#wave > 0) this.#tellWaiters()
  }

  #tellWaiters(): void {
    const pauseMs = this.#pausedUntil - performance.now()
    for (const waiter of this.#queue.filter(({ isTold }) => !isTold)) {
      waiter.isTold = true
      waiter.onThrottled(pauseMs > 0 ? pauseMs : undefined)
    }
  }

  #issuePass(sentAt: number): Pass {
    const wave = this.#wave
    this.#inFlight++
    this.#pace.sent(sentAt)
    let isAdmitted = false
    let isAnswering = false
    const admitted = (): void => {
      if (isAdmitted) return
      isAdmitted = true
      const isHeldBack = this.#queue.length > 0 && this.#inFlight + 1 > this.#limit
      if (isHeldBack) this.#limit += this.#isLimitKnown ? 1 / (4 * this.#limit) : 1
      this.#advance()
    }
    const timer = setTimeout(admitted, ADMITTED_AFTER_MS)
    const beginsWave = (): boolean => wave === this.#wave && ++this.#wave > 0
    return {
      admitted: () => {
        this.#wavesInARow = 0
        this.answering++
        isAnswering = true
        admitted()
      },
      refused: (retryAfterMs = 0, delayMs) => {
        let pauseMs = retryAfterMs
        if (beginsWave()) {
          this.#pace.beginWave(Math.min(Math.max(retryAfterMs, 2 * delayMs), LONGEST_PERIOD_MS))
          this.#busy = { before: this.#busy.now, now: 0 }
          pauseMs ||= backoff(delayMs / 4, ++this.#wavesInARow)
        }
        this.#pace.refused(sentAt)
        this.#busy.now = this.#inFlight - 1
        this.#limit = Math.max(1, this.#busy.now)
        this.#pausedUntil = Math.max(this.#pausedUntil, performance.now() + pauseMs)
      },
      overloaded: () => {
        if (beginsWave()) this.#limit = Math.ceil(this.#inFlight / 2)
      },
      leave: () => {
        clearTimeout(timer)
        if (isAnswering) this.answering--
        this.#inFlight--
        this.#usedAt = performance.now()
        this.#advance()
      },
    }
  }
}

/** The delay after the nth failure in a row. */
export function backoff(firstMs: number, failures: number): number {
  return firstMs * Math.min(2 ** (failures - 1), 64)
}
