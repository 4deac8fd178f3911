// PENDING: the signatures are the contract; the owner of this file writes the bodies and deletes this line.
import type { Json } from '../json.ts'

export interface Schema {
  /** What is wrong with `value`, each as "path: problem", precise enough for a model to mend. Empty if it is valid. */
  problems(value: unknown): string[]
}

/** Throws `UNSUPPORTED_SCHEMA` unless `schema` is valid JSON Schema, with an object root if that is asked for. Cached by content. */
export function compileSchema(_schema: unknown, _options?: { objectRoot?: boolean }): Schema {
  throw new Error('pending')
}

/** A value that satisfies the schema and leads a script onward. */
export function placeholderFor(_schema: object, _label: string): Json {
  throw new Error('pending')
}
