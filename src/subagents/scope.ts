import type { Ledger } from '../budget/ledger.ts'
import type { Grant, Settings } from '../config/settings.ts'

export const EFFORTS = ['low', 'medium', 'high', 'xhigh', 'max'] as const
export type Effort = (typeof EFFORTS)[number]

/** The model route. `provider` is the model's vendor, not a subagent provider. */
export interface AgentOptions {
  provider?: string
  model?: string
  maxTokens?: number
  effort?: Effort
}

/** A tool survives if it is allowed (or there is no allow-list) and not denied. */
export interface ToolFilter {
  allow?: string[]
  deny?: string[]
}

/** What one agent, run or connection may do. A child's scope is its parent's, only ever narrowed. */
export interface Scope {
  /** The session, run or connection that holds this scope. */
  readonly id: string
  /** The nearest run above, if any. Processes and transcripts are filed under it. */
  readonly runId?: string
  readonly depth: number
  readonly maxDepth: number
  readonly cwd: string
  readonly grants: readonly Grant[]
  readonly toolFilter?: ToolFilter
  /** The route that in-process children inherit, on top of `settings.model`. */
  readonly agentOptions: AgentOptions
  /** What the operator chose for the whole tree. For rights and the workspace, read the fields above. */
  readonly settings: Readonly<Settings>
  readonly ledger: Ledger
}

export function passesFilter(filter: ToolFilter | undefined, tool: string): boolean {
  return (filter?.allow?.includes(tool) ?? true) && !filter?.deny?.includes(tool)
}

/** The filter that passes a tool only if both do. */
export function narrowFilter(
  outer: ToolFilter | undefined,
  inner: ToolFilter | undefined,
): ToolFilter | undefined {
  if (!outer || !inner) return outer ?? inner
  const allow = inner.allow?.filter((tool) => outer.allow?.includes(tool) ?? true) ?? outer.allow
  const deny = [...new Set([...(outer.deny ?? []), ...(inner.deny ?? [])])]
  return { ...(allow && { allow }), ...(deny.length > 0 && { deny }) }
}

/** Whether these grants let an agent change anything, in the workspace or beyond it. */
export function canChangeThings(grants: readonly Grant[]): boolean {
  return grants.some((grant) => grant !== 'shell')
}
