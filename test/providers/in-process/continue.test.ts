import { describe, expect, test, vi } from 'vitest'
import { call, inTurn, setUp, tool, untilAborted } from '../../agent/setup.ts'
import { until } from '../../support/cli.ts'

const FIRST = { scope: { id: 'first' } }
const AGAIN = { continueFrom: 'first' }
const WHOLE = { canContinue: true, hasUnknownWrite: false }
const writer = (body) => tool('write', body, { effect: 'write' })
const fiveWrites = ({ toolResults: { length } }) => (length < 5 ? call('write', { length }) : 'Done.')

describe("an agent's own limit", () => {
  const priced = { models: { 'ollama/qwen3': { price: { input: 1000, output: 0 } } } }

  test.each([
    ['maxTurns', 2, 6],
    ['budgetTokens', 200, 1000],
    ['budgetUsd', 0.15, 1],
  ])('%s fails it alone, holds over resumes, and once raised lets it go on', async (name, low, high) => {
    const write = vi.fn(() => 'ok')
    const { run, requests } = await setUp(fiveWrites, { tools: [writer(write)], config: priced })
    const stopped = await run('Go.', { ...FIRST, limits: { [name]: low } })
    expect(stopped).toMatchObject({ stopReason: 'error', diagnostic: expect.stringContaining(name) })
    expect(stopped.fatal).toBeUndefined()
    expect((await run('Go.', { ...AGAIN, limits: { [name]: low } })).stopReason).toBe('error')
    expect(requests).toHaveLength(2)
    expect((await run('Go.', { ...AGAIN, limits: { [name]: high } })).text).toBe('Done.')
    expect([requests.length, write.mock.calls.length]).toEqual([6, 5])
  })

  test("does not hide that the run's budget is spent", async () => {
    const { run } = await setUp(fiveWrites, { tools: [writer()], budget: { tokens: 200 } })
    expect((await run('Go.', { limits: { budgetTokens: 200 } })).fatal.message).toContain('--budget-tokens')
  })
})

test.each([
  ['a rejected request', [{ status: 400 }]],
  ['spent credit', [{ status: 402 }]],
  ['its output limit', Array(2).fill({ ...call('write', { cut: true }), finish: 'length' })],
  ['its schema', Array(5).fill(call('structured_output'))],
  ['empty answers', Array(3).fill('')],
])('a writer that was stopped by %s goes on, and repeats nothing', async (_name, failures) => {
  const outputSchema = { type: 'object', required: ['done'] }
  const write = vi.fn(() => 'ok')
  const replies = inTurn(call('write'), ...failures, call('structured_output', { done: true }))
  const { run, spawn, requests } = await setUp(replies, { tools: [writer(write)] })
  expect((await run('Go.', { ...FIRST, outputSchema })).stopReason).not.toBe('completed')
  expect(await spawn.inspectChild('first')).toEqual(WHOLE)
  expect((await run('Go.', { ...AGAIN, outputSchema })).structured).toEqual({ done: true })
  expect([requests.length, write.mock.calls.length]).toEqual([failures.length + 2, 1])
})

test.each([
  ['looped', call('write')],
  ['was refused', { text: 'No.', finish: 'refusal' }],
])('an agent that %s cannot be continued', async (_name, reply) => {
  const { run, spawn } = await setUp(() => reply, { tools: [writer()] })
  await run('Go.', FIRST)
  expect(await spawn.inspectChild('first')).toEqual({ ...WHOLE, canContinue: false })
})

describe.each(['cancel', 'crash'])('after a %s', (how) => {
  async function stoppedIn(names) {
    const slow = vi.fn(() => 'ok').mockImplementationOnce(untilAborted)
    const later = vi.fn(() => 'ok')
    const tools = [tool('read', slow), tool('shell', slow, { effect: 'write' }), writer(later)]
    const world = await setUp(inTurn({ toolCalls: names.map((name) => ({ name })) }, 'Done.'), { tools })
    const child = await world.start('Go.', FIRST)
    await until(() => slow.mock.calls.length)
    await child.dispose()
    if (how === 'crash') world.store.db.run('DELETE FROM transcripts WHERE id > 2')
    return { ...world, later }
  }

  test('a write that had begun is unknown', async () => {
    const { spawn } = await stoppedIn(['shell'])
    expect(await spawn.inspectChild('first')).toEqual({ ...WHOLE, hasUnknownWrite: true, wasWriting: true })
  })

  test('a write that was still waiting for its turn is not, and runs', async () => {
    const { spawn, run, later } = await stoppedIn(['read', 'write'])
    expect(await spawn.inspectChild('first')).toEqual(WHOLE)
    await run('Go.', AGAIN)
    expect(later).toHaveBeenCalledTimes(1)
  })
})
