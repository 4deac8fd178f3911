import { randomUUID } from 'node:crypto'
import { lstatSync, mkdirSync, readdirSync, readlinkSync, renameSync, rmdirSync } from 'node:fs'
import { join } from 'node:path'
import { repositoryRoot } from '../paths.ts'
import { PROTECTED_FOLDERS } from '../secrets.ts'

/** How many running commands rely on each folder that we made. */
const users = new Map<string, number>()

/**
 * A sandbox can only protect what exists, so empty folders stand in for `.git`, `.claude` and `.fanfold` while
 * a command that may write runs. The function that this returns removes them. It also sets aside any of the
 * three that the command managed to make or replace, and gives their new names.
 */
export function holdProtectedNames(root: string): () => string[] {
  // In a subfolder of a repository, an empty .git would cut other agents off from its .gitignore.
  const names = PROTECTED_FOLDERS.filter((name) => name !== '.git' || !repositoryRoot(root))
  const held = names.map((name) => join(root, name)).filter(hold)
  const before = PROTECTED_FOLDERS.map((name) => identityOf(join(root, name)))
  return () => {
    const setAside = PROTECTED_FOLDERS.flatMap((name, index) => {
      const path = join(root, name)
      const now = identityOf(path)
      // An empty folder is the placeholder of another command, perhaps in another process.
      if (now === undefined || now === before[index] || isEmptyFolder(path)) return []
      const aside = `${name}-refused-${randomUUID().slice(0, 8)}`
      renameSync(path, join(root, aside))
      return [aside]
    })
    held.forEach(release)
    return setAside
  }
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
