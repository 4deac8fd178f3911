import { accessSync, constants, realpathSync, statSync } from 'node:fs'
import { delimiter, extname, isAbsolute, join, sep } from 'node:path'
import { contains, repositoryRoot } from './paths.ts'

/**
 * Finds a program on `path` that the workspace did not supply. PATH often leads into a repository: through
 * `.`, through direnv, and through the node_modules folders that npx adds.
 */
export function findProgram(name: string, path: string | undefined, workspace?: string): string | undefined {
  const untrusted = workspace && realpathSync.native(repositoryRoot(workspace) ?? workspace)
  for (const folder of path?.split(delimiter) ?? []) {
    if (!isAbsolute(folder) || folder.split(sep).includes('node_modules')) continue
    try {
      const file = join(
        realpathSync.native(folder),
        process.platform === 'win32' && !extname(name) ? `${name}.exe` : name,
      )
      if (untrusted && (contains(untrusted, file) || contains(untrusted, realpathSync.native(file)))) continue
      accessSync(file, constants.X_OK)
      if (statSync(file).isFile()) return file
    } catch {
      // It is not in this folder.
    }
  }
  return undefined
}
