import { afterAll, beforeAll, expect, test } from 'vitest'
import { until } from '../../support/cli.ts'
import { sleeper } from '../../support/processes.ts'
import { afterCall, held, startFleet } from './fleet.ts'

let fleet

beforeAll(async () => {
  fleet = await startFleet()
})
afterAll(() => fleet?.close())

test('when a worker dies, a reader moves, a writer fails as unknown, and a cancellation is unconfirmed', async () => {
  const queue = 'dying'
  const flags = ['--allow', 'write']
  const [stuck, writing, cancelled] = [held(), held(), held()]
  const reading = afterCall('read', { path: 'a.txt' }, (request) =>
    request.model === 'doomed' ? stuck.handler(request) : 'Moved.',
  )
  const users = [1, 2, 3].map(() => fleet.coordinator(queue, { workerTimeoutMs: 6000 }))
  const [reader, writer, canceller] = [
    users[0].run(`return agent('${fleet.prompt(reading)}')`),
    users[1].run(`return agent('${fleet.prompt(writing.handler)}')`, ...flags),
    users[2].run(`return agent('${fleet.prompt(cancelled.handler)}', { label: 'lost' })`, ...flags),
  ]
  await reader.said('No worker has answered on the task queue "dying"')
  const doomed = await fleet.worker('doomed', queue, flags)
  await until(() => [stuck, writing, cancelled].every(({ asked }) => asked.length === 1))
  await fleet.worker('spare', queue, flags)
  await until(async () => (await users[0].json(['show', '--last'])).usage.inputTokens === 100)
  doomed.kill('SIGKILL')
  canceller.kill('SIGINT')

  expect(await reader.done).toMatchObject({ exitCode: 0, value: 'Moved.', usage: { inputTokens: 300 } })
  expect(await canceller.done).toMatchObject({ exitCode: 130, unconfirmed: ['lost'] })
  const failed = await writer.done
  expect(failed).toMatchObject({ exitCode: 3, value: null })
  expect(failed.failures[0].reason).toMatch(/outcome is unknown.*not tried again/)
  expect(await users[1].resume().done).toMatchObject({ errorCode: 'SIDE_EFFECTS' })
  expect([writing.asked.length, cancelled.asked.length]).toEqual([1, 1])
})

test('a worker lets its children finish at the first signal, and stops them at the second', async () => {
  const queue = 'stopping'
  const flags = ['--allow', 'unsandboxed-shell']
  const [finishing, moving, withdrawn] = [held(), held(), held()]
  const { command, pids } = sleeper()
  const start = (handler, ...rest) =>
    fleet.coordinator(queue).run(`return agent('${fleet.prompt(handler)}')`, ...rest)

  const unserved = start(withdrawn.handler)
  await unserved.said('No worker')
  unserved.kill('SIGINT')
  const outcome = await unserved.done
  expect(outcome.exitCode).toBe(130)
  expect(outcome.unconfirmed).toBeUndefined()

  const leaving = await fleet.worker('leaving', queue, flags)
  const finisher = start(finishing.handler)
  const reader = start((request) => (request.model === 'leaving' ? moving.handler(request) : 'Moved.'))
  const writer = start(afterCall('shell', { command }), ...flags)
  await until(() => finishing.asked.length + moving.asked.length + pids().length === 3)
  const next = fleet.worker('next', queue, flags)

  leaving.kill('SIGTERM')
  await leaving.said('Taking no more')
  finishing.send('Finished.')
  expect(await finisher.done).toMatchObject({ exitCode: 0, value: 'Finished.' })

  leaving.kill('SIGTERM')
  expect((await leaving.exited()).exitCode).toBe(0)
  expect(pids()).toEqual([])
  await next
  expect(await reader.done).toMatchObject({ exitCode: 0, value: 'Moved.' })
  expect((await writer.done).failures[0].reason).toMatch(/was stopped.*not tried again/)
  expect(withdrawn.asked).toEqual([])
})
