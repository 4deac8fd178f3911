import { join } from 'node:path'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { until } from '../../support/cli.ts'
import { git, writeFiles } from '../../support/folders.ts'
import { afterCall, held, startFleet } from './fleet.ts'
import { startGate } from './gate.ts'

const QUEUE = 'resumes'
let fleet
let worker

beforeAll(async () => {
  fleet = await startFleet()
  worker = await fleet.worker('a', QUEUE, ['--allow', 'write'])
})
afterAll(() => fleet?.close())

async function crash(started) {
  started.kill('SIGKILL')
  await started.done
}

const recordedInput = async (user) => (await user.json(['show', '--last'])).usage.inputTokens

test('a resume reattaches to writers that still run or have finished, and counts their usage once', async () => {
  const [early, late] = [held(), held()]
  const [first, second] = [early, late].map(({ handler }) =>
    fleet.prompt(afterCall('write', { path: 'b.txt', content: 'New.' }, handler)),
  )
  const user = fleet.coordinator(QUEUE)
  const started = user.run(
    `return parallel(['${first}', '${second}'].map((task, n) => () => agent(task, { label: 'writer ' + n, isolation: 'worktree' })))`,
    '--allow=write',
  )
  await until(async () => early.asked.length + late.asked.length === 2 && (await recordedInput(user)) === 200)
  await crash(started)
  early.send('Finished meanwhile.')
  await worker.said('Ended "writer 0": completed')

  const resumed = user.resume()
  await until(() => git(user.cwd, 'branch', '--list', 'fanfold/*'))
  late.send('Still running.')
  const outcome = await resumed.done

  expect(outcome).toMatchObject({
    exitCode: 0,
    value: ['Finished meanwhile.', 'Still running.'],
    usage: { inputTokens: 200, outputTokens: 40 },
  })
  expect([early.asked.length, late.asked.length]).toEqual([1, 1])
  for (const seq of [1, 2])
    expect(git(user.cwd, 'show', `fanfold/${outcome.runId}-${seq}:b.txt`)).toBe('New.')
})

test('a child outlives its lease while it has a coordinator, and is stopped once it has none', async () => {
  const answer = held()
  const prompt = fleet.prompt(afterCall('read', { path: 'a.txt' }, answer.handler))
  const unattendedMs = 6000
  const user = fleet.coordinator(QUEUE, { unattendedMs })
  const started = user.run(`return agent('${prompt}', { label: 'unattended' })`)
  await until(() => answer.asked.length === 1)
  const since = Date.now()
  await until(() => Date.now() > since + unattendedMs + 500)
  expect(answer.asked[0].signal.aborted).toBe(false)

  await crash(started)
  await worker.said('Ended "unattended": aborted')
  expect(answer.asked[0].signal.aborted).toBe(true)

  answer.send('Afresh.')
  expect(await user.resume().done).toMatchObject({ exitCode: 0, value: 'Afresh.' })
  expect(answer.asked).toHaveLength(2)
})

test.each([
  [
    'a resume whose script no longer asks for it',
    (user) => ['resume', '--last', '--script', join(user.cwd, 'new.js')],
  ],
  ['cancelling the interrupted run', () => ['cancel', '--last']],
])('a child without a coordinator is stopped by %s', async (label, command) => {
  const answer = held()
  const user = fleet.coordinator(QUEUE)
  const started = user.run(`return agent('${fleet.prompt(answer.handler)}', { label: '${label}' })`)
  await until(() => answer.asked.length === 1)
  await crash(started)
  writeFiles(user.cwd, { 'new.js': 'return 1' })

  expect(await user.fanfold(command(user))).toMatchObject({ exitCode: 0 })
  expect(answer.asked[0].signal.aborted).toBe(true)
  await worker.said(`Ended "${label}": aborted`)
})

test('a run waits out a server that does not answer', async () => {
  const answer = held()
  const gate = await startGate(fleet.temporal.address)
  const started = fleet
    .coordinator(QUEUE, { address: gate.address })
    .run(`return agent('${fleet.prompt(answer.handler)}')`)
  await until(() => answer.asked.length === 1)
  gate.shut()
  await started.said('does not answer')
  answer.send('Done meanwhile.')
  gate.open()
  expect(await started.done).toMatchObject({ exitCode: 0, value: 'Done meanwhile.' })
})
