import { folderOf, nameOf } from '../given.ts'
import { isManifest } from '../kinds.ts'
import type { Module } from './partition.ts'

const MAX_OUTLINE = 8000
const LANDMARK = /^(readme|index|main|lib|mod|app|cli|__init__|__main__)\./i

/**
 * What an agent is told of its module's files. It holds no counts or sizes: it is part of the prompt, and
 * `--refresh` runs an agent again when its prompt changes.
 */
export function outlineOf({ files, folders: tops }: Module, isSource: (path: string) => boolean): string {
  const isLandmark = (file: string): boolean => isManifest(file) || LANDMARK.test(nameOf(file))
  const wanted = files.filter((file) => isSource(file) || isLandmark(file))
  const shown = wanted.length > 0 ? wanted : files
  const full = shown.toSorted().join('\n')
  if (full.length <= MAX_OUTLINE) return full

  const folders = new Set([...tops, ...shown.map(folderOf)].map((folder) => `${folder || '.'}/`))
  const entries = folders.size === 1 ? shown : [...folders, ...shown.filter(isLandmark)]
  const depth = (path: string): number => path.split('/').length
  const kept: string[] = []
  let room = MAX_OUTLINE
  for (const entry of entries.toSorted((a, b) => depth(a) - depth(b))) {
    if ((room -= entry.length + 1) < 0) break
    kept.push(entry)
  }
  return `${kept.sort().join('\n')}\n(There are more: list these folders to see them.)`
}
