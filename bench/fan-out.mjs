import { fork } from 'node:child_process'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { DatabaseSync } from '@photostructure/sqlite'
import { answerTo, CONCURRENCY, isolatedRuntime, META, scratchFolder, timeRun } from './support.mjs'

/** Times real `spawn` agents, with real file tools, against a fresh scripted model. A small run first warms both. */
export async function fanOut({ agents, turns, latencyMs, concurrency = CONCURRENCY, limit = {} }) {
  const server = fork(new URL('model-process.mjs', import.meta.url), [JSON.stringify(limit)])
  const [url] = await once(server, 'message')
  const [cwd, home] = [scratchFolder(), scratchFolder()]
  writeFileSync(join(cwd, 'notes.txt'), answerTo('Notes.'))
  const runtime = await isolatedRuntime(
    {
      cwd,
      model: 'mock',
      baseUrl: `${url}/v1`,
      limits: { maxConcurrentAgents: concurrency, maxTotalAgents: 10_000 },
    },
    home,
  )
  const runOf = (count, task) => {
    const script = `return (await parallel(Array.from({ length: ${count} }, (_, i) => () => agent('${task} ' + i)))).filter(Boolean).length`
    return timeRun(() => runtime.workflows.start({ script, meta: META }), count)
  }

  // With a limit, warming up would teach the gate the rate.
  if (!limit.limiter) await runOf(CONCURRENCY, '3 0')
  const from = performance.now()
  await runOf(agents, `${turns} ${latencyMs}`)
  await runtime.close()
  const ms = performance.now() - from
  server.send('refusals')
  const [refusals] = await once(server, 'message')
  server.disconnect()
  return { ms, refusals, storedBytes: sizeOfStore(home) }
}

/** The file's own size would leave out what is still in the write-ahead log. */
function sizeOfStore(home) {
  const db = new DatabaseSync(join(home, 'fanfold.db'), { readOnly: true })
  const { bytes } = db
    .prepare('SELECT page_count * page_size AS bytes FROM pragma_page_count, pragma_page_size')
    .get()
  db.close()
  return bytes
}
