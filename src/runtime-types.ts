// Apart from the wiring, so that the package's declarations do not reach those of its dependencies.
import type { Config } from './config/schema.ts'
import type { Env, SettingsInput } from './config/settings.ts'
import type { SubagentProvider } from './contract/provider.ts'
import type { JobRegistry } from './jobs/registry.ts'
import type { Subagents } from './subagents/service.ts'
import type { Workflows } from './workflow/service.ts'

export interface RuntimeOptions extends SettingsInput {
  /** The state folder. Default: `$FANFOLD_HOME`, else the user's state folder. */
  home?: string
  /** Added to the built-in ones. */
  providers?: SubagentProvider[]
  /** A config file or object, laid over the user's config file. */
  config?: string | Config
  /** Where keys and folders are looked up. Default: `process.env`. */
  env?: Env
}

export interface Runtime {
  readonly workflows: Workflows
  readonly subagents: Subagents
  readonly jobs: JobRegistry
  /** Cancels what is still running and waits for it. Afterwards nothing keeps the process alive. Rejects with `TEARDOWN_FAILED` if a stop cannot be confirmed. */
  close(): Promise<void>
}
