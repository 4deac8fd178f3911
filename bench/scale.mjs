// How one run grows, and what it costs to replay.
import { answerTo, median, META, round, row, runtimeAnswering, timeRun } from './support.mjs'

// Every call is issued at once, and the script keeps the length of each answer.
const SCRIPT = `const batch = (b) => parallel(Array.from({ length: 1000 }, (_, i) => async () => (await agent('item ' + b + '.' + i)).length))
  const lengths = await parallel(Array.from({ length: args / 1000 }, (_, b) => () => batch(b)))
  return lengths.flat().reduce((sum, length) => sum + length, 0)`

const runtime = await runtimeAnswering(answerTo)
const runOf = (calls) =>
  timeRun(() => runtime.workflows.start({ script: SCRIPT, meta: META, args: calls }), calls * 2048)

const [runs, resumes] = [[], []]
for (let count = 0; count < 6; count++) {
  const { ms, outcome } = await runOf(10_000)
  const resume = await timeRun(() => runtime.workflows.resume(outcome.runId), outcome.value)
  if (resume.outcome.agents.reused !== 10_000) throw new Error('The resume ran agents.')
  runs.push(ms)
  resumes.push(resume.ms)
}
const [small, resumed] = [runs, resumes].map((times) => median(times.slice(1)))
row(
  'Resuming 10,000 finished calls',
  `${round(resumed)} ms, against ${round(small)} ms to run them`,
  'faster',
  resumed < small,
)

const large = (await runOf(100_000)).ms
const peak = process.resourceUsage().maxRSS / 1024
row(
  'From 10,000 to 100,000 calls',
  `${round(large)} ms: ${round(large / small)}× the time`,
  'at most 12×',
  large / small <= 12,
)
row('Peak memory of that process, sandbox included', `${round(peak)} MB`, 'under 500 MB', peak < 500)
await runtime.close()
