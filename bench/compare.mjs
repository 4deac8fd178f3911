// Fanfold, with its sandbox and journal, beside the DeepSeek Harness engine. Samples alternate between the two.
import { fork } from 'node:child_process'
import { once } from 'node:events'
import { median, round, row } from './support.mjs'
import { WORKLOADS } from './workloads.mjs'

async function withEngines(execArgv, work) {
  const processes = ['reference', 'fanfold'].map((name) =>
    fork(new URL('engine-process.mjs', import.meta.url), [name], { execArgv }),
  )
  for (const child of processes) child.on('exit', (code) => code && process.exit(code))
  await Promise.all(processes.map((child) => once(child, 'message')))
  await work(async (request) => {
    const answers = []
    for (const child of processes) {
      child.send(request)
      answers.push((await once(child, 'message'))[0])
    }
    return answers
  })
  for (const child of processes) child.disconnect()
}

await withEngines([], async (askBoth) => {
  for (const { name, target, warmUps, samples, script, expected } of WORKLOADS) {
    const pairs = []
    for (let count = 0; count < warmUps + samples; count++) pairs.push(await askBoth({ script, expected }))
    const [reference, fanfold] = [0, 1].map((side) => median(pairs.slice(warmUps).map((pair) => pair[side])))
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

// V8 resizes its young generation by tens of MB, which would hide what the runs take.
await withEngines(['--expose-gc', '--max-semi-space-size=1'], async (askBoth) => {
  const [reference, fanfold] = (await askBoth({})).map((bytes) => bytes / 2 ** 20)
  row(
    'Memory per waiting run',
    `${round(fanfold)} MB against ${round(reference)} MB: ${round(reference / fanfold)}× less`,
    '20×',
    reference / fanfold >= 20,
  )
})
