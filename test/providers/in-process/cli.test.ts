import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { call, MODELS, serve } from '../../agent/setup.ts'
import { newUser } from '../../support/cli.ts'

const AGENTS = 12
const SCRIPT = `return parallel(Array.from({ length: ${AGENTS} }, (_, item) => () => agent('Item ' + item)))`
const ANSWERS = Array.from({ length: AGENTS }, (_, item) => `Item ${item}: hello`)
const usage = { inputTokens: 900, outputTokens: 100 }

function readThenAnswer({ prompt, toolResults: [result] }) {
  return {
    ...(result ? { text: `${prompt}: ${/hello/.exec(result.text)}` } : call('read', { path: 'a.txt' })),
    usage,
  }
}

async function userOf(model, handler, config = {}) {
  const { env, requests } = await serve(handler)
  const files = {
    'a.txt': 'hello',
    'items.js': SCRIPT,
    'config.json': JSON.stringify({ model, retry: { delayMs: 5 }, ...config }),
  }
  const user = newUser({ files, env })
  const fanfold = async (...args) => {
    const ended = await user.fanfold([...args, '--config', 'config.json', '--json'])
    return { ...ended, outcome: JSON.parse(ended.stdout) }
  }
  return { fanfold, requests, env: user.env }
}

describe.each(MODELS)('through the CLI, with %s', (model) => {
  // Each request uses 1,000 tokens, which cost $0.01.
  const models = { [model]: { price: { input: 10, output: 10 }, maxTokens: 100 } }

  test.each([
    ['--budget-tokens', '15500', '1000000'],
    ['--budget-usd', '0.155', 'none'],
  ])('%s holds, and the resume pays for nothing twice', async (flag, low, high) => {
    const { fanfold, requests } = await userOf(model, readThenAnswer, { models })
    const { exitCode, outcome, stderr } = await fanfold('run', 'items.js', flag, low)
    expect([exitCode, outcome.errorCode]).toEqual([1, 'BUDGET_EXHAUSTED'])
    expect(stderr).toContain(`fanfold resume ${outcome.runId}`)
    expect(requests.length).toBeLessThanOrEqual(16)
    expect(requests.length).toBeGreaterThanOrEqual(15.5 * 0.7)
    expect(outcome.usage.costUsd).toBeCloseTo(requests.length * 0.01, 10)

    expect(await fanfold('resume', outcome.runId, flag, high)).toMatchObject({
      exitCode: 0,
      outcome: { value: ANSWERS },
    })
    expect(requests).toHaveLength(2 * AGENTS)
  })

  test('a dead key ends the run and is stored nowhere, and the resume outlasts 429s, 5xx and a stall', async () => {
    let isKeyDead = true
    const faults = [
      { text: 'So', fault: 'hang' },
      ...Array.from({ length: 8 }, () => ({ status: 429, headers: { 'retry-after-ms': '30' } })),
      { status: 529 },
      { text: 'So', fault: 'cut' },
    ]
    const { fanfold, env } = await userOf(
      model,
      (request) => {
        const key = request.headers['x-api-key'] ?? request.headers.authorization
        return isKeyDead
          ? { status: 401, error: `Bad key ${key}` }
          : (faults.shift() ?? readThenAnswer(request))
      },
      { stallMs: 400 },
    )
    const { exitCode, outcome, stdout, stderr } = await fanfold('run', 'items.js')
    expect([exitCode, outcome.errorCode]).toEqual([1, 'AUTH_FAILED'])
    const stored = readdirSync(env.FANFOLD_HOME)
      .filter((name) => name.startsWith('fanfold.db'))
      .map((name) => readFileSync(join(env.FANFOLD_HOME, name), 'latin1'))
    expect([stdout, stderr, ...stored].join()).not.toMatch(/dummy-\w+-key/)

    isKeyDead = false
    expect(await fanfold('resume', outcome.runId)).toMatchObject({ exitCode: 0, outcome: { value: ANSWERS } })
  })
})

test('with no model, a run does not start, and says how to set one', async () => {
  const { exitCode, stderr } = await newUser({ files: { 'items.js': SCRIPT } }).fanfold(['run', 'items.js'])
  expect(exitCode).toBe(2)
  expect(stderr).toMatch(/ANTHROPIC_API_KEY[^]*--provider codex[^]*--dry-run/)
})

test("unmapped aliases use the run's model, with one notice", async () => {
  const { url, requests } = await serve(() => 'Done.')
  const files = { 'a.js': `await agent('One', { model: 'haiku' }); await agent('Two', { model: 'opus' })` }
  const outcome = await newUser({ files }).json(['run', 'a.js', '--base-url', url, '--model', 'org/local'])
  expect(requests.map(({ model }) => model)).toEqual(['org/local', 'org/local'])
  expect(outcome.warnings).toEqual([expect.stringContaining('"aliases"')])
})
