// PENDING: the signatures are the contract; the owner of this file writes the bodies and deletes this line.
import type { AgentServices } from '../../agent/agent.ts'
import type { Equip } from '../../agent/tool.ts'
import type { JobRegistry } from '../../jobs/registry.ts'
import type { Subagents } from '../../subagents/service.ts'
import type { Workflows } from '../../workflow/service.ts'

export interface DelegationServices extends AgentServices {
  subagents: Subagents
  workflows: Workflows
  jobs: JobRegistry
}

/** Gives agents their tools, and holds the continuable children. The runtime loads it on first use. */
export interface Delegation {
  equip: Equip
  close(): Promise<void>
}

export function createDelegation(_services: DelegationServices): Delegation {
  throw new Error('pending')
}
