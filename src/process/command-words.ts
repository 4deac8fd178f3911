import { statSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { userHome } from '../config/places.ts'
import type { Env } from '../config/settings.ts'

/** Makes the words that name files absolute, since the program may start elsewhere. The first folder that has one wins. */
export function anchored(words: readonly string[], folder: string, env: Env, otherFolder = folder): string[] {
  return words.map((word, index) => {
    if (word.startsWith('~/')) return join(userHome(env), word.slice(2))
    const file = [resolve(folder, word), resolve(otherFolder, word)].find(isFile)
    const isPath = index === 0 ? /[/\\]/.test(word) : /^\.\.?[/\\]/.test(word)
    if (isPath) return file ?? resolve(folder, word)
    return (index > 0 && /^[^@-].*\.[a-z]+$/.test(word) && file) || word
  })
}

export function isFile(path: string): boolean {
  try {
    return statSync(path).isFile()
  } catch {
    return false
  }
}
