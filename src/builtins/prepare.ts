// PENDING: the signatures are the contract; the owner of this file writes the bodies and deletes this line.
import type { Json } from '../json.ts'

/**
 * Turns what a user gave a built-in workflow into the args of its script, without a model: the modules for
 * `map`, the diff for `review`. Throws a `FanfoldError` if the run cannot start.
 */
export async function prepareBuiltin(
  _name: string,
  args: Json | undefined,
  _cwd: string,
): Promise<Json | undefined> {
  return args
}
