import { randomUUID } from 'node:crypto'
import { lstatSync, mkdirSync, readdirSync, readlinkSync, renameSync, rmdirSync } from 'node:fs'
import { join } from 'node:path'
import { contains, nameIn, repositoryRoot } from '../workspace/paths.ts'
import { PROTECTED_FOLDERS } from '../workspace/secrets.ts'
import type { Findings } from './survey/listing.ts'

/** How many running commands rely on each folder that we made. */
const users = new Map<string, number>()

/**
 * A sandbox can only protect what exists, so empty folders stand in for `.git`, `.claude` and `.fanfold` at the
 * root while a command that may write runs. The function that this returns removes them.
 */
export function holdProtectedNames(root: string): () => void {
  // In a subfolder of a repository, an empty .git would cut other agents off from its .gitignore.
  const names = PROTECTED_FOLDERS.filter((name) => name !== '.git' || !repositoryRoot(root))
  const held = names.map((name) => join(root, name)).filter(hold)
  return () => held.forEach(release)
}

type Names = Pick<Findings, 'protectedNames' | 'locked'>

/**
 * Notes what has a protected name before a command. The function that this returns is given the survey after it,
 * sets aside whatever is new or replaced in `root`, and gives the warnings for the operator.
 */
export function watchProtectedNames(root: string, before: Names): (after: Names) => string[] {
  const known = new Map(before.protectedNames.map((path) => [path, identityOf(path)]))
  const setAside = (path: string): string[] => {
    const appeared = 'A protected folder appeared while a shell command ran, and'
    try {
      const now = identityOf(path)
      // An empty folder is the placeholder of another command, perhaps in another process.
      if (now === undefined || now === known.get(path) || isEmptyFolder(path)) return []
      const aside = `${path}-refused-${randomUUID().slice(0, 8)}`
      renameSync(path, aside)
      return [`${appeared} was renamed to ${nameIn(root, aside)}.`]
    } catch {
      return [`${appeared} could not be renamed. Delete it before you work there: ${nameIn(root, path)}`]
    }
  }
  return ({ protectedNames, locked }) => [
    ...protectedNames.filter((path) => contains(root, path)).flatMap(setAside),
    ...locked
      .filter((path) => contains(root, path) && !before.locked.includes(path))
      .map(
        (path) =>
          `${nameIn(root, path) || '.'} became unreadable while a shell command ran. Check it for a new .git, .claude or .fanfold.`,
      ),
  ]
}

function identityOf(path: string): number | string | undefined {
  try {
    const stats = lstatSync(path, { throwIfNoEntry: false })
    return stats?.isSymbolicLink() ? readlinkSync(path) : stats?.ino
  } catch {
    return 'out of reach'
  }
}

function isEmptyFolder(path: string): boolean {
  return lstatSync(path).isDirectory() && readdirSync(path).length === 0
}

function hold(path: string): boolean {
  try {
    mkdirSync(path)
  } catch {
    // It is the user's own, or one that we made for another command.
    if (!users.has(path)) return false
  }
  users.set(path, (users.get(path) ?? 0) + 1)
  return true
}

function release(path: string): void {
  const left = (users.get(path) ?? 1) - 1
  if (left > 0) return void users.set(path, left)
  users.delete(path)
  try {
    rmdirSync(path)
  } catch {
    // The user has put something in it meanwhile.
  }
}
