import { FanfoldError, type Fault } from '../../errors.ts'
import { formatDuration } from '../../events/format.ts'
import type { Scope } from '../../contract/scope.ts'
import type { Mailbox } from './mailbox.ts'

/** One live agent or connection, as the owner of what it starts. Loading a session again makes a new one. */
export interface Parent {
  readonly scope: Scope
  readonly mailbox: Mailbox
  /** The MCP servers that its children may have. Absent at the top of the tree, where they may have any. */
  readonly mcpServers?: readonly string[]
  /** How much of a child's answer a notice carries. */
  readonly maxAnswerChars: number
  /** How long a child may work on one prompt or message. Only where no `--timeout` covers the parent itself. */
  readonly timeoutMs?: number
  state: 'live' | 'draining' | 'gone'
  /** Stops that could not be confirmed. While there is one, the parent's own stop cannot be either. */
  readonly unconfirmed: Fault[]
}

export function refuseGainedServers(parent: Parent | undefined, asked: readonly string[] = []): void {
  const gained = asked.find((name) => parent?.mcpServers?.includes(name) === false)
  if (gained === undefined) return
  throw new FanfoldError(
    'PERMISSION_DENIED',
    `A child cannot have the MCP server "${gained}", because the agent that starts it does not. Name the server in that agent's type too.`,
  )
}

/** Calls `stop` with the reason when a child's time is up. The caller clears the timer. */
export function childTimer(
  { timeoutMs }: Parent,
  stop: (reason: string) => void,
): NodeJS.Timeout | undefined {
  if (timeoutMs === undefined) return undefined
  return setTimeout(stop, timeoutMs, `It ran out of time: --timeout is ${formatDuration(timeoutMs)}.`)
}
