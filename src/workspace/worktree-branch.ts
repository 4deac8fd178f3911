import { readdir, rm } from 'node:fs/promises'
import { basename, join } from 'node:path'
import { gitLine } from './git.ts'

export interface Checkout {
  /** Where the worktree was made from. */
  workspace: string
  folder: string
  /** git's own folder for the worktree. */
  gitDir: string
  /** The commit that it began at. */
  base: string
}

type Git = (args: string[], input?: string) => Promise<string>

const IDENTITY = {
  GIT_AUTHOR_NAME: 'Fanfold',
  GIT_AUTHOR_EMAIL: 'fanfold@localhost',
  GIT_COMMITTER_NAME: 'Fanfold',
  GIT_COMMITTER_EMAIL: 'fanfold@localhost',
}

/** Puts whatever differs from the base on a branch, and gives its name. It can be repeated after a crash. */
export async function saveToBranch(checkout: Checkout, message: string): Promise<string | undefined> {
  const { workspace, folder, gitDir, base } = checkout
  // The child may have changed or deleted the worktree's .git file, so git is told both places.
  const env = { ...IDENTITY, GIT_DIR: gitDir, GIT_WORK_TREE: folder }
  const git: Git = (args, input) => gitLine(folder, args, { workspace, env, input })

  // The child's processes are gone, so a lock can only be left over.
  await rm(join(gitDir, 'index.lock'), { force: true })
  const nested = await nestedRepositories(git, folder)
  const paths = ['.', ...nested.map((path) => `:(exclude,literal)${path}`)]
  await git(['-c', 'core.safecrlf=false', 'add', '--all', '--', ...paths])

  const tree = await git(['write-tree'])
  const head = await git(['rev-parse', '--verify', '--quiet', 'HEAD']).catch(() => base)
  const commit =
    tree === (await git(['rev-parse', `${head}^{tree}`]))
      ? head
      : await git(['commit-tree', tree, '-p', head], `${message.replaceAll('\0', '')}\n`)
  const branch = commit === base ? undefined : await createBranch(git, basename(folder), commit)

  if (nested.length > 0) {
    const rest = branch ? ` All else is on the branch ${branch}.` : ''
    throw new Error(`a branch cannot hold the repositories in ${nested.join(', ')}.${rest}`)
  }
  return branch
}

/** git would record only a commit id for these, and their files would go with the folder. */
async function nestedRepositories(git: Git, folder: string): Promise<string[]> {
  const untracked = (await git(['ls-files', '-z', '--others', '--exclude-standard'])).split('\0')
  const nested = untracked.filter((path) => path.endsWith('/'))
  for (const entry of (await git(['ls-files', '-z', '--stage'])).split('\0')) {
    if (!entry.startsWith('160000 ')) continue
    const path = entry.slice(entry.indexOf('\t') + 1)
    if ((await readdir(join(folder, path)).catch(() => [])).length > 0) nested.push(path)
  }
  return nested
}

/** Never moves a branch. One that already holds the same files counts as made, by an earlier attempt or a worker that shares the repository. */
export async function createBranch(git: Git, name: string, commit: string): Promise<string> {
  const treeOf = (revision: string): Promise<string> =>
    git(['rev-parse', '--verify', '--quiet', `${revision}^{tree}`])
  const tree = await treeOf(commit)
  const create = async (branch: string): Promise<string> => {
    const ref = `refs/heads/${branch}`
    // The empty old value makes git refuse to move a branch that exists.
    if ((await treeOf(ref).catch(() => undefined)) !== tree) await git(['update-ref', ref, commit, ''])
    return branch
  }
  // The first name is impossible beside a branch that is called just "fanfold".
  return create(`fanfold/${name}`).catch(() => create(`fanfold-${name}`))
}
