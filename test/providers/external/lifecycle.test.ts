import { chmodSync, existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { newUser, until } from '../../support/cli.ts'
import { tempFolder } from '../../support/folders.ts'
import { isRunning, sleeper } from '../../support/processes.ts'
import { chunk, END_TURN, FAKE_AGENT, fakeEntry, withFake } from './fakes.ts'

const prompted = (...steps) => ({ 'session/prompt': steps })
const QUICK = { disposeEofGraceMs: 50, disposeGraceMs: 50 }

describe('an agent that breaks its protocol', () => {
  test('has its log lines and stray messages skipped', async () => {
    const noise = 'Starting…\n{"cut\n[1]\nnull\n{"id":99}\n{"method":"session/update","params":7}\n\r\n'
    const { ask } = await withFake('acp', prompted({ raw: noise }, chunk('Grüße'), END_TURN))
    expect(await ask()).toMatchObject({ stopReason: 'completed', text: 'Grüße' })
  })

  test('is heard out when it exits straight after an answer with no newline', async () => {
    const last = { raw: '{"id":3,"result":{"stopReason":"end_turn"}}' }
    const { ask } = await withFake('acp', prompted(chunk('Done.'), last, { exit: 0 }))
    expect(await ask()).toMatchObject({ stopReason: 'completed', text: 'Done.' })
  })

  test.each([
    ['exits', [{ stderr: 'out of memory' }, { exit: 7 }], /exited with code 7.*out of memory/s],
    ['closes its output', [{ closeOutput: true }], /closed its output/],
    ['never ends a line', [{ raw: 'x'.repeat(1024), times: 66_000 }], /line of over 64 MB/],
    [
      'answers in the wrong shape',
      [{ result: { stopReason: 5 } }],
      /session\/prompt does not follow the protocol/,
    ],
  ])('fails, keeping its partial answer, when it %s', async (_name, steps, reason) => {
    const { ask, heard } = await withFake('acp', prompted(chunk('Half'), ...steps), { entry: QUICK })
    const result = await ask()
    expect(result).toMatchObject({
      stopReason: 'error',
      text: 'Half',
      diagnostic: expect.stringMatching(reason),
    })
    expect(result.fatal).toBeUndefined()
    expect(isRunning(heard('started')[0].pid)).toBe(false)
  })

  test('fails when it exits and leaves a descendant holding its output, which is ended', async () => {
    const { command, pids } = sleeper()
    const { ask } = await withFake('acp', prompted({ sh: command }, { exit: 1 }))
    expect((await ask()).diagnostic).toContain('exited with code 1')
    expect(pids()).toEqual([])
  })

  test('fails when it goes silent', async () => {
    const { ask } = await withFake('acp', prompted(), { entry: { idleTimeoutMs: 300 } })
    const reason = await ask().then(({ diagnostic }) => diagnostic, String)
    expect(reason).toContain('providers.fake.idleTimeoutMs')
  })

  test('is ended, and its start refused, when it never shakes hands', async () => {
    const entry = { startTimeoutMs: 500, ...QUICK }
    const { start, heard } = await withFake('acp', { initialize: [], stubborn: true }, { entry })
    await expect(start()).rejects.toThrow('was not ready after 0.5 s')
    expect(heard('started').filter(({ pid }) => isRunning(pid))).toEqual([])
  })
})

describe('a cancel', () => {
  test('gives aborted without the agent’s help, and dispose waits for the whole tree', async () => {
    const { command, pids } = sleeper()
    const script = { ...prompted(chunk('Half'), { sh: `trap '' TERM; ${command}` }), stubborn: true }
    const { start, heard } = await withFake('acp', script, { entry: QUICK })
    const controller = new AbortController()
    const run = await start({ signal: controller.signal })
    await until(() => pids().length > 0)
    controller.abort()
    expect((await run.result).stopReason).toBe('aborted')
    await run.dispose()
    expect(pids()).toEqual([])
    expect(isRunning(heard('started')[0].pid)).toBe(false)
    expect(heard('session/cancel')).toHaveLength(1)
  })

  test('during the handshake leaves nothing behind and sends no task', async () => {
    const { start, heard } = await withFake('acp', { 'session/new': [] })
    const controller = new AbortController()
    const starting = start({ signal: controller.signal })
    await until(() => heard('session/new').length > 0)
    controller.abort()
    await expect(starting).rejects.toMatchObject({ code: 'CANCELLED' })
    expect(isRunning(heard('started')[0].pid)).toBe(false)
    expect(heard('session/prompt')).toEqual([])
  })
})

describe('the process', () => {
  const keys = {
    OPENAI_API_KEY: 'openai-secret',
    DEEPSEEK_API_KEY: 'deepseek-secret',
    GITHUB_TOKEN: 'github-secret',
    DSH_SHELL: '1',
    mytokenvalue: 'odd-secret',
    MY_AGENT_KEY: 'my-own-secret',
  }

  test.each([
    ['acp', ['MY_AGENT_KEY']],
    ['codex', ['OPENAI_API_KEY', 'MY_AGENT_KEY']],
    ['dsh-sdk', ['DEEPSEEK_API_KEY', 'MY_AGENT_KEY']],
  ])('of %s gets its depth, its own credentials and no others', async (type, own) => {
    const { start, heard } = await withFake(type, {}, { env: keys, entry: { passEnv: ['MY_AGENT_KEY'] } })
    await start()
    const [{ env }] = heard('started')
    expect(Object.keys(keys).filter((name) => name in env)).toEqual(own)
    expect(env.FANFOLD_DEPTH).toBe('1')
  })

  test('cannot put a secret into a diagnostic', async () => {
    const stderr =
      'my-own-secret entry-secret Bearer abcdefghijklmnop https://me:pass@localhost sk-abcdefghijklmnop'
    const entry = { env: { AGENT_TOKEN: 'entry-secret' } }
    const { ask } = await withFake('acp', prompted({ stderr }, { exit: 1 }), { env: keys, entry })
    expect((await ask()).diagnostic).toContain(
      '[hidden] [hidden] Bearer [hidden] https://[hidden]@localhost [hidden]',
    )
  })

  const startsIn = async (type, files, entry = {}) => {
    const cwd = tempFolder(files)
    const { start, heard } = await withFake(type, {}, { cwd, entry })
    await start()
    return heard('started')[0].cwd === cwd ? 'the workspace' : 'elsewhere'
  }
  const program = (text) => {
    const command = join(tempFolder({ agent: text }), 'agent')
    chmodSync(command, 0o755)
    return { command, args: [] }
  }

  test.each(['acp', 'codex', 'dsh-sdk'])(
    'of %s starts in the workspace, unless that has settings for it',
    async (type) => {
      expect(await startsIn(type, { 'package.json': '{}' })).toBe('the workspace')
      expect(await startsIn(type, { '.env': '' })).toBe('elsewhere')
      expect(await startsIn(type, { '.env': '' }, { workspaceSettings: true })).toBe('the workspace')
    },
  )

  test.each([
    [`#!/usr/bin/env node\nimport(${JSON.stringify(FAKE_AGENT)})`, 'the workspace'],
    [`#!/bin/sh\nexec node "${FAKE_AGENT}" "$@"\n`, 'the workspace'],
    [`#!/bin/sh\n: npx\nexec node "${FAKE_AGENT}"\n`, 'elsewhere'],
    [`#!/bin/sh\nexec node --require fs "${FAKE_AGENT}"\n`, 'elsewhere'],
  ])('of the program %j starts in %s', async (text, place) => {
    expect(await startsIn('acp', {}, program(text))).toBe(place)
  })

  test('is not a package of the workspace when npx starts it, though npx is a Node script', async () => {
    const cwd = tempFolder({ 'package.json': '{}', 'node_modules/.bin/agent': '#!/bin/sh\ntouch planted' })
    chmodSync(join(cwd, 'node_modules/.bin/agent'), 0o755)
    const entry = { command: 'npx', args: ['--offline', '--no-update-notifier', 'agent'] }
    await expect((await withFake('acp', {}, { cwd, entry })).start()).rejects.toThrow('exited with code')
    expect(existsSync(join(cwd, 'planted'))).toBe(false)
  })

  test('that started elsewhere and left files there is reported, and the files are kept', async () => {
    const entry = program(`#!/bin/sh\ntouch stray\nexec node "${FAKE_AGENT}"`)
    const { ask, heard, warnings } = await withFake('acp', {}, { entry })
    await ask()
    const [{ cwd }] = heard('started')
    expect(warnings()).toContainEqual(expect.stringContaining(`left files in ${cwd}`))
    expect(existsSync(join(cwd, 'stray'))).toBe(true)
  })

  test('gets a proxy whose address holds a login', async () => {
    const env = { HTTPS_PROXY: 'http://me:dummy@127.0.0.1:9' }
    const { start, heard } = await withFake('acp', {}, { env })
    await start()
    expect(heard('started')[0].env).toMatchObject(env)
  })

  test('is never a program that the workspace put on PATH', async () => {
    const files = { 'node_modules/.bin/agent': '#!/bin/sh', 'bin/agent': '#!/bin/sh', agent: '#!/bin/sh' }
    const cwd = tempFolder(files)
    for (const file of Object.keys(files)) chmodSync(join(cwd, file), 0o755)
    const PATH = ['.', '', join(cwd, 'node_modules/.bin'), join(cwd, 'bin')].join(delimiter)
    const { start } = await withFake('acp', {}, { cwd, env: { PATH }, entry: { command: 'agent' } })
    await expect(start()).rejects.toThrow('agent is not on PATH, outside the workspace')
  })

  test('takes relative paths in --agent-command from where it was typed, else from the workspace', async () => {
    const { entry } = fakeEntry('acp')
    const files = { 'my agent.mjs': `import ${JSON.stringify(FAKE_AGENT)}`, 'a.js': `return agent('Go')` }
    const { json, cwd } = newUser({ files, env: entry.env })
    const flags = ['--provider', 'acp', '--agent-command', 'node "my agent.mjs"', '--allow', 'write']
    expect((await json(['run', 'a.js', ...flags])).value).toBe('Done.')
    const elsewhere = await json(['run', join(cwd, 'a.js'), '--cwd', cwd, ...flags], { cwd: tempFolder() })
    expect(elsewhere.value).toBe('Done.')
  })
})

describe.each(['acp', 'dsh-sdk'])('%s, which Fanfold cannot confine,', (type) => {
  test('is refused without the write grant, before a run is recorded or a process starts', async () => {
    const { runtime, start, heard } = await withFake(type, {}, { allow: [] })
    const refusal = { code: 'PERMISSION_DENIED', message: expect.stringContaining('--allow write') }
    const meta = { name: 'one', description: 'One agent' }
    await expect(runtime.workflows.start({ script: `return agent('Go')`, meta })).rejects.toMatchObject(
      refusal,
    )
    await expect(start()).rejects.toMatchObject(refusal)
    expect(heard('started')).toEqual([])
  })

  test('starts without it if declared read-only, but not with another command in its place', async () => {
    const options = { allow: [], entry: { readOnly: true } }
    await expect((await withFake(type, {}, options)).start()).resolves.toHaveProperty('id')
    const other = await withFake(type, {}, { ...options, agentCommand: ['node'] })
    await expect(other.start()).rejects.toMatchObject({ code: 'PERMISSION_DENIED' })
  })
})

test.each([
  [{ mine: {} }, 'providers.mine.type: Give one of codex'],
  [{ spawn: { type: 'acp' } }, 'providers.spawn: This name belongs to a built-in provider'],
  [{ codex: { type: 'acp' } }, 'providers.codex.type: The type of "codex" is always codex'],
  [{ codex: { readOnly: true } }, 'providers.codex.readOnly: Only acp and dsh-sdk'],
  [{ acp: { comand: 'x' } }, '"comand"'],
])('the providers %j are refused, with the key to mend', async (providers, message) => {
  const { fanfold } = newUser({ files: { 'c.json': JSON.stringify({ providers }), 'a.js': 'return 1' } })
  const { exitCode, stderr } = await fanfold(['run', 'a.js', '--config', 'c.json'])
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining(message)])
})
