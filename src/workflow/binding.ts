import type { AgentType } from '../config/agent-types.ts'
import { FanfoldError, messageOf } from '../errors.ts'
import { loadAgentTypes, mapToolNames } from '../script/agent-types.ts'
import type { SubagentProvider } from '../subagents/provider.ts'
import type { SubagentRegistry } from '../subagents/registry.ts'
import { narrowFilter, type ToolFilter } from '../subagents/scope.ts'
import type { SubagentRequest } from '../subagents/service.ts'
import type { CallOptions } from './call-options.ts'
import { lacks, type RunContext } from './context.ts'

/** Turns a call's options and agent type into a provider and a request. */
export class Bindings {
  readonly #run: RunContext
  #types: Map<string, AgentType> | undefined

  constructor(run: RunContext) {
    this.#run = run
  }

  /** Throws `UNKNOWN_AGENT_TYPE`, except in a dry run. */
  typeOf({ agentType: name }: CallOptions): AgentType | undefined {
    if (name === undefined) return undefined
    const { services, scope, recorder, record } = this.#run
    this.#types ??= loadAgentTypes({
      configured: services.config.agentTypes,
      cwd: scope.cwd,
      env: services.env,
      warn: (message) => recorder.warn(message),
    })
    const type = this.#types.get(name)
    if (type) return type
    const problem = `There is no agent type "${name}". The known ones are ${[...this.#types.keys()].join(', ')}. Define it under "agentTypes" in the config file, or in .claude/agents.`
    if (!record.dryRun) throw new FanfoldError('UNKNOWN_AGENT_TYPE', problem)
    lacks(recorder, problem)
    return undefined
  }

  providerOf(type: AgentType | undefined): SubagentProvider {
    return type?.provider ? providerNamed(this.#run.services.subagents, type.provider) : this.#run.provider
  }
}

/** To a workflow, a provider that is not registered is one that cannot start. */
export function providerNamed(subagents: SubagentRegistry, name: string): SubagentProvider {
  try {
    return subagents.provider(name)
  } catch (cause) {
    throw new FanfoldError('AGENT_START', messageOf(cause), { cause })
  }
}

export function requestOf(
  prompt: string,
  label: string,
  options: CallOptions,
  type: AgentType | undefined,
): SubagentRequest {
  const { provider, model = type?.model, effort = type?.effort } = options
  const own = filterOf(
    options.tools && mapToolNames(options.tools),
    options.disallowedTools && mapToolNames(options.disallowedTools, 'deny'),
  )
  return {
    prompt,
    label,
    outputSchema: options.schema,
    agentOptions: provider || model || effort ? { provider, model, effort } : undefined,
    persona: type?.persona,
    toolFilter: narrowFilter(filterOf(type?.tools, type?.disallowedTools), own),
    allow: type?.allow,
    mcpServers: type?.mcpServers,
  }
}

function filterOf(allow: string[] | undefined, deny: string[] | undefined): ToolFilter | undefined {
  if (!allow && !deny?.length) return undefined
  return { ...(allow && { allow }), ...(deny?.length && { deny }) }
}
