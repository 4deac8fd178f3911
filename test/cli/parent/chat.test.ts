import { expect, test } from 'vitest'
import { newUser, until } from '../../support/cli.ts'
import { calls, gate, HANG, scriptedModel, userTexts } from '../../support/delegation.ts'

async function startChat(handler, options) {
  const model = await scriptedModel(handler)
  const chat = newUser().fanfold(['chat', ...model.flags], options)
  let output = ''
  for (const stream of [chat.stdout, chat.stderr]) stream.on('data', (chunk) => (output += chunk))
  return {
    model,
    chat,
    type: (line) => chat.stdin.write(`${line}\n`),
    shown: (text) => until(() => output.includes(text)),
  }
}

function delegating(answer) {
  return ({ prompt, lastPrompt, toolResults }) => {
    if (prompt === 'child') return answer
    if (toolResults.length === 0) return calls('subagent', { description: 'helper', prompt: 'child' })
    return lastPrompt.includes('subagent-settled') ? 'Heard.' : 'Started.'
  }
}

test('each piped line is a turn of one session', async () => {
  const input = '\ufeffone\r\n\r\n/src/a.js is broken'
  const { model, chat } = await startChat(({ lastPrompt }) => `re: ${lastPrompt}`, { input })
  expect(await chat).toMatchObject({ exitCode: 0, stdout: 're: one\nre: /src/a.js is broken' })
  expect(userTexts(model.requests[1])).toEqual(['one', '/src/a.js is broken'])
})

test('a piped chat ends at the first turn that fails', async () => {
  const { model, chat } = await startChat(() => ({ status: 400, error: 'no good' }), { input: 'one\ntwo\n' })
  expect(await chat).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('no good') })
  expect(model.requests).toHaveLength(1)
})

test('Ctrl-C stops the turn, and a second one, with no turn, leaves', async () => {
  const { model, chat, type, shown } = await startChat(({ lastPrompt }) =>
    lastPrompt === 'hang' ? HANG : 'Here.',
  )
  type('hang')
  await model.asked('hang')
  chat.kill('SIGINT')
  await shown('Stopped.')
  type('still there?\n/help')
  await shown('/interrupt ID')
  chat.kill('SIGINT')
  expect(await chat).toMatchObject({ exitCode: 130, stdout: 'Here.' })
})

test('a notice wakes the parent, and the user can interrupt its child', async () => {
  const { model, chat, type, shown } = await startChat(delegating(HANG))
  type('go\n/agents')
  await shown('running  helper')
  type(`/interrupt ${JSON.parse(model.of('go')[1].toolResults[0].text).subagentId}`)
  await shown('Heard.')
  type('/exit')
  expect(await chat).toMatchObject({ exitCode: 0, stderr: expect.stringContaining('< helper aborted') })
})

test('at the end of its input, a chat waits for background work', async () => {
  const answer = gate()
  const { chat, shown } = await startChat(delegating(answer), { input: 'go\n' })
  await shown('Waiting for background work')
  answer.open('found')
  expect(await chat).toMatchObject({ exitCode: 0, stdout: 'Started.\nHeard.' })
})

test('a mistyped or unfinished command gets the help, and costs no turn', async () => {
  const { model, chat } = await startChat(() => 'Done.', { input: '/job\n/kill\n' })
  expect([(await chat).stderr.match(/stop a job/g), model.requests]).toEqual([
    ['stop a job', 'stop a job'],
    [],
  ])
})
