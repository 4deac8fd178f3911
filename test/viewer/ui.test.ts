import { expect, test } from 'vitest'
import { newUser } from '../support/cli.ts'
import { startUi } from './command.ts'
import { startRecording } from './recording.ts'
import { openStore, serveViewer } from './serving.ts'

test('ui prints a link that opens the given run, needs no model, and ends quietly on Ctrl-C', async () => {
  const user = newUser()
  startRecording(openStore(user.env.FANFOLD_HOME), { id: 'abcdef' }).end()
  const { child, url } = await startUi(user, ['abc', '--port', '0'])
  const { origin, search, hash } = new URL(url)
  expect(hash).toBe('#/runs/abcdef')
  expect((await fetch(`${origin}/api/runs`)).status).toBe(401)
  expect(await (await fetch(`${origin}/api/runs${search}`)).json()).toMatchObject({
    runs: [{ id: 'abcdef' }],
  })
  child.kill('SIGINT')
  expect(await child).toMatchObject({ exitCode: 0, stdout: url })
})

test('without --port, a second viewer finds a port of its own', async () => {
  const user = newUser()
  const [first, second] = await Promise.all([startUi(user, []), startUi(user, [])])
  expect(new URL(first.url).port).not.toBe(new URL(second.url).port)
})

test('a port that is in use is explained', async () => {
  const { port } = await serveViewer()
  const { exitCode, stderr } = await newUser().fanfold(['ui', '--no-open', '--port', String(port)])
  expect([exitCode, stderr]).toEqual([2, expect.stringMatching(`Port ${port} is in use.*--port`)])
})

test.each([
  [['--port', '70000'], 'Give a port from 0 to 65535'],
  [['missing'], 'There is no run "missing"'],
])('ui %j is refused', async (args, words) => {
  const { exitCode, stderr } = await newUser().fanfold(['ui', '--no-open', ...args])
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining(words)])
})
