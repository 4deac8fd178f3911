import { afterAll, beforeAll, expect, test } from 'vitest'
import { until } from '../../support/cli.ts'
import { git } from '../../support/folders.ts'
import { afterCall, held, startFleet } from './fleet.ts'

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
  const unattendedMs = 4000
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

test('a run waits out a server that does not answer', async () => {
  const answer = held()
  const started = fleet.coordinator('nobody').run(`return agent('${fleet.prompt(answer.handler)}')`)
  await started.said('No worker')
  fleet.temporal.signal('SIGSTOP')
  await started.said('does not answer').finally(() => fleet.temporal.signal('SIGCONT'))
  started.kill('SIGINT')
  const outcome = await started.done
  expect(outcome.exitCode).toBe(130)
  expect(outcome.unconfirmed).toBeUndefined()
})
