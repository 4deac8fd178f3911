// How real agents fare against a rate limit, and how close they come to the ideal schedule without one.
// Run `npm run build`, then `node bench/rate.mjs [limits|schedule]`. It exits with 1 if a target is missed.
import { fork } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { cpus, loadavg, tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { build } from 'esbuild'
import { createRuntime } from '../dist/index.js'

const RATE = 20
const LATENCY_MS = 200

// The server has a process of its own, so that its work is not counted as ours.
const SERVER = `
  import { setTimeout as sleep } from 'node:timers/promises'
  import { startModelServer } from './model-server.ts'
  import * as limiters from './rate-limiters.ts'
  const { limiter, retryAfter, turns } = JSON.parse(process.argv[2])
  const admits = limiter ? limiters[limiter](${RATE}) : () => true
  let refusals = 0
  const server = await startModelServer(async ({ toolResults }) => {
    if (!admits(Date.now())) return refusals++, { status: 429, headers: retryAfter ? { 'retry-after': '1' } : {} }
    await sleep(${LATENCY_MS})
    return toolResults.length + 1 < turns ? { toolCalls: [{ name: 'read', input: { path: 'a.txt' } }] } : 'Done.'
  })
  process.on('message', () => process.send(refusals))
  process.on('disconnect', () => process.exit())
  process.send(server.url)
`

const folder = mkdtempSync(join(tmpdir(), 'fanfold-bench-'))
const serverFile = join(folder, 'server.mjs')

async function measure({ agents, concurrency, ...behaviour }) {
  const server = fork(serverFile, [JSON.stringify(behaviour)])
  const [baseUrl] = await once(server, 'message')
  const runtime = await createRuntime({
    home: mkdtempSync(join(folder, 'state-')),
    env: { HOME: folder, PATH: process.env.PATH },
    cwd: folder,
    model: 'mock',
    baseUrl,
    limits: { maxConcurrentAgents: concurrency },
  })
  const script = 'return parallel(Array.from({ length: args }, (_, item) => () => agent(`Item ${item}`)))'
  try {
    const run = await runtime.workflows.start({
      script,
      meta: { name: 'rate', description: 'Rate' },
      args: agents,
    })
    const start = performance.now()
    const cpuBefore = process.cpuUsage()
    const outcome = await run.result
    const { user, system } = process.cpuUsage(cpuBefore)
    const seconds = (performance.now() - start) / 1000
    server.send('refusals')
    const [refusals] = await once(server, 'message')
    return { finished: outcome.agents.completed, seconds, refusals, cpuMs: (user + system) / 1000 }
  } finally {
    server.disconnect()
    await runtime.close()
  }
}

function show(isMet, line) {
  console.log(`${isMet ? 'met   ' : 'MISSED'}  ${line}`)
  if (!isMet) process.exitCode = 1
}

async function limits() {
  for (const limiter of ['tokenBucket', 'fixedWindow']) {
    for (const retryAfter of [true, false]) {
      for (const concurrency of [16, 300]) {
        const { finished, seconds, refusals } = await measure({
          agents: 300,
          concurrency,
          limiter,
          retryAfter,
          turns: 1,
        })
        const share = finished / seconds / RATE
        show(
          finished === 300 && share >= 0.9 && refusals < 150,
          `${limiter}, ${retryAfter ? 'with' : 'no'} Retry-After, concurrency ${concurrency}: ${finished} finished in ${seconds.toFixed(1)} s, ${(share * 100).toFixed(0)}% of the rate, ${refusals} refusals`,
        )
      }
    }
  }
}

async function schedule() {
  const shape = { agents: 200, concurrency: 16, turns: 3 }
  const ideal = (Math.ceil(shape.agents / shape.concurrency) * shape.turns * LATENCY_MS) / 1000
  const { finished, seconds, cpuMs } = await measure(shape)
  show(
    finished === shape.agents && seconds <= ideal * 1.05,
    `no limit: ${finished} agents of 3 turns finished in ${seconds.toFixed(2)} s, ${((seconds / ideal - 1) * 100).toFixed(1)}% over the ideal ${ideal} s, ${(cpuMs / shape.agents / shape.turns).toFixed(1)} ms of CPU a request`,
  )
}

try {
  writeFileSync(join(folder, 'a.txt'), 'A line of text.\n'.repeat(100))
  const resolveDir = fileURLToPath(new URL('../test/support', import.meta.url))
  await build({
    stdin: { contents: SERVER, resolveDir },
    bundle: true,
    platform: 'node',
    format: 'esm',
    outfile: serverFile,
  })
  console.log(`Node ${process.versions.node}, ${cpus().length} CPUs, load ${loadavg()[0].toFixed(1)}`)
  // Loads the model library and warms the compiler, which a long run pays for only once.
  await measure({ agents: 32, concurrency: 16, turns: 3 })
  if (process.argv[2] !== 'schedule') await limits()
  if (process.argv[2] !== 'limits') await schedule()
} finally {
  rmSync(folder, { recursive: true, force: true })
}
