// How real agents fare against a server that allows 20 requests a second, and under a budget. A case throws unless all of them finish.
import { budgetCost } from './budget-cost.mjs'
import { fanOut } from './fan-out.mjs'
import { round, row } from './support.mjs'

const [AGENTS, RATE] = [300, 20]
const LIMITERS = { tokenBucket: 'Token bucket', fixedWindow: 'Fixed window' }

async function measure(name, concurrency, limit, agents = AGENTS) {
  const { ms, refusals } = await fanOut({
    agents,
    turns: 1,
    latencyMs: 200,
    concurrency,
    limit: { rate: RATE, ...limit },
  })
  const share = agents / (ms / 1000) / RATE
  row(
    `${name}, ${limit.retryAfter ? 'with' : 'no'} \`Retry-After\`, ${concurrency} at once`,
    `${Math.round(100 * share)}% of the rate, ${refusals} refusals`,
    '90%, under 150',
    share >= 0.9 && refusals < 150,
  )
}

const { costUsd, command, run } = await budgetCost()
const name = `A run of $${costUsd.toFixed(2)} under \`--budget-usd 1\``
row(`${name}, the whole command`, `${round(command)}× the time with no budget`, '1.2×', command <= 1.2)
row(`${name}, first request to last answer`, `${round(run)}× the time with no budget`, '1.2×', run <= 1.2)

// Loads the model library.
await fanOut({ agents: 16, turns: 1, latencyMs: 0 })
for (const retryAfter of [true, false]) {
  const limit = { limiter: 'tokenBucket', burst: 3, retryAfter }
  await measure('Bucket of 3, rate-limit headers', 16, { ...limit, sendsHeaders: true })
  await measure('Bucket of 3', 16, limit)
}
await measure('Bucket of 3, 2,000 agents', 16, { limiter: 'tokenBucket', burst: 3, retryAfter: true }, 2000)
for (const [limiter, label] of Object.entries(LIMITERS)) {
  for (const retryAfter of [true, false]) {
    for (const concurrency of [16, AGENTS]) await measure(label, concurrency, { limiter, retryAfter })
  }
}
