// How one run grows, and what it costs to replay. Each shape has a process of its own, since peak memory is a process's.
import { execFileSync } from 'node:child_process'
import { fileURLToPath } from 'node:url'
import { answerTo, median, META, round, row, runtimeAnswering, timeRun, untilQuiet } from './support.mjs'

// The script keeps the length of each answer. `args.width` calls are issued at a time.
const SCRIPT = `const batch = (from) => parallel(Array.from({ length: 1000 }, (_, i) => async () => (await agent('item ' + (from + i))).length))
  let sum = 0
  for (let done = 0; done < args.calls; done += args.width) {
    const lengths = await parallel(Array.from({ length: args.width / 1000 }, (_, b) => () => batch(done + b * 1000)))
    for (const length of lengths.flat()) sum += length
  }
  return sum`
const WIDTHS = { '5,000 at a time': 5000, 'all issued at once': Infinity }
const MB = 2 ** 20

async function measure(shape) {
  // The sandbox's worker reports the size of the script's heap with each step.
  let scriptBytes = 0
  process.on('worker', (worker) =>
    worker.on('message', ({ bytes = 0 }) => (scriptBytes = Math.max(scriptBytes, bytes))),
  )
  const runtime = await runtimeAnswering(answerTo)
  const runOf = (calls) => {
    const args = { calls, width: Math.min(calls, WIDTHS[shape]) }
    return timeRun(() => runtime.workflows.start({ script: SCRIPT, meta: META, args }), calls * 2048)
  }

  await runOf(100_000)
  const peak = (process.resourceUsage().maxRSS * 1024) / MB
  const [large, small, single, resumed] = [[], [], [], []]
  // One run of 10,000 is over before its checkpoint starts. Ten in a row write as much as the large run does.
  for (let count = 0; count < 3; count++) {
    await untilQuiet()
    large.push((await runOf(100_000)).ms)
    await untilQuiet()
    let total = 0
    for (let runs = 0; runs < 10; runs++) total += (await runOf(10_000)).ms
    small.push(total / 10)
  }
  for (let count = 0; count < 9; count++) {
    await untilQuiet()
    const { ms, outcome } = await runOf(10_000)
    await untilQuiet()
    const resume = await timeRun(() => runtime.workflows.resume(outcome.runId), outcome.value)
    if (resume.outcome.agents.reused !== 10_000) throw new Error('The resume ran agents.')
    single.push(ms)
    resumed.push(resume.ms)
  }
  await runtime.close()
  report(shape, [large, small, single, resumed].map(median), peak, scriptBytes / MB)
}

function report(shape, [large, small, single, resumed], peak, script) {
  row(
    `Resuming 10,000 finished calls, ${shape}`,
    `${round(resumed)} ms, against ${round(single)} ms to run them`,
    'faster',
    resumed < single,
  )
  for (const [base, ms] of Object.entries({ 'one run of 10,000': single, 'the mean of ten in a row': small }))
    row(
      `100,000 calls, ${shape}, against ${base}`,
      `${round(large)} ms: ${round(large / ms)}× the time`,
      'at most 12×',
      large / ms <= 12,
    )
  row(
    "Peak memory for those, without the script's heap",
    `${round(peak - script)} MB`,
    'under 500 MB',
    peak - script < 500,
  )
  row("Peak memory for those, with the script's heap", `${round(peak)} MB`, 'under 500 MB', peak < 500)
}

if (process.argv[2]) await measure(process.argv[2])
else
  for (const shape of Object.keys(WIDTHS))
    execFileSync(process.execPath, [fileURLToPath(import.meta.url), shape], { stdio: 'inherit' })
