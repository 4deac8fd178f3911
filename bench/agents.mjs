// How close real agents come to the ideal schedule, and what their transcripts take.
import { fanOut } from './fan-out.mjs'
import { CONCURRENCY, round, row } from './support.mjs'

const shape = { agents: 200, turns: 3, latencyMs: 200 }
const ideal = Math.ceil(shape.agents / CONCURRENCY) * shape.turns * shape.latencyMs
const { ms } = await fanOut(shape)
row(
  '200 agents of three turns, at 200 ms a request',
  `${round(ms)} ms: ${round(100 * (ms / ideal - 1))}% over the ideal ${ideal} ms`,
  'within 5%',
  ms / ideal <= 1.05,
)

const sizes = []
for (const turns of [1, 101, 201]) sizes.push((await fanOut({ agents: 1, turns, latencyMs: 0 })).storedBytes)
const growth = (sizes[2] - sizes[0]) / (sizes[1] - sizes[0])
row("A transcript's storage, from 100 to 200 turns", `${round(growth)}× the bytes`, 'linear', growth <= 2.2)
