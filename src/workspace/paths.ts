import { existsSync, lstatSync, realpathSync, type Stats } from 'node:fs'
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path'
import { configFolder } from '../config/places.ts'
import type { Env } from '../config/settings.ts'
import { FanfoldError } from '../errors.ts'
import { credentialFiles, isProtected, isSecret } from './secrets.ts'

/** The folder that an agent is confined to. Its folders are real, absolute paths. */
export interface Workspace {
  root: string
  /** Fanfold's own folders and credential files, where they lie inside the root. */
  hidden: readonly string[]
  /** Files, by name from the root, that `list` and `search` leave out. */
  unlisted: readonly string[]
  shareListing?: ShareListing
}

/** Lets recorded reads that are repeated together list the workspace once. */
export type ShareListing = (list: () => Promise<string[]>) => Promise<string[]>

export interface Place {
  /** Absolute, with every link resolved. */
  real: string
  /** From the root, with `/`. Empty for the root itself. */
  name: string
}

/** Fanfold's state folder `home`, its config folder and its credential files, which agents are kept out of. */
export function ownPaths({ env, home }: { env: Env; home: string }): string[] {
  return [home, configFolder(env), ...credentialFiles(env)]
}

export function workspaceAt(
  cwd: string,
  own: readonly string[] = [],
  unlisted: readonly string[] = [],
): Workspace {
  const root = realpathSync.native(cwd)
  const inside = (folder: string) => folder !== root && contains(root, folder)
  return { root, unlisted, hidden: own.map((folder) => realPathOf(resolve(folder))).filter(inside) }
}

/** Whether `path` is `folder` or lies below it. */
export function contains(folder: string, path: string): boolean {
  const way = relative(folder, path)
  return way !== '..' && !way.startsWith(`..${sep}`) && !isAbsolute(way)
}

export function nameIn(root: string, path: string): string {
  return relative(root, path).replaceAll(sep, '/')
}

/** The top of the git working tree that holds `folder`. */
export function repositoryRoot(folder: string): string | undefined {
  const dotGit = join(folder, '.git')
  if (existsSync(join(dotGit, 'HEAD')) || lstatSync(dotGit, { throwIfNoEntry: false })?.isFile())
    return folder
  return dirname(folder) === folder ? undefined : repositoryRoot(dirname(folder))
}

/** Resolves the links in as much of `path` as exists. */
export function realPathOf(path: string): string {
  try {
    return realpathSync.native(path)
  } catch {
    return dirname(path) === path ? path : join(realPathOf(dirname(path)), basename(path))
  }
}

/** Of a link itself, not of what it leads to. Nothing if the path is missing or out of reach. */
export function statsOf(path: string): Stats | undefined {
  try {
    return lstatSync(path)
  } catch {
    return undefined
  }
}

/** Where a path from a model leads, which need not exist. Throws if the agent may not go there. */
export function locate({ root, hidden }: Workspace, path: string, access: 'read' | 'write'): Place {
  const refuse = (reason: string) => new FanfoldError('PERMISSION_DENIED', `${path} ${reason}`)
  if (path.includes('\0')) throw refuse('is not a valid path.')
  const asked = resolve(root, path)
  const real = realPathOf(asked)
  if (!contains(root, real)) throw refuse('is outside the workspace. Use a path relative to its root.')
  if (leadsThroughLink(root, real)) throw refuse('leads through a broken symbolic link.')

  const name = nameIn(root, real)
  const names = contains(root, asked) ? [name, nameIn(root, asked)] : [name]
  if (access === 'write' && names.some(isProtected)) {
    throw refuse('is protected: agents never write to .git, .claude or .fanfold.')
  }
  if (names.some(isSecret) || hidden.some((folder) => contains(folder, real))) {
    throw refuse('may hold secrets, so agents have no access to it. Go on without it.')
  }
  return { real, name }
}

/** A link that `realPathOf` left in place dangles or loops, and a write through it could land anywhere. */
function leadsThroughLink(root: string, path: string): boolean {
  for (let step = path; step.length > root.length; step = dirname(step)) {
    const stats = statsOf(step)
    if (stats) return stats.isSymbolicLink()
  }
  return false
}
