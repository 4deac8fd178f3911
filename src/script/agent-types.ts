// PENDING: the signatures are the contract; the owner of this file writes the bodies and deletes this line.
import type { AgentType } from '../config/agent-types.ts'
import type { Env } from '../config/settings.ts'

/**
 * Every agent type, with tool names already mapped to ours. Synchronous, because the engine calls it once
 * while it admits the first call that names a type.
 */
export function loadAgentTypes(_from: {
  configured: Record<string, AgentType> | undefined
  cwd: string
  env: Env
  warn(message: string): void
}): Map<string, AgentType> {
  throw new Error('pending')
}

/** Maps Claude Code's tool names to ours. Other names pass unchanged. */
export function mapToolNames(_names: readonly string[]): string[] {
  throw new Error('pending')
}
