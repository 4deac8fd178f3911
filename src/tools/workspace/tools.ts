// PENDING: the signatures are the contract; the owner of this file writes the bodies and deletes this line.
import type { Tool } from '../../agent/tool.ts'
import type { Env } from '../../config/settings.ts'
import type { RecordedRead } from '../../subagents/provider.ts'
import type { Scope } from '../../subagents/scope.ts'

export const WORKSPACE_TOOL_NAMES = ['read', 'list', 'search', 'write', 'edit', 'shell'] as const

/** The tools that the scope's grants allow, for one agent. The caller applies the tool filter. */
export function workspaceTools(_scope: Scope, _services: { env: Env; home: string }): Tool[] {
  return []
}

/** Repeats a recorded `read` tool call in `cwd`, and gives the text that it gives now. */
export async function repeatRead(_read: RecordedRead, _cwd: string): Promise<string> {
  throw new Error('pending')
}
