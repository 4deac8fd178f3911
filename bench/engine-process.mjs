// One engine in a process of its own, so that neither's garbage or threads count against the other.
import { setTimeout as sleep } from 'node:timers/promises'
import { answerTo, META, runtimeAnswering, timeRun, untilQuiet } from './support.mjs'

// Enough of each engine's runs to take several hundred MB, so that what a collection frees is lost in them.
const waitingRuns = process.argv[2] === 'reference' ? 100 : 1000
let waiting = 0
const answer = (prompt) => (prompt === 'wait' ? new Promise(() => waiting++) : answerTo(prompt))
const { workflows } =
  process.argv[2] === 'reference'
    ? await (await import('./reference/engine.mjs')).referenceAnswering(answer)
    : await runtimeAnswering(answer)
const start = (script) => workflows.start({ script, meta: META })

async function residentBytes(runs) {
  for (let count = waiting; count < runs; count++) await start("return await agent('wait')")
  const isSettled = () => waiting === runs
  while (!isSettled()) await sleep(20)
  await sleep(500)
  globalThis.gc()
  return process.memoryUsage.rss()
}

process.on('message', async ({ script, expected }) => {
  if (script) {
    const { ms } = await timeRun(() => start(script), expected)
    await untilQuiet()
    return process.send(ms)
  }
  // The first runs also pay for what all of them share.
  const before = await residentBytes(waitingRuns)
  process.send(((await residentBytes(2 * waitingRuns)) - before) / waitingRuns)
})
process.on('disconnect', () => process.exit())
process.send('ready')
