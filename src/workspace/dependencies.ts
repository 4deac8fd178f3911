import { constants, copyFileSync, mkdirSync, readdirSync, readlinkSync, symlinkSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { entriesOf, openGit } from './git.ts'
import { realPathOf, statsOf } from './paths.ts'
import { isSecret } from './secrets.ts'

const DEPENDENCY_FOLDERS = ['node_modules', '.venv']

/** Tools write here. They are left out, so that each worktree gets its own. */
const TOOL_CACHE = /^\.(cache|tmp|vite.*)$/

/** The folders of installed dependencies in the checkout at `top`, at any depth, as paths from there. */
export async function findDependencies(top: string): Promise<string[]> {
  const untracked = entriesOf(await (await openGit(top))(['ls-files', '-z', '--others', '--directory']))
  // git lists a link without the slash. A repository can make one that leads anywhere.
  return untracked
    .filter((path) => path.endsWith('/') && DEPENDENCY_FOLDERS.includes(basename(path)) && !isSecret(path))
    .map((path) => path.slice(0, -1))
}

/**
 * Gives the worktree in `folder` these dependencies of the checkout at `top`, where it has a place for them, and
 * says which. Each becomes a folder of links. One link to the whole would let `npm ci` empty the user's folder,
 * and would leave tools no place for their caches.
 */
export function linkDependencies(top: string, folder: string, paths: readonly string[]): string[] {
  return paths.filter((path) => {
    const [source, target] = [join(top, path), join(folder, path)]
    const parent = dirname(target)
    if (!statsOf(source) || realPathOf(parent) !== parent || !statsOf(parent) || statsOf(target)) return false
    linkEntries(source, target)
    return true
  })
}

function linkEntries(source: string, target: string): void {
  mkdirSync(target)
  for (const entry of readdirSync(source, { withFileTypes: true })) {
    const { name } = entry
    const [from, to] = [join(source, name), join(target, name)]
    if (TOOL_CACHE.test(name) || isSecret(name)) continue
    // A monorepo's relative links to its own packages must lead to the worktree's copies of them.
    if (entry.isSymbolicLink()) symlinkSync(readlinkSync(from), to, 'junction')
    else if (entry.isFile()) copyFileSync(from, to, constants.COPYFILE_FICLONE)
    else if (name === '.bin' || name.startsWith('@')) linkEntries(from, to)
    else if (entry.isDirectory()) symlinkSync(from, to, 'junction')
  }
}
