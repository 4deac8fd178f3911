import { describe, expect, test } from 'vitest'
import { until } from '../support/cli.ts'
import { git, tempRepo } from '../support/folders.ts'
import { sleeper } from '../support/processes.ts'
import { scripted } from './scripted.ts'

const ISOLATED = `return await agent('Work', { isolation: 'worktree' })`

describe.each(['write,shell', 'write,unsandboxed-shell'])('in mid-command, with --allow %s', (allow) => {
  async function midCommand() {
    const cwd = tempRepo({ a: '' })
    const { command: sleep, pids } = sleeper()
    const command = `echo work > new; trap '' TERM; (env -i setsid ${sleep} &); ${sleep}`
    const user = await scripted(cwd, ISOLATED, { Work: [{ shell: { command } }] })
    const running = user.run(allow)
    await until(() => pids().length === 2)
    const saved = () => git(cwd, 'diff', '--name-only', 'main', git(cwd, 'branch', '--list', 'fanfold/*'))
    return { ...user, running, pids, saved }
  }

  test('Ctrl-C leaves no process by the time the CLI exits, and keeps the work', async () => {
    const { running, pids, saved } = await midCommand()
    running.kill('SIGINT')
    expect((await running).exitCode).toBe(130)
    expect(pids()).toEqual([])
    expect(saved()).toBe('new')
  })

  test('kill -9 leaves no process, and a resume keeps the work', async () => {
    const { running, pids, saved, fanfold } = await midCommand()
    running.kill('SIGKILL')
    await until(() => pids().length === 0)
    await fanfold(['resume', '--last', '--side-effects', 'skip'])
    expect(saved()).toBe('new')
  })
})
