import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { contains } from '../../workspace/paths.ts'
import { isProtected, isSecret } from '../../workspace/secrets.ts'

/** The places in a folder that a command may not treat like the rest. Ignored files count too. */
export interface Findings {
  secretFiles: string[]
  secretFolders: string[]
  protectedPaths: string[]
  /** Everything that has a protected name, links and hidden folders too. */
  protectedNames: string[]
  /** Folders that could not be looked into. They are among the secret ones too. */
  locked: string[]
  /** Installed packages are large, and need their own certificates and test keys, so these are not entered. */
  packageFolders: string[]
}

export interface SurveyArea {
  top: string
  workspace: string
  /** The user's home folder, whose dot files are all secrets. */
  home: string
  /** Folders that are not entered. */
  skipped: readonly string[]
}

/** What one folder holds directly. It depends only on names. */
export interface Listing {
  found: [kind: keyof Findings, path: string][]
  /** The folders to enter. */
  below: string[]
}

const PACKAGE_FOLDERS = ['node_modules', 'site-packages']

export function listingOf(folder: string, { workspace, home, skipped }: SurveyArea): Listing {
  const { found, below }: Listing = { found: [], below: [] }
  let entries
  try {
    // With the dot, it also fails for a folder that can be listed but not entered, in which nothing could be hidden.
    entries = readdirSync(`${folder}/.`, { withFileTypes: true })
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException
    // A command could open up a folder that cannot be surveyed now.
    if (code === 'EACCES') found.push(['locked', folder], ['secretFolders', folder])
    else if (code !== 'ENOENT' && code !== 'ENOTDIR') throw error
    return { found, below }
  }
  for (const entry of entries) {
    const { name } = entry
    const isDotFile = folder === home && name.startsWith('.')
    if (entry.isFile() && !isDotFile && !isSecret(name) && !isProtected(name)) continue
    const path = join(folder, name)
    if (isProtected(name)) found.push(['protectedNames', path])
    if (entry.isSymbolicLink() || skipped.includes(path)) continue
    if (name === '.git') found.push(['protectedPaths', path])
    else if (!entry.isDirectory()) {
      // Sockets and pipes lead to processes outside the sandbox, even on a read-only mount.
      if (!entry.isFile() || isSecret(name) || isDotFile) found.push(['secretFiles', path])
    } else if (isSecret(`${name}/`) || isDotFile) found.push(['secretFolders', path])
    else if (PACKAGE_FOLDERS.includes(name) && !contains(path, workspace))
      found.push(['packageFolders', path])
    else {
      below.push(path)
      if (isProtected(name)) found.push(['protectedPaths', path])
    }
  }
  return { found, below }
}
