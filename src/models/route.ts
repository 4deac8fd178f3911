// PENDING: the signatures are the contract; the owner of this file writes the bodies and deletes this line.
import type { Config } from '../config/schema.ts'
import type { Env, Settings } from '../config/settings.ts'

/** The model that in-process children use when a call names none, as `VENDOR/ID`. It loads no model library. */
export function defaultModel(
  _settings: Pick<Settings, 'model' | 'baseUrl'>,
  _config: Config,
  _env: Env,
): string | undefined {
  throw new Error('pending')
}
