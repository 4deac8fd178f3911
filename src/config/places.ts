import { homedir } from 'node:os'
import { isAbsolute, join, resolve } from 'node:path'
import type { Env } from './settings.ts'

export function userHome(env: Env): string {
  return env.HOME || env.USERPROFILE || homedir()
}

/** Holds config.json, and the user's workflows. */
export function configFolder(env: Env): string {
  return join(absolute(env.XDG_CONFIG_HOME) ?? join(userHome(env), '.config'), 'fanfold')
}

/** Holds the store. */
export function stateFolder(env: Env): string {
  if (env.FANFOLD_HOME) return resolve(env.FANFOLD_HOME)
  return join(
    absolute(env.XDG_STATE_HOME) ?? absolute(env.LOCALAPPDATA) ?? join(userHome(env), '.local', 'state'),
    'fanfold',
  )
}

/** A relative folder would be looked up in the workspace, which has no say in the config. */
function absolute(path: string | undefined): string | undefined {
  return path && isAbsolute(path) ? path : undefined
}
