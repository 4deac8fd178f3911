import { setTimeout as sleep } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { ALL_CAPABILITIES, answeringProvider } from '../support/prompt-provider.ts'
import { openRuntime } from '../support/runtime.ts'

const USAGE = { inputTokens: 100, outputTokens: 10, costUsd: 0.5 }
const fan = (count) => `return await parallel(Array(${count}).fill(() => agent('a')))`

/** `optionsOf` gives what the wrapper passes to `subagents.start`, besides the prompt. */
async function wrapped(optionsOf, settings) {
  const inner = answeringProvider(async ({ report }) => {
    await sleep(2)
    report({ type: 'usage', usage: USAGE })
    return { stopReason: 'completed', text: 'inner', usage: USAGE }
  })
  const start = (request) =>
    user.runtime.subagents.start('test', { prompt: request.prompt, ...optionsOf(request) })
  const provider = { name: 'wrapper', capabilities: ALL_CAPABILITIES, seen: inner.seen, start }
  const user = await openRuntime({ provider, providers: [inner], ...settings })
  return user
}

test.each([
  ['its own scope', ({ scope }) => ({ parent: scope })],
  ["its parent's scope", ({ parent }) => ({ parent })],
  ['its own scope, passing progress on', ({ scope, report }) => ({ parent: scope, onProgress: report })],
  ['no scope', () => ({})],
])(
  'a provider that wraps another under %s ends under a budget, and is counted once',
  async (_, optionsOf) => {
    const { run } = await wrapped(optionsOf, { budget: { tokens: 330 }, limits: { maxConcurrentAgents: 1 } })
    expect(await run(fan(3))).toMatchObject({
      value: ['inner', 'inner', 'inner'],
      usage: { inputTokens: 300, outputTokens: 30, costUsd: 1.5 },
    })
  },
)

test('wrapped children overshoot a budget by one child at most', async () => {
  const { run } = await wrapped(({ scope }) => ({ parent: scope }), { budget: { tokens: 250 } })
  expect(await run(fan(12))).toMatchObject({ errorCode: 'BUDGET_EXHAUSTED', usage: { inputTokens: 300 } })
})

test("a wrapper that passes progress on can still recover from its child's fatal cause", async () => {
  const provider = answeringProvider(({ report }) => {
    report({ type: 'ending', fatal: { code: 'QUOTA_EXHAUSTED', message: 'Spent.' } })
    return 'from the fallback'
  })
  const { run } = await openRuntime({ provider })
  expect(await run("return agent('a')")).toMatchObject({
    stopReason: 'completed',
    value: 'from the fallback',
  })
})
