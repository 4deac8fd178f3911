import type { Json, JsonObject } from '../common/json.ts'
import type { Progress, RecordedRead } from '../contract/provider.ts'
import type { Scope } from '../contract/scope.ts'
import type { FilePart } from '../common/media.ts'

export interface ToolResult {
  /** What the model sees. The tool bounds it. */
  text: string
  /** Images or documents for the model, after the text. */
  files?: FilePart[]
  isError?: boolean
  /** What the call showed the agent of a file, or left in it. It is stored with the result, for `restore`. */
  seen?: Json
  /** How to repeat the call, if not by the tool's name and input. */
  read?: RecordedRead
  /** The folder that the call worked in, from the workspace's root. Its rule files apply. */
  folder?: string
}

export interface ToolCall {
  /** The model's id for the call. */
  id?: string
  signal: AbortSignal
  /** The same for all the calls of one answer, which the model made without seeing each other's results. */
  step?: number
  /** Stores what the call has handed its work to, so that a continued agent can take that work up again. */
  delegated?(kind: 'subagent' | 'workflow', id: string): void
  /** The id that this call, or the same one for a job that was lost, gave to `delegated` before its agent was stopped. */
  continueFrom?: string
  report(progress: Progress): void
}

/**
 * - `read`: gives the same text for the same files, so `--refresh` can repeat it.
 * - `observe`: changes nothing, but cannot be repeated.
 * - `write`: could change something.
 */
export type ToolEffect = 'read' | 'observe' | 'write'

/** One tool of one agent. The same objects serve the agent loop and the MCP server. */
export interface Tool {
  name: string
  /** Identical between siblings, as is the schema, so that vendors' prompt caches hit. */
  description: string
  inputSchema: JsonObject
  effect: ToolEffect
  /** Its calls may run beside others although its effect is `write`, as delegations do. */
  concurrent?: boolean
  /** What a model is shown of it until a result calls for all tools. It can be called in full all the same. */
  atFirst?: 'hidden' | Pick<Tool, 'description' | 'inputSchema'>
  /** Whether after this result the model needs every tool in its full form. */
  callsForAll?(result: ToolResult): boolean
  /** One short line about a call, such as its path, for progress views. */
  describe?(input: Json): string | undefined
  /** Checks its own input. Bad input and refusals resolve as `isError`; it rejects only when aborted. */
  run(input: Json, call: ToolCall): Promise<ToolResult>
  /**
   * Hears of each call that succeeded or has a `seen` in a stored transcript, in order, before the agent goes on from it. Transcripts
   * of earlier releases have no `seen`. It changes no file and never rejects.
   */
  restore?(input: Json, result: ToolResult): void | Promise<void>
}

/** An agent's tools, and its hold on whatever it starts with them. */
export interface Equipment {
  /** Already narrowed by the scope's grants and tool filter. */
  tools: Tool[]
  /** Messages from jobs and children, which the agent sees at its next step. */
  takeNotices(): string[]
  /** A job or a child is at work, so asking after it again and again is no loop. */
  isWaiting?(): boolean
  /** A job or a child that may change things is at work. */
  isChanging?(): boolean
  /** Resolves once none is, or at the abort. Stopping one earlier could leave a change with no result. */
  untilChangesEnd?(signal: AbortSignal): Promise<void>
  /** Between turns: true once a notice asks for another turn, false once no job, child or such notice is left. */
  nextWake(signal: AbortSignal): Promise<boolean>
  /** Stops the agent's jobs, children and servers, and waits for them. */
  dispose(): Promise<void>
}

/** Rejects with `INVALID_ARGUMENT` if the scope's filter names a tool that does not exist. */
export type Equip = (
  scope: Scope,
  options: { mcpServers?: string[]; signal?: AbortSignal },
) => Promise<Equipment>
