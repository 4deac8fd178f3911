import type { AgentServices } from '../../agent/agent.ts'
import type { Equip } from '../../agent/tool.ts'
import type { JobRegistry } from '../../jobs/registry.ts'
import { passesFilter } from '../../subagents/scope.ts'
import type { Subagents } from '../../subagents/service.ts'
import type { Workflows } from '../../workflow/service.ts'
import { workspaceTools } from '../workspace/tools.ts'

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

export function createDelegation({ env, store }: DelegationServices): Delegation {
  return {
    equip: async (scope) => ({
      tools: workspaceTools(scope, { env, home: store.home }).filter(({ name }) =>
        passesFilter(scope.toolFilter, name),
      ),
      takeNotices: () => [],
      nextWake: async () => false,
      dispose: async () => {},
    }),
    close: async () => {},
  }
}
