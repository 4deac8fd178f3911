import { setImmediate as turn, setTimeout as sleep } from 'node:timers/promises'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { Ledger } from '../../src/budget/ledger.ts'
import { answeringProvider, untilAborted } from '../support/prompt-provider.ts'
import { openRuntime } from '../support/runtime.ts'

const signalOf = () => new AbortController().signal
const FAN_OUT =
  "return await parallel(Array.from({ length: 100 }, (_, i) => () => agent('n' + i).catch(() => 'caught')))"
const costing = (usage) => answeringProvider(() => sleep(2, { stopReason: 'completed', text: 'ok', usage }))

test('whatever the requests, a budget is spent in full and overshot by one request at most', async () => {
  const request = fc.record({
    used: fc.integer({ min: 1, max: 500 }),
    margin: fc.nat(2000),
    turns: fc.nat(3),
  })
  const property = fc.asyncProperty(
    fc.integer({ min: 1, max: 5000 }),
    fc.array(request, { minLength: 1, maxLength: 40 }),
    async (tokens, requests) => {
      const ledger = Ledger.open({ budget: { tokens } })
      const outcomes = await Promise.allSettled(
        requests.map(async ({ used, margin, turns }) => {
          const reservation = await ledger
            .nested({})
            .reserve({ model: 'm', tokens: used + margin, usd: 0 }, signalOf())
          for (let left = turns; left > 0; left--) await turn()
          reservation.spend({ inputTokens: used, outputTokens: 0 })
          reservation.release()
        }),
      )
      expect(ledger.spent.tokens).toBeLessThan(tokens + Math.max(...requests.map(({ used }) => used)))
      const refused = outcomes.some(({ status }) => status === 'rejected')
      expect(!refused || ledger.spent.tokens >= tokens).toBe(true)
    },
  )
  await fc.assert(property, { seed: 7, numRuns: 200 })
})

test('a server that counts far more than was claimed overshoots a budget by one request at most', async () => {
  const ledger = Ledger.open({ budget: { tokens: 1000 } })
  const claim = { model: 'm', tokens: 10, usd: 0 }
  const refused = await ledger.reserve(claim, signalOf())
  refused.release()
  await Promise.allSettled(
    Array.from({ length: 16 }, async () => {
      const reservation = await ledger.reserve(claim, signalOf())
      await turn()
      reservation.spend({ inputTokens: 300, outputTokens: 0 })
      reservation.release()
    }),
  )
  expect(ledger.spent.tokens).toBe(1200)
})

test('a request that waits for its share can be aborted', async () => {
  const ledger = Ledger.open({ budget: { tokens: 10 } })
  const claim = { model: 'm', tokens: 8, usd: 0 }
  await ledger.reserve(claim, signalOf())
  await expect(ledger.reserve(claim, AbortSignal.timeout(5))).rejects.toMatchObject({ name: 'TimeoutError' })
})

test('with a provider that reports usage only at the end, a budget is overshot by one child at most', async () => {
  const { run } = await openRuntime({
    provider: costing({ inputTokens: 70, outputTokens: 30 }),
    budget: { tokens: 1050 },
  })
  expect(await run(FAN_OUT)).toMatchObject({
    errorCode: 'BUDGET_EXHAUSTED',
    usage: { inputTokens: 770, outputTokens: 330, costUsd: null },
  })
})

test('a provider that reports no usage cannot switch a budget off', async () => {
  const { run } = await openRuntime({ provider: costing(undefined) })
  expect(await run(FAN_OUT, { settings: { budget: { tokens: 20 } } })).toMatchObject({
    errorCode: 'BUDGET_EXHAUSTED',
    usage: { inputTokens: 10, outputTokens: 10, estimated: true },
  })
  expect((await run(FAN_OUT, { settings: { budget: { usd: 1 } } })).errorCode).toBe('PRICE_UNKNOWN')
})

test('a ceiling of $20 applies unless the operator lifts it', async () => {
  const { run } = await openRuntime({ provider: costing({ inputTokens: 1, outputTokens: 1, costUsd: 0.5 }) })
  expect(await run(FAN_OUT)).toMatchObject({
    errorCode: 'BUDGET_EXHAUSTED',
    error: expect.stringContaining('--budget-usd'),
    usage: { costUsd: 20 },
  })
  expect((await run(FAN_OUT, { settings: { budget: { usd: 'none' } } })).usage.costUsd).toBe(50)
})

test('a dollar budget stops at the first child whose cost is unknown, and keeps its result', async () => {
  const { run } = await openRuntime({
    provider: costing({ inputTokens: 1, outputTokens: 1 }),
    budget: { usd: 5 },
  })
  expect(await run(FAN_OUT)).toMatchObject({
    errorCode: 'PRICE_UNKNOWN',
    agents: { completed: 1 },
    usage: { inputTokens: 1 },
  })
})

test('a child that keeps reporting usage past the budget is stopped', async () => {
  const provider = answeringProvider((request) => {
    for (let step = 0; step < 3; step++)
      request.report({ type: 'usage', usage: { inputTokens: 60, outputTokens: 0 } })
    return untilAborted(request)
  })
  const { run } = await openRuntime({ provider, budget: { tokens: 100 } })
  expect((await run("await agent('a')")).errorCode).toBe('BUDGET_EXHAUSTED')
})

test('usage that is no number cannot switch a budget off', async () => {
  const { run } = await openRuntime({
    provider: costing({ inputTokens: 100, outputTokens: Number.NaN }),
    budget: { tokens: 300 },
  })
  expect(await run(FAN_OUT)).toMatchObject({
    errorCode: 'BUDGET_EXHAUSTED',
    usage: { inputTokens: 300, outputTokens: 0 },
  })
})
