import { createHash } from 'node:crypto'

/** The `digest` of a recorded read, from the text that the tool gave. */
export function digestOf(text: string): string {
  return createHash('sha256').update(text).digest('base64url').slice(0, 22)
}
