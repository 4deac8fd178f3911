// PENDING: the signatures are the contract; the owner of this file writes the bodies and deletes this line.
import type { Env } from '../config/settings.ts'

/** `env` less everything that looks like a credential, except the variables named in `keep`. */
export function withoutCredentials(_env: Env, _keep: readonly string[] = []): Record<string, string> {
  throw new Error('pending')
}
