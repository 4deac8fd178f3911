import picomatch from 'picomatch'
import { FanfoldError } from '../../errors.ts'
import { folderOf, isWithin, nameOf, workspacePath } from '../given.ts'
import { setAside } from '../kinds.ts'
import type { Module } from './partition.ts'

/** As in .gitignore, a pattern without a slash matches at any depth, and a folder takes its files with it. */
export function withoutExcluded(
  files: readonly string[],
  patterns: readonly string[],
  cwd: string,
): string[] {
  const rules = patterns.map((typed) => {
    const anchored = /[\\/]./.test(typed)
    // A leading slash that leads nowhere near the workspace is .gitignore's, for the top folder.
    const path = workspacePath(cwd, typed.startsWith(cwd) ? typed : typed.replace(/^\//, ''))
    const glob = anchored || path === '' ? path || '**' : `**/${path}`
    const matches = picomatch([glob, `${glob}/**`], { dot: true, nonegate: true })
    return (file: string) => isWithin(file, path) || matches(file)
  })
  return files.filter((file) => !rules.some((rule) => rule(file)))
}

/** One module for each folder or file that the user named, or that a glob matches. They are never split or joined. */
export function chosenModules(files: readonly string[], typed: readonly string[], cwd: string): Module[] {
  const folders = new Set([''])
  for (const file of files) for (let at = folderOf(file); !folders.has(at); at = folderOf(at)) folders.add(at)

  const paths = typed.flatMap((text) => {
    const path = workspacePath(cwd, text)
    if (folders.has(path) || files.includes(path)) return [path]
    const matches = picomatch(path, { nonegate: true })
    const found = [[...folders], files].map((all) => all.filter((name) => name && matches(name)))
    return found.find((names) => names.length > 0) ?? refuse(text, [...folders], path)
  })

  const held = new Map(paths.map((path): [string, string[]] => [path, []]))
  for (const file of files) {
    let at = file
    while (at && !held.has(at)) at = folderOf(at)
    held.get(at)?.push(file)
  }
  return [...held]
    .map(([path, own]) => ({
      name: path || '(root)',
      folders: [folders.has(path) ? path : folderOf(path)],
      files: setAside(own, path).own,
    }))
    .filter((module) => module.files.length > 0)
}

function refuse(typed: string, folders: string[], path: string): never {
  const near = folders.filter((folder) => nameOf(folder).toLowerCase() === nameOf(path).toLowerCase())
  const advice =
    near.length > 0
      ? `Did you mean ${near.slice(0, 3).join(' or ')}?`
      : 'Name folders or files by their path from the workspace, or leave the modules to be found.'
  throw new FanfoldError(
    'ARGS_INVALID',
    `The module "${typed}" has no files that are not ignored or excluded. ${advice}`,
  )
}
