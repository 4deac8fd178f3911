// PENDING: the signatures are the contract; the owner of this file writes the bodies and deletes this line.
import type { Config } from '../../config/schema.ts'
import type { Env } from '../../config/settings.ts'
import type { Store } from '../../store/store.ts'
import type { SubagentProvider } from '../../subagents/provider.ts'

/** `codex`, `claude-code`, `acp`, `dsh-sdk`, and those named in config. This file stays light: each loads on first use. */
export function externalProviders(_services: { store: Store; config: Config; env: Env }): SubagentProvider[] {
  return []
}
