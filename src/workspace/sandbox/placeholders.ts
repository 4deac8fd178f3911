import { randomUUID } from 'node:crypto'
import { lstatSync, mkdirSync, readdirSync, readlinkSync, renameSync, rmdirSync } from 'node:fs'
import { join } from 'node:path'
import { repositoryRoot } from '../paths.ts'
import { PROTECTED_FOLDERS } from '../secrets.ts'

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

/**
 * Notes what has a protected name before a command. The function that this returns is given what has one after
 * it, sets aside whatever is new or replaced, and gives the new paths.
 */
export function watchProtectedNames(before: readonly string[]): (after: readonly string[]) => string[] {
  const known = new Map(before.map((path) => [path, identityOf(path)]))
  return (after) =>
    after.flatMap((path) => {
      const now = identityOf(path)
      // An empty folder is the placeholder of another command, perhaps in another process.
      if (now === undefined || now === known.get(path) || isEmptyFolder(path)) return []
      const aside = `${path}-refused-${randomUUID().slice(0, 8)}`
      renameSync(path, aside)
      return [aside]
    })
}

function identityOf(path: string): number | string | undefined {
  const stats = lstatSync(path, { throwIfNoEntry: false })
  return stats?.isSymbolicLink() ? readlinkSync(path) : stats?.ino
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
