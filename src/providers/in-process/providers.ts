// PENDING: the signatures are the contract; the owner of this file writes the bodies and deletes this line.
import type { AgentServices } from '../../agent/agent.ts'
import type { Equip } from '../../agent/tool.ts'
import type { SubagentProvider } from '../../subagents/provider.ts'

/** `spawn` and `fork`. This file stays light: the agent loop loads on first use. */
export function inProcessProviders(_services: AgentServices & { equip: Equip }): SubagentProvider[] {
  return []
}
