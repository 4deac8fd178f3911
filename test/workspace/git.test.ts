import { utimesSync } from 'node:fs'
import { join } from 'node:path'
import { afterEach, expect, test, vi } from 'vitest'
import { git } from '../../src/workspace/git.ts'
import { git as plainGit, tempFolder, tempRepo, writeFiles } from '../support/folders.ts'
import { trappedRepository } from './trapped-repository.ts'

afterEach(() => vi.unstubAllEnvs())

test("a repository's config and hooks run nothing", async () => {
  const { cwd, sprung } = trappedRepository()
  writeFiles(cwd, { a: 'two\n', b: 'two\n' })
  expect(await git(cwd, ['diff', 'HEAD'])).toMatch(/-one\n\+two.*-one\n\+two/s)
  for (const command of [
    'status',
    'log -p',
    'show',
    'blame a',
    '-c a.b=c diff',
    'add .',
    'checkout -b other',
  ]) {
    await git(cwd, command.split(' '))
  }
  expect(sprung()).toEqual([])

  plainGit(cwd, 'log')
  expect(sprung()).toContain('gpg')
})

test("nor does a submodule's", async () => {
  const { trap, sprung } = trappedRepository()
  const cwd = tempRepo({ '.gitmodules': '[submodule "sub"]\npath = sub\nignore = none\n' })
  plainGit(cwd, 'clone', tempRepo({ a: 'one', '.gitattributes': '* filter=inner' }), 'sub')
  plainGit(cwd, 'add', 'sub')
  plainGit(join(cwd, 'sub'), 'config', 'filter.inner.clean', trap('inner'))
  utimesSync(join(cwd, 'sub/a'), 1, 1)
  for (const command of ['status', 'diff']) await git(cwd, [command])
  expect(sprung()).toEqual([])

  plainGit(cwd, 'status')
  expect(sprung()).toEqual(['inner'])
})

test('a git in the workspace never runs, however PATH leads there', async () => {
  const { cwd, trap, sprung } = trappedRepository()
  for (const folder of ['.', 'bin', 'node_modules/.bin']) trap('git', join(cwd, folder))
  vi.stubEnv('PATH', `:.:bin:${cwd}:${cwd}/bin:${cwd}/node_modules/.bin:${process.env.PATH}`)
  expect(await git(join(cwd, 'bin'), ['branch', '--show-current'])).toBe('main\n')
  expect(sprung()).toEqual([])
})

test('neither inherited variables nor core.worktree point it elsewhere', async () => {
  const cwd = tempRepo({ mine: '' })
  plainGit(cwd, 'config', 'core.worktree', tempFolder({ theirs: '' }))
  vi.stubEnv('GIT_DIR', join(tempRepo({ theirs: '' }), '.git'))
  expect(await git(cwd, ['ls-files', '--cached', '--others'])).toBe('mine\n')
})

test("a failure has git's own message, and a missing git has the remedy", async () => {
  const cwd = tempFolder()
  await expect(git(cwd, ['status'])).rejects.toThrow(/^fatal: not a git repository/)
  vi.stubEnv('PATH', '')
  await expect(git(cwd, ['status'])).rejects.toThrow(/Install git/)
})
