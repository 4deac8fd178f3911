import type { Kind } from '../wire.ts'
import { isWellFormed, stringify } from './intrinsics.ts'

/** The only way out of the VM. It is a parameter of the prelude, so no script can name it. */
declare function emit(kind: Kind, text: string, details?: string, quoted?: true): number

/** Returns the id of a request. Text crosses as it is, unless it has a lone surrogate, which UTF-8 cannot hold. */
export function send(kind: Kind, text: string, details = ''): number {
  if (!isWellFormed(text)) return emit(kind, stringify(text), details, true)
  return details ? emit(kind, text, details) : emit(kind, text)
}
