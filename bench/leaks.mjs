// Many runs in one runtime: completed, failed, thrown and cancelled ones in turn.
import { getEventListeners } from 'node:events'
import { readdirSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { answerTo, META, round, row, runtimeAnswering } from './support.mjs'

const RUNS = 2000
const SCRIPTS = [
  "return await parallel([1, 2, 3].map((i) => () => agent('a' + i)))",
  "await agent('a'); throw new Error('x')",
  "await agent('cancel')",
  "agent('wait'); await agent('a')",
]

let run
let workers = 0
process.on('worker', (worker) => (workers++, worker.on('exit', () => workers--)))
const runtime = await runtimeAnswering((prompt) => {
  if (prompt === 'cancel') setImmediate(() => run.cancel())
  return prompt.startsWith('a') ? answerTo(prompt) : new Promise(() => {})
})
const { signal } = new AbortController()

async function after(runs) {
  for (let count = 0; count < runs; count++) {
    run = await runtime.workflows.start({
      script: `${SCRIPTS[count % SCRIPTS.length]} // ${Math.random()}`,
      meta: META,
      signal,
    })
    await run.result
  }
  await sleep(1000)
  globalThis.gc()
  const { heapUsed, rss } = process.memoryUsage()
  const listeners = process
    .eventNames()
    .reduce((sum, name) => sum + process.listenerCount(name), getEventListeners(signal, 'abort').length)
  return {
    heapUsed,
    rss,
    workers,
    listeners,
    handles: process.getActiveResourcesInfo().length + readdirSync('/dev/fd').length,
  }
}

const warm = await after(RUNS)
const end = await after(RUNS)
const grown = Object.fromEntries(Object.keys(end).map((name) => [name, end[name] - warm[name]]))
row(
  '2,000 more runs in a warm runtime',
  `heap ${round(grown.heapUsed / RUNS)} bytes a run, resident ${round(grown.rss / 2 ** 20)} MB in all; ${grown.workers} more workers, ${grown.handles} handles, ${grown.listeners} listeners`,
  'no leak',
  grown.heapUsed / RUNS < 200 &&
    grown.rss < 30 * 2 ** 20 &&
    grown.workers <= 0 &&
    grown.handles <= 0 &&
    grown.listeners <= 0,
)
await runtime.close()
