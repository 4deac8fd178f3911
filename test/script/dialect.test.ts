import { describe, expect, onTestFinished, test } from 'vitest'
import { checkScript } from '../../src/script/check.ts'
import { newUser } from '../support/cli.ts'
import { tempFolder, tempRepo } from '../support/folders.ts'
import { startModelServer } from '../support/model-server.ts'
import { openRuntime } from '../support/runtime.ts'

const saved = (body, more = '') =>
  `// A comment may come first.\nexport const meta={name:'t',description:'d',whenToUse:'w',phases:[{title:'Find',detail:'x',model:'haiku'}]${more}}\n${body}`

/** Runs a script that `check` must also find clean. */
async function runSaved(body, { args, ...options } = {}) {
  expect(await checkScript({ script: saved(body) })).toEqual([])
  const opened = await openRuntime(options)
  const outcome = await opened.run(saved(body), { args, meta: undefined })
  return { ...opened, outcome, value: outcome.error ?? outcome.value }
}

describe("Claude Code's dialect", () => {
  test.each([
    [
      'agent gives text, or null for a child that failed',
      "return [await agent('say a'), await agent('stop error')]",
      ['a', null],
    ],
    [
      'schemas may have bounds, type unions and enums without a type',
      `const properties = { n: { type: ['integer', 'null'], minimum: 1 }, level: { enum: ['low'] } }
      return agent('json {"n":2,"level":"low"}', { schema: { type: 'object', properties, additionalProperties: false } })`,
      { n: 2, level: 'low' },
    ],
    [
      'an answer that breaks its schema gives null',
      `return [await agent('json {}', { schema: { type: 'object', required: ['n'] } })]`,
      [null],
    ],
    [
      'parallel keeps the order, and a throw gives null',
      "return parallel([() => agent('wait 20 say a'), () => { throw new Error('x') }, () => agent('say c')])",
      ['a', null, 'c'],
    ],
    [
      'a stage gets (previous, item, index), and one that throws or returns null ends its item',
      "return pipeline(['a', 'b', 'c'], (item) => (item === 'b' ? null : item === 'c' ? item.x.y : 1), (...all) => all)",
      [[1, 'a', 0], null, null],
    ],
    ['args is undefined when omitted', 'return typeof args', 'undefined'],
    [
      'without a budget, the usual guard passes',
      'return [budget.total, !!(budget.total && budget.remaining() < 9), budget.spent()]',
      [null, false, 0],
    ],
    [
      'a typeof check finds no timers',
      "if (typeof setTimeout === 'function') setTimeout(log, 1)\nreturn typeof setTimeout",
      'undefined',
    ],
    [
      "Node's globals are absent",
      'return [...new Set([typeof crypto, typeof fs, typeof process, typeof require, typeof Buffer, typeof fetch])]',
      ['undefined'],
    ],
    [
      'Date and Math.random work',
      'return [Date.now() > 0, Math.random() < 1, new Date(0).toISOString()]',
      [true, true, '1970-01-01T00:00:00.000Z'],
    ],
    [
      'an option that is undefined is absent',
      "return agent('say a', { model: undefined, schema: undefined, stallMs: 1000 })",
      'a',
    ],
    [
      'undefined in the result is treated as JSON.stringify treats it',
      'return { a: undefined, b: [undefined] }',
      { b: [null] },
    ],
    [
      'options may be null, false or empty, and so may all of them',
      `return [
        await agent('say a', { model: null, schema: false, agentType: '', isolation: 'none', label: 3, effort: 'minimal' }),
        await agent('say b', null),
      ]`,
      ['a', 'b'],
    ],
    ['log and phase take any value', 'phase(2); log({ a: 1 }); log(); return 1', 1],
    [
      'pipeline needs no stage, and skips an item that is null',
      'return [await pipeline([1]), await pipeline([null, 0], () => 1)]',
      [[1], [null, 1]],
    ],
    [
      'NaN and Infinity in the result are null',
      'return { mean: 0 / 0, left: [budget.remaining()] }',
      { mean: null, left: [null] },
    ],
    ['the script can read its meta', 'phase(meta.phases[0].title)\nreturn meta.name', 't'],
    [
      'a worker pool made with Promise.all works',
      `const queue = ['a', 'b', 'c'], done = []
      await Promise.all([0, 1].map(async () => { while (queue.length) done.push(await agent('say ' + queue.shift())) }))
      return done.sort()`,
      ['a', 'b', 'c'],
    ],
    [
      'a list past 4,096 items is refused',
      'try { await pipeline(Array(4097).fill(1), String) } catch (error) { return error.code }',
      'ITEM_CAP',
    ],
  ])('%s', async (_title, body, expected) => {
    expect((await runSaved(body)).value).toStrictEqual(expected)
  })

  test.each([{ n: 1 }, '{"n":1}'])('a script that decodes args itself takes %j', async (args) => {
    expect(
      (await runSaved("return (typeof args === 'string' ? JSON.parse(args) : args).n", { args })).value,
    ).toBe(1)
  })

  test('budget gives the token budget', async () => {
    expect(
      (await runSaved('return [budget.total, budget.remaining()]', { budget: { tokens: 5000 } })).value,
    ).toEqual([5000, 5000])
  })

  test('a phase need not be listed, the phase option is for one call, and console goes to the log', async () => {
    const { ofType } = await runSaved(
      "phase('Other')\nawait agent('say a', { phase: 'Find' })\nawait agent('say b')\nlog('one')\nconsole.warn('two', 2)",
    )
    expect(ofType('agent-start').map(({ phase }) => phase)).toEqual(['Find', 'Other'])
    expect(ofType('log').map(({ message }) => message)).toEqual(['one', 'two 2'])
  })

  test('workflow() runs a saved script by name or path, one level deep and under the same cap', async () => {
    const cwd = tempFolder({
      '.claude/workflows/inner.js': saved("return agent('say ' + args.word)"),
      'lib/deeper.js': "return workflow('inner', { word: 'x' })",
    })
    const { value } = await runSaved(
      `const attempt = (promise) => promise.catch((error) => error.code)
      return [
        await workflow('inner', { word: 'a' }),
        await workflow({ scriptPath: '.claude/workflows/inner.js' }, { word: 'b' }),
        await attempt(workflow({ scriptPath: 'lib/deeper.js' })),
        await attempt(workflow('inner', { word: 'c' })),
      ]`,
      { cwd, limits: { maxTotalAgents: 2 } },
    )
    expect(value).toEqual(['a', 'b', 'INVALID_ARGUMENT', 'AGENT_CAP'])
  })

  test('an unknown agent type is fatal, and the known ones are listed', async () => {
    const { outcome } = await runSaved("return parallel([() => agent('say a', { agentType: 'kit:nobody' })])")
    expect(outcome).toMatchObject({
      errorCode: 'UNKNOWN_AGENT_TYPE',
      error: expect.stringContaining('Explore'),
    })
  })

  test('agent types, aliases, tool names and worktrees reach a real model request', async () => {
    const server = await startModelServer(() => 'Done.')
    onTestFinished(() => server.close())
    const cwd = tempRepo({
      '.claude/agents/critic.md':
        '---\nname: critic\ntools: Read, Grep, Bash, WebSearch, Task\nmodel: opus\n---\nYou are the critic.',
      '.claude/workflows/all.js': saved(`
        await agent('critic', { agentType: 'critic', effort: 'high' })
        await agent('explore', { agentType: 'Explore', model: 'haiku' })
        await agent('denied', { agentType: 'general-purpose', disallowedTools: ['Write', 'Bash(rm:*)'], isolation: 'worktree' })
        return agent('allowed', { tools: 'Glob, Edit(docs/**), TodoWrite' })`),
    })
    const flags = ['--model', 'mock', '--base-url', `${server.url}/v1`, '--allow', 'write']
    expect(await newUser({ cwd }).json(['run', 'all', ...flags])).toMatchObject({
      value: 'Done.',
      failures: [],
    })
    const [critic, explore, denied, allowed] = server.requests
    expect(critic).toMatchObject({ model: 'mock', system: expect.stringContaining('You are the critic.') })
    expect(critic.tools.filter((name) => name !== 'subagent')).toEqual(['read', 'search'])
    expect(explore.tools.filter((name) => /^(read|write|edit)$/.test(name))).toEqual(['read'])
    expect(denied.tools.filter((name) => /^(write|edit)$/.test(name))).toEqual(['edit'])
    expect(allowed.tools).toEqual(['list'])
  })

  test('an unknown tool name is refused before any request', async () => {
    const server = await startModelServer(() => 'Done.')
    onTestFinished(() => server.close())
    const { json } = newUser({ files: { 'a.js': "return agent('a', { tools: ['Banana'] })" } })
    const outcome = await json(['run', 'a.js', '--model', 'mock', '--base-url', `${server.url}/v1`])
    expect(outcome).toMatchObject({ stopReason: 'error', error: expect.stringContaining('Banana') })
    expect(server.requests).toEqual([])
  })

  test('a dry run needs no model, grant, repository or agent definition, and lists what is lacking', async () => {
    const script = saved(
      "return agent('a', { agentType: 'governor', isolation: 'worktree', model: 'opus', tools: ['Edit'] })",
    )
    const { exitCode, stderr } = await newUser({ files: { 'a.js': script } }).fanfold([
      'run',
      'a.js',
      '--dry-run',
    ])
    expect(exitCode).toBe(0)
    for (const lack of ['No model', '"governor"', '--allow write', 'git repository'])
      expect(stderr).toContain(lack)
  })
})

test('an error thrown in TypeScript has its true line and column', async () => {
  const { run } = await openRuntime()
  const failing = (prefix) => `${prefix}const rows: Array<{ a?: { b: 1 } }> = [{}]; return rows[0]!.a!.b`
  const typed = await run(failing('interface A {\r\n  a: `${string}`\r\n}\r\nlog(`${1}`)\r\n'), {
    file: 'a.ts',
  })
  const plain = await run(
    `\n\n\n\n${failing('').replace(/: Array<.*>|!/g, (type) => ' '.repeat(type.length))}`,
    { file: 'a.js' },
  )
  expect(typed.error).toMatch(/^a\.ts:5:\d+: /)
  expect(typed.error).toBe(plain.error.replaceAll('a.js', 'a.ts'))
})

test('args that break the argsSchema are refused before any agent starts', async () => {
  const script = saved(
    "return agent('say ' + args.word)",
    ",argsSchema:{type:'object',properties:{word:{type:'string'}},required:['word']}",
  )
  const { runtime, provider } = await openRuntime({
    cwd: tempFolder({ '.fanfold/workflows/echo.js': script }),
  })
  const start = (args) => runtime.workflows.start({ name: 'echo', args })
  await expect(start({ word: 1 })).rejects.toMatchObject({
    code: 'ARGS_INVALID',
    message: expect.stringContaining('word: must be of type string'),
  })
  await expect(start(undefined)).rejects.toMatchObject({ code: 'ARGS_INVALID' })
  expect(provider.seen.started).toEqual([])
  expect((await (await start({ word: 'a' })).result).value).toBe('a')
})
