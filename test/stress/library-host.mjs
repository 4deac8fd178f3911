// One run through the built library. It prints and exits as `fanfold run --json` does, with no process.exit.
import { createRuntime } from '../../dist/index.js'

const { runtime: settings, resume, options } = JSON.parse(process.argv[2])
const stop = new AbortController()
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => stop.abort())

const runtime = await createRuntime(settings)
const all = {
  ...options,
  signal: stop.signal,
  onEvent: ({ type, message }) => type === 'log' && console.error(message),
}
const run = await (resume ? runtime.workflows.resume(resume, all) : runtime.workflows.start(all))
console.error(`Run ${run.id}:`)
const outcome = await run.result
await runtime.close()
console.log(JSON.stringify(outcome))
process.exitCode = { completed: outcome.failures.length > 0 ? 3 : 0, cancelled: 130, error: 1 }[
  outcome.stopReason
]
