// How real agents fare against a server that allows 20 requests a second. A case throws unless all of them finish.
import { fanOut } from './fan-out.mjs'
import { row } from './support.mjs'

const [AGENTS, RATE] = [300, 20]
const LIMITERS = { tokenBucket: 'Token bucket', fixedWindow: 'Fixed window' }

// Loads the model library.
await fanOut({ agents: 16, turns: 1, latencyMs: 0 })
for (const [limiter, name] of Object.entries(LIMITERS)) {
  for (const retryAfter of [true, false]) {
    for (const concurrency of [16, AGENTS]) {
      const { ms, refusals } = await fanOut({
        agents: AGENTS,
        turns: 1,
        latencyMs: 200,
        concurrency,
        limit: { limiter, rate: RATE, retryAfter },
      })
      const share = AGENTS / (ms / 1000) / RATE
      row(
        `${name}, ${retryAfter ? 'with' : 'no'} \`Retry-After\`, ${concurrency} at once`,
        `${Math.round(100 * share)}% of the rate, ${refusals} refusals`,
        '90%, under 150',
        share >= 0.9 && refusals < 150,
      )
    }
  }
}
