import { accessSync, constants, existsSync, mkdirSync, statSync } from 'node:fs'
import { delimiter, dirname, isAbsolute, join, resolve } from 'node:path'
import { configFolder, userHome } from '../../config/places.ts'
import type { Env } from '../../config/settings.ts'
import { FanfoldError } from '../../errors.ts'
import { withoutCredentials } from '../../process/environment.ts'
import type { OwnedOptions } from '../../process/owned.ts'
import { settingOf } from './binding.ts'
import type { Child } from './child.ts'

export type Launch = Omit<OwnedOptions, 'runId'>

/** The user's environment with no credentials but `keys` and the binding's, and no way into the workspace on PATH. */
export function environmentOf(
  { binding, request }: Child,
  keys: readonly string[],
  own: Record<string, string> = {},
): Record<string, string> {
  const { env } = binding.services
  const workspaces = [request.cwd, request.scope.settings.cwd]
  // `npx fanfold` and `npm run` put the workspace's own programs first.
  const planted = new Set(workspaces.map((folder) => join(folder, 'node_modules', '.bin')))
  const folders = (env.PATH ?? '').split(delimiter)
  return {
    ...withoutCredentials(env, [...keys, ...(binding.passEnv ?? [])]),
    PATH: folders.filter((folder) => isAbsolute(folder) && !planted.has(resolve(folder))).join(delimiter),
    ...own,
    ...binding.env,
    FANFOLD_DEPTH: String(request.scope.depth),
  }
}

/**
 * The folder that the process starts in; its protocol names the workspace. Launchers such as `npx` run what they
 * find in their folder, and runtimes load its `.env`.
 */
export function startFolder({ binding, request }: Child): string {
  if (binding.workspaceSettings) return request.cwd
  const folder = join(binding.services.store.home, 'agents')
  mkdirSync(folder, { recursive: true })
  return folder
}

/** The binding's command and arguments, with paths taken from the config's folder. */
export function configuredCommand({ binding }: Child, fallback?: string): string[] {
  const command = binding.command ?? fallback
  const { env } = binding.services
  return command ? anchored([command, ...(binding.args ?? [])], configFolder(env), env) : []
}

/** Makes the words that name files absolute, since the agent starts elsewhere. */
export function anchored(words: readonly string[], folder: string, env: Env): string[] {
  return words.map((word, index) => {
    if (word.startsWith('~/')) return join(userHome(env), word.slice(2))
    const isPath =
      index === 0
        ? /[/\\]/.test(word)
        : /^\.\.?[/\\]/.test(word) || (/^[^@-].*\.[a-z]+$/.test(word) && existsSync(resolve(folder, word)))
    return isPath ? resolve(folder, word) : word
  })
}

/** The full path of a program. `install` is the sentence that tells how to get it. */
export function findProgram(child: Child, command: string, install: string): string {
  const { PATH = '', PATHEXT = '.EXE;.CMD' } = environmentOf(child, [])
  const endings = process.platform === 'win32' ? [...PATHEXT.split(';'), ''] : ['']
  const folders = PATH.split(delimiter).filter((folder) => isAbsolute(folder))
  const places = isAbsolute(command) ? [command] : folders.map((folder) => join(folder, command))
  const found = places.flatMap((place) => endings.map((ending) => place + ending)).find(isProgram)
  if (found) return found
  const problem = isAbsolute(command) ? 'is not a program that can be run' : 'is not on PATH'
  const message = `${command} ${problem}. ${install}, or give its path as ${settingOf(child.binding, 'command')}.`
  throw new FanfoldError('MISSING_DEPENDENCY', message)
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK)
    return statSync(path).isFile()
  } catch {
    return false
  }
}

/** A folder and all those above it, nearest first. */
export function foldersFrom(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [folder, ...foldersFrom(dirname(folder))]
}
