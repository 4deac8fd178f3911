import { mkdtemp, readFile, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { unlockFolders } from './folders.ts'
import { entriesOf, type Git, outputOf } from './git.ts'
import { filtersOf, storeInLfs } from './git-filters.ts'
import { contains, statsOf } from './paths.ts'
import type { WorktreeNote } from './worktree-note.ts'

/** A way in which a worktree's folder differs from its index. */
export interface WorktreeChange {
  /** From the worktree's top. A folder's ends with `/`. */
  path: string
  kind: 'modified' | 'deleted' | 'new' | 'ignored'
}

/** Something that a branch cannot hold. */
export interface LeftOff {
  path: string
  reason: string
}

/** The name that the shell's sandbox gives to a protected folder that a command made. */
const SET_ASIDE = /^(.*\/)?\.(git|claude|fanfold)-refused-\w+(\/|$)/i

/** Tools make these again when they are missing. */
const CACHE =
  /(^|\/)((node_modules|\.venv|__pycache__|\.(pytest|mypy|ruff)_cache|\.cache|\.gradle|\.turbo|target)\/|\.eslintcache|\.DS_Store|[^/]+\.(pyc|tsbuildinfo))$/

export function isCache({ path, kind }: WorktreeChange): boolean {
  return kind === 'ignored' && CACHE.test(path)
}

export function isInstall({ path, kind }: WorktreeChange): boolean {
  return kind === 'ignored' && /(^|\/)(node_modules|\.venv)\/$/.test(path)
}

/** What was changed in the folder, other than by Fanfold's links and by `setup`. */
export async function changesIn(git: Git, note: WorktreeNote): Promise<WorktreeChange[]> {
  const { folder, linked = [], leftBySetup = {} } = note
  const args = ['status', '--porcelain', '-z', '--no-renames', '--untracked-files=all', '--ignored=matching']
  let status = await git.run(args)
  // git skips a folder that it cannot read, with no more than a warning.
  if (status.stderr.includes('Permission denied')) {
    await unlockFolders(folder)
    status = await git.run(args)
  }
  return entriesOf(outputOf(status)).flatMap((entry): WorktreeChange[] => {
    const [state, path] = [entry[1], entry.slice(3)]
    if (state === ' ' || linked.some((link) => contains(link, path))) return []
    if (Object.hasOwn(leftBySetup, path) && leftBySetup[path] === changeTimeOf(folder, path)) return []
    const kind = state === '!' ? 'ignored' : state === '?' ? 'new' : state === 'D' ? 'deleted' : 'modified'
    return [{ path, kind }]
  })
}

/** Zero for what is missing. */
export function changeTimeOf(folder: string, path: string): number {
  return statsOf(join(folder, path))?.ctimeMs ?? 0
}

/** Those of the changes that a branch cannot hold. */
export async function leftOffAmong(
  git: Git,
  folder: string,
  changes: readonly WorktreeChange[],
): Promise<LeftOff[]> {
  return (await sortChanges(git, folder, changes)).leftOff
}

async function sortChanges(git: Git, folder: string, changes: readonly WorktreeChange[]) {
  const untouched = await untouchedAmong(git, folder, changes)
  const real = changes.filter((change) => !untouched.has(change.path) && !isCache(change))
  const files = real.filter(({ path, kind }) => kind !== 'ignored' && statsOf(join(folder, path))?.isFile())
  const filters = await filtersOf(git, files.map(pathOf))
  const reasons = new Map<string, string>()
  const [removed, added, forLfs]: [string[], string[], string[]] = [[], [], []]
  for (const { path, kind } of real) {
    const filter = filters.get(path)
    const aside = SET_ASIDE.exec(path)?.[0]
    if (kind === 'deleted') removed.push(path)
    else if (kind === 'ignored') reasons.set(path, 'ignored by git')
    else if (aside) reasons.set(aside, 'a protected folder')
    else if (path.endsWith('/')) reasons.set(path, 'a repository of its own')
    else if (filter === 'lfs') forLfs.push(path)
    else if (filter) reasons.set(path, `needs the git filter "${filter}", which Fanfold does not run`)
    else added.push(path)
  }
  return { removed, added, forLfs, leftOff: [...reasons].map(([path, reason]) => ({ path, reason })) }
}

/** Puts the changes in the index, and gives those that cannot go there. */
export async function stageChanges(
  git: Git,
  folder: string,
  changes: readonly WorktreeChange[],
): Promise<LeftOff[]> {
  const unreadable = changes.find(({ path }) => path.includes('\uFFFD') && !statsOf(join(folder, path)))
  if (unreadable) throw new Error(`the name of ${unreadable.path} is not valid UTF-8`)

  const { removed, added, forLfs, leftOff } = await sortChanges(git, folder, changes)
  const pointers: string[] = []
  for (const path of forLfs) {
    const pointer = await storeInLfs(git, join(folder, path))
    if (pointer) pointers.push(await indexEntryFor(git, folder, path, pointer))
    else added.push(path)
  }
  // Unlike `git add`, this takes exactly the paths that it is given, outside a sparse checkout's folders too.
  const update = async (flags: string[], lines: string[]) =>
    lines.length > 0 &&
    git(['-c', 'core.safecrlf=false', 'update-index', '-z', ...flags], { input: `${lines.join('\0')}\0` })
  await update(['--force-remove', '--stdin'], removed)
  await update(['--add', '--remove', '--replace', '--stdin'], added)
  await update(['--index-info'], pointers)
  return leftOff
}

/** Takes the changes back. */
export async function revertChanges(
  git: Git,
  folder: string,
  changes: readonly WorktreeChange[],
): Promise<void> {
  const tracked = changes.filter(({ kind }) => kind === 'modified' || kind === 'deleted')
  for (const { path, kind } of changes)
    if (kind === 'new' || kind === 'ignored') await rm(join(folder, path), { recursive: true, force: true })
  if (tracked.length > 0)
    await git(['checkout-index', '--force', '-u', '-z', '--stdin'], { input: tracked.map(pathOf).join('\0') })
}

/**
 * git calls a file modified if committing it would change it, as when it was committed with other line ends than
 * the repository's rules ask for. Such a file is still as git checked it out.
 */
async function untouchedAmong(
  git: Git,
  folder: string,
  changes: readonly WorktreeChange[],
): Promise<Set<string>> {
  const untouched = new Set<string>()
  const paths = changes
    .filter(({ path, kind }) => kind === 'modified' && statsOf(join(folder, path))?.isFile())
    .map(pathOf)
  if (paths.length === 0) return untouched
  const fresh = await mkdtemp(join(tmpdir(), 'fanfold-compare-'))
  try {
    // A file that git cannot check out, such as one with a conflict, is simply not there to compare.
    await git.run(['checkout-index', `--prefix=${fresh}/`, '-z', '--stdin'], { input: paths.join('\0') })
    for (const path of paths) {
      const [was, is] = [statsOf(join(fresh, path)), statsOf(join(folder, path))]
      if (!was?.isFile() || was.size !== is?.size || (was.mode ^ is.mode) & 0o100) continue
      if ((await readFile(join(fresh, path))).equals(await readFile(join(folder, path)))) untouched.add(path)
    }
  } finally {
    await rm(fresh, { recursive: true, force: true })
  }
  return untouched
}

async function indexEntryFor(git: Git, folder: string, path: string, content: string): Promise<string> {
  const mode = (statsOf(join(folder, path))?.mode ?? 0) & 0o100 ? '100755' : '100644'
  return `${mode} ${await git(['hash-object', '-w', '--stdin'], { input: content })}\t${path}`
}

function pathOf({ path }: WorktreeChange): string {
  return path
}
