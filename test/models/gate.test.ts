import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest'
import { Gate } from '../../src/models/gate/gate.ts'
import { rateReadingsIn } from '../../src/models/server/headers.ts'
import { fixedWindow, slidingWindow, tokenBucket } from '../support/rate-limiters.ts'

beforeEach(() => void vi.useFakeTimers())
afterEach(() => void vi.useRealTimers())

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms))

function enter(gate, more = {}) {
  const { signal } = new AbortController()
  return gate.enter({ ticket: gate.ticket(), model: 'm', delayMs: 0, signal, onThrottled() {}, ...more })
}

/** Sends `count` requests through a gate on a virtual clock. `admits(now, inFlight)` plays the server. */
async function simulate(
  admits,
  {
    count = 300,
    concurrency = count,
    retryAfterMs,
    latencyMs = 200,
    lagMs = 13,
    warmUpMs = 0,
    headers = () => ({}),
  },
) {
  const gate = new Gate()
  const start = performance.now()
  const server = { sent: 0, refusals: 0, inFlight: 0, finishedAt: [] }
  const request = async () => {
    for (const ticket = gate.ticket(); ;) {
      const pass = await enter(gate, { ticket })
      const lag = 2 + ((++server.sent * 97) % lagMs)
      await sleep(lag + Math.max(0, start + warmUpMs - performance.now()))
      const isAdmitted = admits(performance.now() - start, server.inFlight)
      const readings = rateReadingsIn(headers())
      if (isAdmitted) {
        server.inFlight++
        await sleep(latencyMs)
        server.inFlight--
        server.finishedAt.push(performance.now() - start)
        pass.read(readings)
        pass.admitted()
        pass.answered(100)
        return pass.leave()
      }
      server.refusals++
      await sleep(lag)
      pass.read(readings)
      pass.refused(retryAfterMs, 500)
      pass.leave()
    }
  }
  let left = count
  const workers = Array.from({ length: concurrency }, async () => {
    while (left-- > 0) await request()
  })
  await vi.runAllTimersAsync()
  await Promise.all(workers)
  return { ...server, perSecond: (count * 1000) / server.finishedAt.at(-1) }
}

describe.each([
  ['a token bucket', () => tokenBucket(20)],
  ['a fixed window', () => fixedWindow(20, 900)],
  ['a sliding window', () => slidingWindow(20)],
])('under %s of 20 a second', (_name, limiter) => {
  test.each([
    { concurrency: 16, retryAfterMs: 1000 },
    { concurrency: 300, retryAfterMs: undefined },
  ])('300 requests go at nine tenths of that rate with few refusals: %o', async (options) => {
    const { perSecond, refusals } = await simulate(limiter(), options)
    expect(perSecond).toBeGreaterThan(18)
    expect(refusals).toBeLessThan(50)
  })
})

test.each([0, 250, 450, 600, 800])(
  'so they do when a fixed window began %i ms before them',
  async (offsetMs) => {
    const { perSecond } = await simulate(fixedWindow(20, offsetMs), { concurrency: 16, retryAfterMs: 1000 })
    expect(perSecond).toBeGreaterThan(18)
  },
)

test('a sliding window is kept up with when the first requests are slow to arrive', async () => {
  const { perSecond } = await simulate(slidingWindow(20), { concurrency: 16, latencyMs: 50, warmUpMs: 90 })
  expect(perSecond).toBeGreaterThan(18)
})

test('refusals that are slow to arrive do not breed more', async () => {
  expect((await simulate(tokenBucket(20), { lagMs: 600 })).refusals).toBeLessThan(100)
})

describe.each([3, 5, 10])('under a bucket of 20 a second that holds only %i', (burst) => {
  test('300 requests go at nine tenths of that rate', async () => {
    const { perSecond, refusals } = await simulate(tokenBucket(20, burst), { concurrency: 16 })
    expect(perSecond).toBeGreaterThan(18)
    expect(refusals).toBeLessThan(50)
  })

  test('with rate-limit headers, few are refused after the first 32, and waits that refusals impose cost little', async () => {
    const bucket = tokenBucket(20, burst)
    const { perSecond, refusals } = await simulate(bucket, { retryAfterMs: 1000, headers: bucket.headers })
    expect(perSecond).toBeGreaterThan(18)
    expect(refusals).toBeLessThan(32 - burst + 5)
  })
})

test('a long run under a small bucket whose refusals impose a wait is refused ever less often', async () => {
  const { perSecond } = await simulate(tokenBucket(20, 3), {
    count: 2000,
    concurrency: 16,
    retryAfterMs: 1000,
  })
  expect(perSecond).toBeGreaterThan(18)
})

test('headers that describe a window, and not a bucket, do no harm', async () => {
  const window = fixedWindow(20, 900)
  const options = { concurrency: 16, retryAfterMs: 1000, headers: window.headers }
  expect((await simulate(window, options)).perSecond).toBeGreaterThan(18)
})

test('a low rate is not taken for a small bucket', async () => {
  expect((await simulate(fixedWindow(5, 500), { count: 100, retryAfterMs: 1000 })).perSecond).toBeGreaterThan(
    4.5,
  )
})

test('a model whose tokens a minute are used up waits for them, and another model does not', async () => {
  const gate = new Gate()
  const pass = await enter(gate)
  pass.read([{ unit: 'tokens', limit: 60_000, remaining: 0, resetMs: 60_000 }])
  pass.answered(2000)
  pass.leave()
  const entered = []
  for (const model of ['m', 'other']) void enter(gate, { model }).then(() => entered.push(model))
  await vi.advanceTimersByTimeAsync(1900)
  expect(entered).toEqual(['other'])
  await vi.advanceTimersByTimeAsync(8000)
  expect(entered).toEqual(['other', 'm'])
})

test.each([
  [
    {
      date: 'Mon, 26 May 2025 05:00:00 GMT',
      'anthropic-ratelimit-requests-limit': '50',
      'anthropic-ratelimit-requests-remaining': '7',
      'anthropic-ratelimit-requests-reset': '2025-05-26T05:00:31Z',
    },
    [{ unit: 'requests', limit: 50, remaining: 7, resetMs: 30_000 }],
  ],
  [
    {
      'x-ratelimit-limit-tokens': '8000',
      'x-ratelimit-remaining-tokens': '0',
      'x-ratelimit-reset-tokens': '1m0.5s',
    },
    [{ unit: 'tokens', limit: 8000, remaining: 0, resetMs: 60_500 }],
  ],
  [{ 'x-ratelimit-limit-tokens': '-1', 'x-ratelimit-remaining-tokens': '-1' }, []],
])('the rate-limit headers %j are read', (headers, readings) => {
  expect(rateReadingsIn(headers)).toEqual(readings)
})

test('pace and concurrency come back up once a limit is lifted', async () => {
  const limited = tokenBucket(5)
  const { finishedAt } = await simulate((now) => now > 1500 || limited(now), { count: 1000 })
  expect(finishedAt.filter((at) => at > finishedAt.at(-1) - 1000).length).toBeGreaterThan(100)
})

test('a server that limits concurrency is seldom asked for more', async () => {
  const { refusals, perSecond } = await simulate((_now, inFlight) => inFlight < 4, { latencyMs: 1000 })
  expect(refusals).toBeLessThan(60)
  expect(perSecond).toBeGreaterThan(3)
})

test('nobody sends until Retry-After has passed, and those who wait are told how long', async () => {
  const gate = new Gate()
  const pass = await enter(gate)
  pass.refused(3000, 500)
  pass.leave()
  const [entered, onThrottled] = [vi.fn(), vi.fn()]
  void enter(gate, { onThrottled }).then(entered)
  await vi.advanceTimersByTimeAsync(2999)
  expect(entered).not.toHaveBeenCalled()
  expect(onThrottled.mock.calls).toEqual([[3000]])
  await vi.advanceTimersByTimeAsync(1)
  expect(entered).toHaveBeenCalled()
})

test('a slow server that refuses nothing soon gets every request at once', async () => {
  const gate = new Gate()
  const entered = vi.fn()
  for (let count = 0; count < 200; count++) void enter(gate).then(entered)
  await vi.advanceTimersByTimeAsync(1900)
  expect(entered).toHaveBeenCalledTimes(32)
  await vi.advanceTimersByTimeAsync(2100)
  expect(entered).toHaveBeenCalledTimes(200)
})

test('an abort ends a wait, and leaves no timer', async () => {
  const stop = new AbortController()
  const waiting = enter(new Gate(), { delayMs: 60_000, signal: stop.signal })
  stop.abort()
  await expect(waiting).rejects.toThrow('Aborted')
  expect(vi.getTimerCount()).toBe(0)
})

test('a listener that throws fails its own entrant only', async () => {
  const gate = new Gate()
  const pass = await enter(gate)
  pass.refused(100, 500)
  pass.leave()
  const waits = Promise.allSettled([enter(gate, { onThrottled: () => JSON.parse('') }), enter(gate)])
  await vi.advanceTimersByTimeAsync(100)
  expect((await waits).map(({ status }) => status)).toEqual(['rejected', 'fulfilled'])
})

test('a halt fails those who wait for that model, and no others', async () => {
  const gate = new Gate()
  const waits = Promise.allSettled(['gone', 'fine'].map((model) => enter(gate, { model, delayMs: 100 })))
  gate.halt('gone', new Error('No such model.'))
  await vi.advanceTimersByTimeAsync(100)
  expect((await waits).map(({ status }) => status)).toEqual(['rejected', 'fulfilled'])
})
