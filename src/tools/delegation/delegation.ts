import type { AgentServices } from '../../agent/agent.ts'
import type { Equipment } from '../../agent/tool.ts'
import { FanfoldError } from '../../errors.ts'
import type { JobRegistry } from '../../jobs/registry.ts'
import { delegationSettings } from '../../jobs/settings.ts'
import { allStopped } from '../../jobs/teardown.ts'
import { Inbox } from '../../store/inbox.ts'
import { Children } from '../../subagents/continuable/children.ts'
import { Mailbox, noticeText, type ChildNotice } from '../../subagents/continuable/mailbox.ts'
import type { Parent } from '../../subagents/continuable/parent.ts'
import { passesFilter, type Scope } from '../../subagents/scope.ts'
import type { Subagents } from '../../subagents/service.ts'
import type { Workflows } from '../../workflow/service.ts'
import { workspaceTools } from '../workspace/tools.ts'
import { reportTool } from './children.ts'
import type { ToolContext } from './context.ts'
import { Holdings } from './holdings.ts'
import { Toolbox } from './toolbox.ts'

export interface DelegationServices extends AgentServices {
  subagents: Subagents
  workflows: Workflows
  jobs: JobRegistry
}

export interface EquipOptions {
  mcpServers?: string[]
  /** The session can be continued, so its children's notices are stored. The caller must be its only holder. */
  resumable?: boolean
  /** Gives the agent a `report` tool. It returns the message's id. */
  report?(output: string): string
  /** Hears what the operator should know about the tools. */
  warn?(message: string): void
}

/** Gives agents their tools, and holds the continuable children. The runtime loads it on first use. */
export interface Delegation {
  /** `mailbox` has the notices as data, for front ends. */
  equip(scope: Scope, options?: EquipOptions): Promise<Equipment & { mailbox: Mailbox }>
  close(): Promise<void>
}

export function createDelegation(services: DelegationServices): Delegation {
  const { store, env, config, subagents, workflows, jobs } = services
  const settings = delegationSettings(config)
  const toolbox = new Toolbox(services)
  const live = new Set<Holdings>()
  const children = new Children({
    store,
    subagents,
    settings,
    equip: (scope, options) => equip(scope, { ...options, resumable: true }),
    openAgent: async (spec) => (await import('../../agent/agent.ts')).openAgent(spec, services),
  })

  const equip: Delegation['equip'] = async (scope, { mcpServers, resumable, report, warn } = {}) => {
    toolbox.checkFilter(scope)
    if (mcpServers?.length) {
      throw new FanfoldError('NOT_FOUND', `The config names no MCP server "${mcpServers[0]}".`)
    }
    const stored = resumable ? new Inbox<ChildNotice>(store.db, scope.id, 'notice') : undefined
    const mailbox = new Mailbox(scope.id, jobs, settings, stored)
    const parent: Parent = { scope, mailbox, state: 'live', unconfirmed: [] }
    const context: ToolContext = { parent, store, subagents, workflows, jobs, children, settings }
    const holdings = new Holdings(context)
    const dispose = (): Promise<void> => holdings.dispose().finally(() => live.delete(holdings))
    live.add(holdings)
    try {
      if (resumable) children.announceCutOff(parent)
      const delegates = scope.depth === 0 || settings.inChildren
      const own = workspaceTools(scope, { env, home: store.home })
      return {
        tools: [
          ...own.filter(({ name }) => passesFilter(scope.toolFilter, name)),
          ...(delegates ? toolbox.toolsFor(context, warn ?? (() => {})) : []).map((tool) =>
            holdings.track(tool),
          ),
          ...(report ? [reportTool(context, report)] : []),
        ],
        mailbox,
        takeNotices: () => mailbox.take().map(noticeText),
        nextWake: (signal) => mailbox.nextWake(signal),
        dispose,
      }
    } catch (error) {
      await dispose()
      throw error
    }
  }

  return {
    equip,
    close: () =>
      allStopped(
        'TEARDOWN_FAILED',
        [...live].map((holdings) => holdings.dispose()),
      ),
  }
}
