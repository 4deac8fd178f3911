import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest'
import { createWorktree, rescueWorktrees, worktreeProblem } from '../../src/workspace/worktree.ts'
import { git, tempFolder, tempRepo, writeFiles } from '../support/folders.ts'
import { trappedRepository } from './trapped-repository.ts'

// With an empty home there is no git identity.
beforeEach(() => void vi.stubEnv('HOME', tempFolder()))
afterEach(() => vi.unstubAllEnvs())

function setUp(repo = tempRepo({ a: 'old', 'sub/b': 'old' })) {
  const home = join(tempFolder(), 'état privé')
  return {
    repo,
    home,
    create: (seq = 1, cwd = repo) => createWorktree({ home, cwd, runId: 'run', seq }),
    changesOn: (branch) => git(repo, 'diff', '--name-status', 'main', branch),
    leftovers: () => [
      ...readdirSync(join(home, 'worktrees')),
      ...git(repo, 'worktree', 'list').split('\n').slice(1),
    ],
  }
}

test('a worktree starts from HEAD, says that the tree was dirty, and leaves nothing if unchanged', async () => {
  const { repo, create, leftovers } = setUp()
  writeFiles(repo, { 'sub/b': 'uncommitted' })
  const worktree = await create(1, join(repo, 'sub'))
  expect([worktree.dirty, readFileSync(join(worktree.cwd, 'b'), 'utf8')]).toEqual([true, 'old'])
  expect(await worktree.finish('Nothing')).toBeUndefined()
  expect(leftovers()).toEqual([])
  expect(git(repo, 'branch')).toBe('* main')
})

test('edits, new files and deletions end on a branch, and the workspace is untouched', async () => {
  const { repo, create, changesOn, leftovers } = setUp()
  const { cwd, dirty, finish } = await create()
  writeFiles(cwd, { a: 'new', c: '' })
  for (const path of ['sub/b', '.git']) rmSync(join(cwd, path))
  expect(await Promise.all([finish('--Fix it'), finish('Again')])).toEqual(['fanfold/run-1', 'fanfold/run-1'])
  expect(changesOn('fanfold/run-1')).toBe('M\ta\nA\tc\nD\tsub/b')
  expect(git(repo, 'log', '-1', '--format=%s', 'fanfold/run-1')).toBe('--Fix it')
  expect([dirty, git(repo, 'status', '--short'), leftovers()]).toEqual([false, '', []])
})

test("a child's own commits are kept as they are", async () => {
  const { repo, create } = setUp()
  const { cwd, finish } = await create()
  writeFiles(cwd, { a: 'new' })
  git(cwd, 'commit', '-am', 'Mine')
  expect(git(repo, 'log', '--format=%s', await finish('Ours'))).toBe('Mine\nFirst')
})

test('16 at once each get their own branch', async () => {
  const { create, changesOn, leftovers } = setUp()
  const seqs = Array.from({ length: 16 }, (_, seq) => seq)
  const branches = await Promise.all(
    seqs.map(async (seq) => {
      const { cwd, finish } = await create(seq)
      writeFiles(cwd, { [`file${seq}`]: '' })
      return finish('Work')
    }),
  )
  expect(branches.map(changesOn)).toEqual(seqs.map((seq) => `A\tfile${seq}`))
  expect(leftovers()).toEqual([])
})

test.each(['fanfold', 'fanfold/run-1'])(
  'a branch called %s is neither moved nor in the way',
  async (taken) => {
    const { repo, create, changesOn } = setUp()
    git(repo, 'branch', taken)
    const { cwd, finish } = await create()
    writeFiles(cwd, { a: 'new' })
    expect(await finish('Work')).toBe('fanfold-run-1')
    expect(changesOn(taken)).toBe('')
  },
)

test('a repository that the child made keeps the folder, and the error says where', async () => {
  const { create, changesOn } = setUp()
  const { cwd, finish } = await create()
  writeFiles(cwd, { a: 'new', 'inner/c': 'work' })
  git(join(cwd, 'inner'), 'init')
  await expect(finish('Work')).rejects.toThrow(new RegExp(`kept in ${cwd}.*inner/.*branch fanfold/run-1`))
  expect([changesOn('fanfold/run-1'), existsSync(join(cwd, 'inner/c'))]).toEqual(['M\ta', true])
})

test("a repository's config and hooks run nothing", async () => {
  const { cwd: repo, sprung } = trappedRepository()
  const { cwd, finish } = await setUp(repo).create()
  writeFiles(cwd, { a: 'two', b: 'two' })
  expect(await finish('Work')).toBe('fanfold/run-1')
  expect(sprung()).toEqual([])
})

test('a folder that cannot have worktrees gets the remedy', async () => {
  const cwd = tempFolder()
  expect(await worktreeProblem(cwd)).toMatch(/Run git init/)
  git(cwd, 'init')
  await expect(setUp(cwd).create()).rejects.toThrow(/has no commit yet/)
  expect(await worktreeProblem(tempRepo({ a: '' }))).toBeUndefined()
})

describe('after a crash', () => {
  test('changed worktrees are saved, despite a stale lock, and the others removed', async () => {
    const { repo, home, create, changesOn, leftovers } = setUp()
    const [changed, , halfMade] = await Promise.all([create(1), create(2), create(3)])
    writeFiles(changed.cwd, { a: 'new' })
    writeFiles(repo, { '.git/worktrees/run-1/index.lock': '' })
    for (const path of [`${halfMade.cwd}.json`, join(halfMade.cwd, 'a')]) rmSync(path)

    expect(await rescueWorktrees(home, 'run')).toEqual([{ seq: 1, branch: 'fanfold/run-1' }])
    expect([changesOn('fanfold/run-1'), leftovers()]).toEqual(['M\ta', []])
    expect(await rescueWorktrees(home, 'run')).toEqual([])
  })

  test('one that cannot be committed is kept and named, and the others are still saved', async () => {
    const { repo, home, create } = setUp()
    const worktrees = [await create(1), await create(2)]
    for (const { cwd } of worktrees) writeFiles(cwd, { a: 'new' })
    writeFiles(repo, { '.git/worktrees/run-1/index': 'damaged' })
    const onKept = vi.fn()
    expect(await rescueWorktrees(home, 'run', onKept)).toEqual([{ seq: 2, branch: 'fanfold/run-2' }])
    expect(onKept.mock.calls).toEqual([[expect.stringContaining(`kept in ${worktrees[0].cwd}`)]])
    expect(readFileSync(join(worktrees[0].cwd, 'a'), 'utf8')).toBe('new')
  })
})
