import { expect, test } from 'vitest'
import { until } from '../support/cli.ts'
import { userWithModel } from '../support/model-user.ts'

const SCRIPT = "phase('Ask')\nreturn [await agent('first\\0 question'), await agent(args ?? 'second')]\n"
const handler = ({ prompt }) => (prompt === 'hang' ? { fault: 'silent' } : `re: ${prompt}`)
const user = () => userWithModel(handler, { files: { 'a.js': SCRIPT } })

async function hangingRun({ fanfold, json, model, server }) {
  const process = fanfold(['run', 'a.js', '--args', 'hang', ...model])
  await until(() => server.requests.some(({ prompt }) => prompt === 'hang'))
  const [{ runId, status }] = await json(['runs'])
  expect(status).toBe('running')
  return { process, runId }
}

test('show displays what a run and each child recorded', async () => {
  const { fanfold, json, model, cwd } = await user()
  const { runId, value } = await json(['run', 'a.js', ...model, '--allow', 'network', '--max-agents', '7'])
  const { stdout } = await fanfold(['show', runId])
  for (const fact of [
    /Provider +spawn/,
    /Model +.*mock/,
    /Parent +none/,
    /Grants +network/,
    /Depth +0, of at most 3/,
    /Caps +7 agents/,
    /Versions +fanfold .*node/,
    /Ask: second/,
  ]) {
    expect(stdout).toMatch(fact)
  }
  expect(stdout).toContain(cwd)
  expect((await fanfold(['show', runId, '--agent', '2'])).stdout).toMatch(
    /Provider +spawn[^]*Depth +1[^]*Prompt\n {2}second[^]*Result\n {2}re: second/,
  )
  expect(await json(['show', runId, '--agent', '1'])).toMatchObject({
    prompt: 'first\0 question',
    result: { value: 're: first\0 question' },
    parentId: runId,
  })
  expect(await json(['show', runId, '--result'])).toEqual(value)
  expect((await fanfold(['show', runId, '--script'], { stripFinalNewline: false })).stdout).toBe(SCRIPT)
  expect(await fanfold(['show', 'nothing'])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('no run "nothing"'),
  })
})

test('cancel works from another process and returns once the run has stopped; a live run is not resumed or pruned', async () => {
  const someone = await user()
  const { fanfold, json, server } = someone
  const { process, runId } = await hangingRun(someone)
  const follower = fanfold(['show', runId, '--follow'])
  expect(await fanfold(['resume', runId])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('RUN_LIVE'),
  })
  expect((await json(['prune', '--all'])).runs).toEqual([])

  expect(await json(['cancel', runId, '--reason', 'enough'])).toMatchObject({
    stopReason: 'cancelled',
    error: 'enough',
  })
  expect((await process).exitCode).toBe(130)
  expect(server.requests.at(-1).signal.aborted).toBe(true)
  expect(await follower).toMatchObject({ exitCode: 130, stderr: expect.stringContaining('Cancelled after') })
  expect(await fanfold(['cancel', runId])).toMatchObject({
    exitCode: 0,
    stdout: expect.stringContaining('already ended'),
  })
})

test('a run whose process died is listed as interrupted at once', async () => {
  const someone = await user()
  const { process, runId } = await hangingRun(someone)
  process.kill('SIGKILL')
  await process
  expect((await someone.fanfold(['runs'])).stdout).toMatch(new RegExp(`${runId}.*interrupted`))
  expect((await someone.fanfold(['show', runId])).stdout).toMatch(/1 interrupted[^]*fanfold resume/)
})

test('prune deletes old runs, and never one that a kept run needs', async () => {
  const { json, model, server } = await user()
  const first = await json(['run', 'a.js', ...model])
  const unrelated = await json(['run', 'a.js', ...model])
  await json(['resume', first.runId])
  expect((await json(['prune'])).runs).toEqual([])
  expect((await json(['prune', '--older-than', '1'])).runs).toEqual([])
  expect((await json(['prune', '--all', '--dry-run'])).runs).toHaveLength(3)
  expect((await json(['prune', '--keep', '1'])).runs).toEqual([unrelated.runId])
  expect(await json(['resume', '--last'])).toMatchObject({ value: first.value, agents: { reused: 2 } })
  expect(server.requests).toHaveLength(4)
  await json(['prune', '--all'])
  expect(await json(['runs'])).toEqual([])
})
