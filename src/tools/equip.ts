import type { AgentServices } from '../agent/agent.ts'
import type { Equipment, Tool } from '../agent/tool.ts'
import { hideValues } from '../config/secret-urls.ts'
import { configuredSecrets } from '../process/configured-secrets.ts'
import type { JobRegistry } from '../jobs/registry.ts'
import { delegationSettings, type DelegationSettings } from '../config/delegation-settings.ts'
import { allStopped } from '../common/teardown.ts'
import { SandboxCache } from '../shell-sandbox/cache.ts'
import { Inbox } from '../store/inbox.ts'
import { ContinuableChildren } from '../subagents/continuable/children.ts'
import { Mailbox, noticeText, type ChildNotice } from '../subagents/continuable/mailbox.ts'
import { refuseGainedServers, type Parent } from '../subagents/continuable/parent.ts'
import type { Own } from '../contract/own.ts'
import { canChangeThings, passesFilter, type Scope } from '../contract/scope.ts'
import type { Subagents } from '../subagents/service.ts'
import { tracedTool } from '../tracing/tool-span.ts'
import type { Workflows } from '../workflow/service.ts'
import type { McpServers } from './mcp-client/servers.ts'
import { fetchTool } from './fetch/tool.ts'
import { OwnTools } from './own-tools.ts'
import { workspaceTools } from './workspace-tools.ts'
import { reportTool } from './delegation/children.ts'
import type { DelegationHost, ToolContext } from './delegation/context.ts'
import { ActiveWork } from './active-work.ts'
import { Toolbox } from './delegation/toolbox.ts'

export interface EquipServices extends AgentServices {
  own: Own
  subagents: Subagents
  workflows: Workflows
  jobs: JobRegistry
}

export interface EquipOptions {
  mcpServers?: string[]
  /** Gives up on MCP servers that are still starting. */
  signal?: AbortSignal
  host?: DelegationHost
  /** The session can be continued, so its children's notices are stored. The caller must be the only one that has it open. */
  resumable?: boolean
  /** Gives the agent a `report` tool. It returns the message's id. */
  report?(output: string): string
  /** Takes what the operator should know about the tools. */
  warn?(message: string): void
}

/** Gives agents their tools, and holds the continuable children. The runtime loads it on first use. */
export interface AgentTools {
  /** `mailbox` has the notices as data, for front ends. */
  equip(scope: Scope, options?: EquipOptions): Promise<Equipment & { mailbox: Mailbox }>
  close(): Promise<void>
}

export function createAgentTools(services: EquipServices): AgentTools {
  const { store, env, config, subagents, workflows, jobs } = services
  const settings = delegationSettings(config)
  const toolbox = new Toolbox(services)
  const ownTools = new OwnTools(services.own.tools)
  const sandboxCache = new SandboxCache()
  const live = new Map<ActiveWork, Parent>()
  const children = new ContinuableChildren({
    store,
    subagents,
    settings,
    equip: (scope, options) => equip(scope, { ...options, resumable: true }),
    openAgent: async (spec) => (await import('../agent/agent.ts')).openAgent(spec, services),
  })

  const serversFor = async (scope: Scope, names: string[]): Promise<McpServers> => {
    // The agents of a workflow are the children of whoever started the run.
    const starter = scope.runId && store.sessions.parentOf(scope.runId)
    refuseGainedServers(
      [...live.values()].find((parent) => parent.scope.id === starter),
      names,
    )
    const { McpServers } = await import('./mcp-client/servers.ts')
    return new McpServers(names, scope, services)
  }

  const equip: AgentTools['equip'] = async (scope, options = {}) => {
    const { mcpServers = [], resumable, report, warn, host, signal } = options
    toolbox.checkFilter(scope)
    const servers = mcpServers.length > 0 ? await serversFor(scope, mcpServers) : undefined
    const stored = resumable ? new Inbox<ChildNotice>(store.db, scope.id, 'notice') : undefined
    const mailbox = new Mailbox((onChange) => jobs.attach(scope.id, onChange), settings, stored)
    const own = host ? settingsFor(host, settings) : settings
    const parent: Parent = {
      scope,
      mailbox,
      ...(scope.depth > 0 && { mcpServers }),
      maxAnswerChars: own.maxResultChars,
      timeoutMs: host && scope.settings.timeoutMs,
      state: 'live',
      unconfirmed: [],
    }
    const context: ToolContext = { parent, store, subagents, workflows, jobs, children, settings: own, host }
    const work = new ActiveWork(context, servers)
    const dispose = (): Promise<void> => work.dispose().finally(() => live.delete(work))
    live.set(work, parent)
    try {
      if (resumable) children.announceCutOff(parent)
      const delegates = host || scope.depth === 0 || settings.inChildren
      const workspace = host
        ? []
        : workspaceTools(scope, { env, config, home: store.home, cache: sandboxCache })
      const web =
        !host && scope.grants.includes('network') && !settings.tools.fetch ? [fetchTool(config.fetch)] : []
      const secrets = configuredSecrets(services, scope.settings.baseUrl).values
      const isChanging = (): boolean => mailbox.expecting && canChangeThings(scope.grants)
      return {
        tools: [
          ...[...workspace, ...web].filter(({ name }) => passesFilter(scope.toolFilter, name)),
          ...(host ? [] : ownTools.toolsFor(scope)),
          ...(delegates ? toolbox.toolsFor(context, warn ?? (() => {})) : []).map((tool) => work.track(tool)),
          ...(report ? [reportTool(context, report)] : []),
          ...(servers ? await servers.start(signal) : []),
        ].map((tool) => tracedTool(hidingSecrets(tool, secrets), scope.span)),
        mailbox,
        takeNotices: () => mailbox.take().map(noticeText),
        isWaiting: () => mailbox.expecting,
        isChanging,
        async untilChangesEnd(signal) {
          while (isChanging() && !signal.aborted) await mailbox.changed(signal)
        },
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
        [...live.keys()].map((work) => work.dispose()),
      ),
  }
}

/** A result goes to the model and into the store, and a file or an MCP server can hold one of Fanfold's own secrets. */
function hidingSecrets(tool: Tool, secrets: readonly string[]): Tool {
  return {
    ...tool,
    async run(input, call) {
      const result = await tool.run(input, call)
      return { ...result, text: hideValues(result.text, secrets) }
    },
  }
}

function settingsFor({ waitMs }: DelegationHost, settings: DelegationSettings): DelegationSettings {
  const longest = Math.min(waitMs, settings.maxWaitTimeoutMs)
  return { ...settings, maxResultChars: Infinity, waitTimeoutMs: longest, maxWaitTimeoutMs: longest }
}
