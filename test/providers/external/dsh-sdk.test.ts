import { expect, test } from 'vitest'
import { withFake } from './fakes.ts'

const event = (type, data, sessionId = '$SESSION') => ({
  send: { method: 'session.event', params: { sessionId, event: { type, data } } },
})
const IDLE = { send: { method: 'session.status', params: { sessionId: '$SESSION', status: 'idle' } } }
const says = (text, usage, sessionId) =>
  event('assistant/message', { message: { content: [{ type: 'text', text }] }, usage }, sessionId)
const ends = (reason) => event('turn/end', { reason })
const turn = (...steps) => ({
  'session/prompt': [
    IDLE,
    event('agent/inbox/spliced', { inserted: [{ id: 'm' }] }),
    { result: { messageId: 'm' } },
    ...steps,
    IDLE,
  ],
})

test('the answer is its session’s last message, and its subagents’ usage counts too', async () => {
  const usage = { inputTokens: 10, cacheReadTokens: 90, outputTokens: 5 }
  const steps = [
    says('First', usage),
    says('Last', usage),
    says('Not ours', usage, 'sub'),
    ends({ kind: 'completed' }),
  ]
  const { ask, heard } = await withFake('dsh-sdk', turn(...steps), { entry: { maxTokens: 50 } })
  expect(await ask()).toMatchObject({
    stopReason: 'completed',
    text: 'Last',
    usage: { inputTokens: 300, outputTokens: 15 },
  })
  expect(heard('initialize')).toMatchObject([
    { provider: 'deepseek-official', model: 'deepseek-v4-flash', maxTokens: 50 },
  ])
  expect(heard('shutdown')).toHaveLength(1)
})

test.each([
  [[ends({ kind: 'max-tokens' })], 'max-tokens'],
  [[ends({ kind: 'aborted' })], 'aborted'],
  [[ends({ kind: 'blocked' })], 'error'],
  [[], 'error'],
])('a turn that ends with %j gives %s, and keeps what was streamed', async (ending, stopReason) => {
  const streamed = event('assistant/chunk', { chunk: { type: 'text-delta', text: 'Half' } })
  expect(await (await withFake('dsh-sdk', turn(streamed, ...ending))).ask()).toMatchObject({
    stopReason,
    text: 'Half',
  })
})

test('a runtime that leaves out what Fanfold can do without is still understood', async () => {
  const steps = [
    { result: {} },
    event('turn/start'),
    says('Half'),
    ends({ kind: 'error', error: 'It broke' }),
    IDLE,
  ]
  const { ask } = await withFake('dsh-sdk', { initialize: [{ result: {} }], 'session/prompt': steps })
  expect(await ask()).toMatchObject({
    stopReason: 'error',
    text: 'Half',
    diagnostic: 'fake failed: It broke.',
  })
})

test('all is skipped until the inbox lists the task’s own message', async () => {
  const other = [
    event('agent/inbox/spliced', { inserted: [{ id: 'other' }] }),
    says('Not ours'),
    ends({ kind: 'error' }),
  ]
  const steps = [...other, ...turn(ends({ kind: 'completed' }))['session/prompt']]
  const { ask } = await withFake('dsh-sdk', { 'session/prompt': steps })
  expect(await ask()).toMatchObject({ stopReason: 'completed', text: '' })
})
