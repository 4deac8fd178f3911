import { describe, expect, test } from 'vitest'
import { call, inTurn, MODELS, setUp, tool } from './setup.ts'

const outputSchema = { type: 'object', properties: { count: { type: 'integer' } }, required: ['count'] }
const answer = (input) => call('structured_output', input)

describe.each(MODELS)('%s', (model) => {
  test('an invalid answer gets precise feedback, and the mended one ends the turn', async () => {
    const { run, requests } = await setUp(inTurn(answer({ count: 'two' }), answer({ count: 2 })), { model })
    expect(await run('Count.', { outputSchema })).toMatchObject({
      stopReason: 'completed',
      structured: { count: 2 },
    })
    expect(requests).toHaveLength(2)
    expect(requests[1].toolResults[0].text).toMatch(/count.*integer/)
  })
})

test.each([
  ['calls', answer({ count: 'two' }), '{"count":"two"}'],
  ['prose', 'There are two.', 'There are two.'],
  ['broken JSON', { toolCalls: [{ name: 'structured_output', rawInput: '{"count' }] }, '{"count'],
])('five attempts with %s fail, and the raw answer is kept', async (_name, reply, text) => {
  const { run, requests } = await setUp(() => reply)
  const result = await run('Count.', { outputSchema })
  expect(result).toMatchObject({
    stopReason: 'error',
    text,
    diagnostic: expect.stringContaining('5 attempts'),
  })
  expect(result.structured).toBeUndefined()
  expect(requests).toHaveLength(5)
})

test('prose is answered with a request to use the tool', async () => {
  const { run, requests } = await setUp(inTurn('Two.', answer({ count: 2 })))
  expect((await run('Count.', { outputSchema })).structured).toEqual({ count: 2 })
  expect(requests[1].lastPrompt).toContain('Call structured_output')
})

test.each(['{"count": 2}', '```json\n{"count": 2}\n```'])(
  'valid JSON as text needs no repair: %j',
  async (text) => {
    const { run, requests } = await setUp(() => text)
    expect((await run('Count.', { outputSchema })).structured).toEqual({ count: 2 })
    expect(requests).toHaveLength(1)
  },
)

test('the first valid call is the answer, and blocks the calls after it', async () => {
  const ran = []
  const tools = [tool('write', ({ id }) => String(ran.push(id)), { effect: 'write' })]
  const replies = [
    call('write', { id: 1 }),
    answer({ count: 1 }),
    call('write', { id: 2 }),
    answer({ count: 2 }),
  ]
  const { run } = await setUp(() => ({ toolCalls: replies.flatMap(({ toolCalls }) => toolCalls) }), { tools })
  expect((await run('Count.', { outputSchema })).structured).toEqual({ count: 1 })
  expect(ran).toEqual([1])
})

test('a keyword that vendors reject at the root is put in words, and still enforced', async () => {
  const schema = { type: 'object', oneOf: [{ required: ['a'] }, { required: ['b'] }] }
  const { run, requests } = await setUp(inTurn(answer({}), answer({ b: 1 })))
  expect((await run('Pick.', { outputSchema: schema })).structured).toEqual({ b: 1 })
  const { parameters, description } = requests[0].body.tools[0].function
  expect(parameters).toEqual({ type: 'object', properties: {} })
  expect(description).toContain('"oneOf"')
})
