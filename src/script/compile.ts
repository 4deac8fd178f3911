// PENDING: the signatures are the contract; the owner of this file writes the bodies and deletes this line.
import type { Program } from '../sandbox/contract.ts'
import type { Meta } from './meta.ts'

export interface ScriptSource {
  script: string
  /** Its path or name. An ending of `.ts` or `.mts` means TypeScript. */
  file?: string
  /** Unchecked. A script's own `export const meta` wins. With neither, the meta comes from `file`, else is "workflow". */
  meta?: unknown
}

/** Rejects with `INPUT_TOO_LARGE`, `SCRIPT_PARSE` or `META_INVALID`. */
export async function compileScript(_source: ScriptSource): Promise<{ program: Program; meta: Meta }> {
  throw new Error('pending')
}
