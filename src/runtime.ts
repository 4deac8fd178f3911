// PENDING: the interface is the contract.
import type { Config } from './config/schema.ts'
import type { Env, Settings, SettingsInput } from './config/settings.ts'
import type { JobRegistry } from './jobs/registry.ts'
import type { Store } from './store/store.ts'
import type { SubagentProvider } from './subagents/provider.ts'
import type { Scope } from './subagents/scope.ts'
import type { Subagents } from './subagents/service.ts'
import type { Delegation } from './tools/delegation/delegation.ts'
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
  /** Cancels what is still running and waits for it. Afterwards nothing keeps the process alive. */
  close(): Promise<void>
}

/** The runtime as our own front ends see it. The package does not export it. */
export interface WiredRuntime extends Runtime {
  readonly store: Store
  readonly config: Config
  readonly env: Env
  readonly settings: Settings
  /** A scope at depth 0 with the runtime's settings and a ledger of its own, for a parent agent or a connection. */
  rootScope(id: string): Scope
  delegation(): Promise<Delegation>
}

export async function wireRuntime(_options: RuntimeOptions = {}): Promise<WiredRuntime> {
  throw new Error('pending')
}
