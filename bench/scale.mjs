// How one run grows, and what it costs to replay.
import { answerTo, median, META, round, row, runtimeAnswering, timeRun } from './support.mjs'

// The script keeps the length of each answer. `args.width` calls are issued at a time.
const SCRIPT = `const batch = (from) => parallel(Array.from({ length: 1000 }, (_, i) => async () => (await agent('item ' + (from + i))).length))
  let sum = 0
  for (let done = 0; done < args.calls; done += args.width) {
    const lengths = await parallel(Array.from({ length: args.width / 1000 }, (_, b) => () => batch(done + b * 1000)))
    for (const length of lengths.flat()) sum += length
  }
  return sum`

const runtime = await runtimeAnswering(answerTo)
const runOf = (calls, width) =>
  timeRun(() => runtime.workflows.start({ script: SCRIPT, meta: META, args: { calls, width } }), calls * 2048)

async function tenThousand(width) {
  const [runs, resumes] = [[], []]
  for (let count = 0; count < 6; count++) {
    const { ms, outcome } = await runOf(10_000, width)
    const resume = await timeRun(() => runtime.workflows.resume(outcome.runId), outcome.value)
    if (resume.outcome.agents.reused !== 10_000) throw new Error('The resume ran agents.')
    runs.push(ms)
    resumes.push(resume.ms)
  }
  return [runs, resumes].map((times) => median(times.slice(1)))
}

async function growth(shape, small, width) {
  const { ms } = await runOf(100_000, width)
  const peak = process.resourceUsage().maxRSS / 1024
  row(
    `From 10,000 to 100,000 calls, ${shape}`,
    `${round(ms)} ms: ${round(ms / small)}× the time`,
    'at most 12×',
    ms / small <= 12,
  )
  row('Peak memory of that process, sandbox included', `${round(peak)} MB`, 'under 500 MB', peak < 500)
}

const [small, resumed] = await tenThousand(5000)
row(
  'Resuming 10,000 finished calls',
  `${round(resumed)} ms, against ${round(small)} ms to run them`,
  'faster',
  resumed < small,
)
await growth('5,000 at a time', small, 5000)
await growth('all issued at once', (await tenThousand(10_000))[0], 100_000)
await runtime.close()
