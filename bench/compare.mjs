// Fanfold, with its sandbox and journal, beside the DeepSeek Harness engine. Samples alternate between the two.
import { fork } from 'node:child_process'
import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { median, round, row } from './support.mjs'

const WARM_UPS = 3
const TOTAL = '.reduce((sum, text) => sum + text.length, 0)'
const range = (length) => `Array.from({ length: ${length} }, (_, i) => i)`

const WORKLOADS = [
  {
    name: 'One call, start to disposal',
    target: 10,
    samples: 21,
    expected: 2048,
    script: "return (await agent('one')).length",
  },
  {
    name: '`parallel`, 1,000 calls',
    target: 4,
    samples: 15,
    expected: 2048e3,
    script: `return (await parallel(${range(1000)}.map((i) => () => agent('item ' + i))))${TOTAL}`,
  },
  {
    name: '`pipeline`, 4,000 items × 3 stages',
    target: 4,
    samples: 7,
    expected: 4 * 2048e3,
    script: `return (await pipeline(${range(4000)}, (i) => agent('read ' + i), (text) => agent('check ' + text.slice(0, 40)), (text) => agent('sum ' + text.slice(0, 40))))${TOTAL}`,
  },
  {
    name: '1,000 calls in sequence',
    target: 2,
    samples: 15,
    expected: 2048e3,
    script:
      "let sum = 0; for (let i = 0; i < 1000; i++) sum += (await agent('item ' + i)).length; return sum",
  },
  {
    name: 'Pure computation in the script',
    samples: 5,
    expected: 5000,
    script: `const rows = ${range(100_000)}.map((i) => ({ file: 'src/' + ((i * 7919) % 5000) + '.ts', line: i }))
      rows.sort((a, b) => (a.file < b.file ? -1 : a.file > b.file ? 1 : a.line - b.line))
      return new Set(JSON.parse(JSON.stringify(rows)).map(({ file }) => file)).size`,
  },
]

async function withEngines(work) {
  const processes = ['reference', 'fanfold'].map((name) =>
    fork(new URL('engine-process.mjs', import.meta.url), [name], { execArgv: ['--expose-gc'] }),
  )
  for (const child of processes) child.on('exit', (code) => code && process.exit(code))
  await Promise.all(processes.map((child) => once(child, 'message')))
  await work(async (request) => {
    const answers = []
    for (const child of processes) {
      child.send(request)
      answers.push((await once(child, 'message'))[0])
      // What one engine does after its run, such as collecting garbage, must not slow the other.
      await sleep(30)
    }
    return answers
  })
  for (const child of processes) child.disconnect()
}

await withEngines(async (askBoth) => {
  for (const { name, target, samples, script, expected } of WORKLOADS) {
    const pairs = []
    for (let count = 0; count < WARM_UPS + samples; count++) pairs.push(await askBoth({ script, expected }))
    const [reference, fanfold] = [0, 1].map((side) => median(pairs.slice(WARM_UPS).map((pair) => pair[side])))
    const ratio = reference / fanfold
    const verdict = ratio >= 1 ? `${round(ratio)}× faster` : `${round(1 / ratio)}× slower`
    row(
      name,
      `${round(fanfold)} ms against ${round(reference)} ms: ${verdict}`,
      target ? `${target}×` : 'none',
      target && ratio >= target,
    )
  }
})

await withEngines(async (askBoth) => {
  const [reference, fanfold] = (await askBoth({ waitingRuns: 150 })).map((bytes) => bytes / 2 ** 20)
  row(
    'Memory per waiting run',
    `${round(fanfold)} MB against ${round(reference)} MB: ${round(reference / fanfold)}× less`,
    '20×',
    reference / fanfold >= 20,
  )
})
