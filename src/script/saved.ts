// PENDING: the signatures are the contract; the owner of this file writes the bodies and deletes this line.
import type { Env } from '../config/settings.ts'
import type { ScriptSource } from './compile.ts'

export interface FoundScript extends ScriptSource {
  /** The name, if it is one of the scripts in the package's workflows/ folder. */
  builtin?: string
}

export interface Places {
  cwd: string
  env: Env
}

/** Reads a script file, and the `NAME.meta.json` beside it. Rejects with `NOT_FOUND`, `INPUT_TOO_LARGE` or `META_INVALID`. */
export async function readScript(_path: string): Promise<FoundScript> {
  throw new Error('pending')
}

/** Finds a saved workflow by name, or by a path that must stay inside the workspace. `NOT_FOUND` lists the known names. */
export async function findWorkflow(
  _ref: { name: string } | { scriptPath: string },
  _places: Places,
): Promise<FoundScript> {
  throw new Error('pending')
}

export interface SavedWorkflow {
  name: string
  description: string
  whenToUse?: string
  path: string
  origin: 'built-in' | 'user' | 'workspace'
}

export async function listWorkflows(_places: Places): Promise<SavedWorkflow[]> {
  throw new Error('pending')
}
