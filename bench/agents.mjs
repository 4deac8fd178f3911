// Real `spawn` agents, with real file tools, against a scripted model in a process of its own.
import { fork } from 'node:child_process'
import { once } from 'node:events'
import { statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import {
  answerTo,
  CONCURRENCY,
  isolatedRuntime,
  META,
  round,
  row,
  scratchFolder,
  timeRun,
} from './support.mjs'

const [AGENTS, TURNS, LATENCY_MS] = [200, 3, 200]

if (process.send) await serve()
else await measure()

/** A prompt is "TURNS LATENCY_MS NAME". */
async function serve() {
  const { startModelServer } = await import('../test/support/model-server.ts')
  const server = await startModelServer(async ({ prompt, toolResults }) => {
    const [turns, latency] = prompt.split(' ').map(Number)
    await sleep(latency)
    return toolResults.length + 1 < turns
      ? { toolCalls: [{ name: 'read', input: { path: 'notes.txt' } }] }
      : 'ok'
  })
  process.on('disconnect', () => process.exit())
  process.send(server.url)
}

async function measure() {
  const server = fork(new URL(import.meta.url))
  const [url] = await once(server, 'message')
  const cwd = scratchFolder()
  writeFileSync(join(cwd, 'notes.txt'), answerTo('Notes.'))
  const options = { cwd, model: 'mock', baseUrl: `${url}/v1` }
  const fanOut = (runtime, agents, turns, latency) => {
    const script = `return (await parallel(Array.from({ length: ${agents} }, (_, i) => () => agent('${turns} ${latency} ' + i)))).filter(Boolean).length`
    return timeRun(() => runtime.workflows.start({ script, meta: META }), agents)
  }

  const runtime = await isolatedRuntime(options)
  await fanOut(runtime, CONCURRENCY, TURNS, 0)
  const { ms } = await fanOut(runtime, AGENTS, TURNS, LATENCY_MS)
  await runtime.close()
  const ideal = Math.ceil(AGENTS / CONCURRENCY) * TURNS * LATENCY_MS
  row(
    '200 agents of three turns, at 200 ms a request',
    `${round(ms)} ms: ${round(100 * (ms / ideal - 1))}% over the ideal ${ideal} ms`,
    'within 5%',
    ms / ideal <= 1.05,
  )

  const sizes = []
  for (const turns of [1, 101, 201]) {
    const home = scratchFolder()
    const fresh = await isolatedRuntime(options, home)
    await fanOut(fresh, 1, turns, 0)
    await fresh.close()
    sizes.push(statSync(join(home, 'fanfold.db')).size)
  }
  const growth = (sizes[2] - sizes[0]) / (sizes[1] - sizes[0])
  row("A transcript's storage, from 100 to 200 turns", `${round(growth)}× the bytes`, 'linear', growth <= 2.1)
  server.disconnect()
}
