// Where the host's thread spends the workloads of many calls, and how much CPU the whole process uses.
import { Session } from 'node:inspector/promises'
import { answerTo, META, row, runtimeAnswering, timeRun } from './support.mjs'
import { WORKLOADS } from './workloads.mjs'

const SAMPLES = 8
// A sample belongs to the first part that one of its stack's functions matches.
const PARTS = [
  ['waiting for the sandbox', /^\(idle\)$/],
  ['garbage collection', /^\(garbage collector\)$/],
  ['SQLite', /^(run|execute)<(#commitWith|#savePrompts|transaction|insert|)$/],
  ['serialising the journal', /^#commitWith</],
  ['messages to the sandbox', /^postMessage</],
  ["the benchmark's provider", /^answerTo</],
]

function partOf(node) {
  const frames = []
  for (let at = node; at.parent; at = at.parent)
    frames.push(at.callFrame.functionName, `${at.callFrame.functionName}<${at.parent.callFrame.functionName}`)
  return PARTS.find(([, pattern]) => frames.some((frame) => pattern.test(frame)))?.[0] ?? 'the engine'
}

const runtime = await runtimeAnswering(answerTo)
const session = new Session()
session.connect()
await session.post('Profiler.enable')

for (const { name, script, expected } of WORKLOADS.slice(1, 4)) {
  const runAll = async () => {
    for (let count = 0; count < SAMPLES; count++)
      await timeRun(() => runtime.workflows.start({ script, meta: META }), expected)
  }
  await runAll()
  const [cpuBefore, from] = [process.cpuUsage(), performance.now()]
  await runAll()
  const { user, system } = process.cpuUsage(cpuBefore)
  const cores = (user + system) / 1000 / (performance.now() - from)

  await session.post('Profiler.start')
  await runAll()
  const { nodes, samples } = (await session.post('Profiler.stop')).profile
  const byId = new Map(nodes.map((node) => [node.id, node]))
  for (const node of nodes) for (const id of node.children ?? []) byId.get(id).parent = node
  const shares = [...Map.groupBy(samples, (id) => partOf(byId.get(id)))].toSorted(
    ([, a], [, b]) => b.length - a.length,
  )
  const parts = shares.map(([part, { length }]) => `${part} ${Math.round((100 * length) / samples.length)}%`)
  row(name, `${cores.toFixed(1)} cores busy; ${parts.join(', ')}`, 'none')
}
await runtime.close()
