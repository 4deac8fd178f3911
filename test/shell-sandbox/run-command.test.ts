import { describe, expect, test } from 'vitest'
import { SandboxCache } from '../../src/shell-sandbox/cache.ts'
import { CommandOutput } from '../../src/shell-sandbox/output.ts'
import { runCommand } from '../../src/shell-sandbox/run-command.ts'
import { cleanEnv, tempFolder } from '../support/folders.ts'
import { sleeper } from '../support/processes.ts'

function run(request, cwd = tempFolder()) {
  const env = cleanEnv()
  const scope = { cwd, grants: ['unsandboxed-shell'], settings: { cwd } }
  const context = { scope, env, config: {}, home: env.FANFOLD_HOME, cache: new SandboxCache(), warn() {} }
  return runCommand(
    { keep: { head: 100, tail: 100 }, ...request },
    { ...context, signal: new AbortController().signal },
  )
}

describe('a command', () => {
  test('gives its two streams apart and unchanged', async () => {
    expect(await run({ command: `printf ' a\\n\\n'; printf b > /dev/stderr; exit 3` })).toEqual({
      stdout: ' a\n\n',
      stderr: 'b',
      truncated: false,
      status: 3,
    })
  })

  test('as a list meets no shell', async () => {
    const words = ['$HOME', '; exit 1', '*', '']
    expect((await run({ command: ['printf', '%s|', ...words] })).stdout).toBe(`${words.join('|')}|`)
    expect(await run({ command: ['eval', 'echo hi'] })).toMatchObject({ stdout: '', status: 127 })
  })

  test('reads its input, and need not read all of it', async () => {
    expect((await run({ command: ['cat', '/dev/stdin'], input: 'é\n' })).stdout).toBe('é\n')
    expect(await run({ command: 'head -c 1', input: 'x'.repeat(5e6) })).toMatchObject({
      stdout: 'x',
      status: 0,
    })
  })

  test('ends though a background process holds both streams', async () => {
    const { command, pids } = sleeper()
    expect(await run({ command: `${command} & echo done` })).toMatchObject({ stdout: 'done\n', status: 0 })
    expect(pids()).toEqual([])
  })

  test('says when its output was cut', async () => {
    const { stderr, truncated } = await run({ command: 'seq 1000 >&2' })
    expect([stderr, truncated]).toEqual([expect.stringMatching(/^1\n2\n.*left out.*\n1000\n$/s), true])
  })
})

test('the exit code is found wherever the chunks end', () => {
  const output = new CommandOutput('token', { head: 2, tail: 2 })
  for (const character of 'abcdtoken 127\nlate') output.add(character)
  expect([output.exitCode, output.finish()]).toEqual([127, { text: 'abcd', truncated: false }])
})
