// How a run speeds up with more Temporal workers, and how soon a dead worker's child moves, with the default timings.
// Run scripts/install-system-tools.sh and `npm run build`, then `node bench/temporal.mjs`. It exits with 1 if a target is missed.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { cpus, loadavg, tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath, pathToFileURL } from 'node:url'
import { build } from 'esbuild'
import { execa } from 'execa'
import { startDevServer, TEMPORAL_MODULES } from '../test/providers/temporal/dev-server.mjs'

const AGENTS = 32
const SLOTS = 2
const LATENCY_MS = 4000
const SPEED_UPS = new Map([
  [2, 1.8],
  [4, 3.4],
])
const MOVE_SECONDS = 30

const here = (path) => fileURLToPath(new URL(path, import.meta.url))
const folder = mkdtempSync(join(tmpdir(), 'fanfold-bench-'))
const outfile = join(folder, 'model-server.mjs')
await build({
  entryPoints: [here('../test/support/model-server.ts')],
  bundle: true,
  platform: 'node',
  format: 'esm',
  outfile,
})
const { startModelServer } = await import(pathToFileURL(outfile))
writeFileSync(
  join(folder, 'fan.js'),
  'return parallel(Array.from({ length: args }, (_, n) => () => agent(`Item ${n}`)))',
)

let onRequest = () => {}
const model = await startModelServer((request) => (onRequest(request), sleep(LATENCY_MS, 'Done.')))
const temporal = await startDevServer(folder)
const workers = []

function fanfold(...words) {
  const env = {
    PATH: process.env.PATH,
    HOME: mkdtempSync(join(folder, 'home-')),
    NODE_PATH: TEMPORAL_MODULES,
  }
  const args = [here('../dist/cli.js'), ...words, '--temporal-address', temporal.address]
  return execa(process.execPath, args, { cwd: folder, env, extendEnv: false, reject: false })
}

/** A worker's model is its number, so a request shows who sent it. */
function addWorker() {
  const worker = fanfold(
    'worker',
    `--model=${workers.length}`,
    `--base-url=${model.url}/v1`,
    `--concurrency=${SLOTS}`,
  )
  workers.push(worker)
  return new Promise((resolve, reject) => {
    worker.stderr.on('data', (text) => text.includes('is ready') && resolve())
    void worker.then(({ stderr }) => reject(new Error(stderr)))
  })
}

/** The seconds that the whole command takes. */
async function timeRun(agents) {
  const { exitCode, stderr, durationMs } = await fanfold(
    'run',
    'fan.js',
    '--provider=temporal',
    `--args=${agents}`,
  )
  if (exitCode !== 0) throw new Error(stderr)
  return durationMs / 1000
}

async function timeFleet(size) {
  while (workers.length < size) await addWorker()
  // Each worker loads its model library with its first child.
  await timeRun(size * SLOTS)
  return timeRun(AGENTS)
}

async function timeMove() {
  const times = []
  onRequest = (request) => {
    if (times.push(performance.now()) === 1) workers[request.model].kill('SIGKILL')
  }
  await timeRun(1)
  return (times[1] - times[0]) / 1000
}

function show(isMet, line) {
  console.log(`${isMet ? 'met   ' : 'MISSED'}  ${line}`)
  if (!isMet) process.exitCode = 1
}

try {
  console.log(`Node ${process.versions.node}, ${cpus().length} CPUs, load ${loadavg()[0].toFixed(1)}`)
  const alone = await timeFleet(1)
  console.log(`        1 worker: ${AGENTS} agents in ${alone.toFixed(1)} s`)
  for (const [size, target] of SPEED_UPS) {
    const seconds = await timeFleet(size)
    show(
      alone / seconds >= target,
      `${size} workers: ${seconds.toFixed(1)} s, ${(alone / seconds).toFixed(2)}× (target ${target}×)`,
    )
  }
  const moved = await timeMove()
  show(
    moved <= MOVE_SECONDS,
    `a killed worker's child began again after ${moved.toFixed(1)} s (target ${MOVE_SECONDS} s)`,
  )
} finally {
  for (const worker of workers) worker.kill('SIGKILL')
  await Promise.all([...workers, temporal.close(), model.close()])
  rmSync(folder, { recursive: true, force: true })
}
