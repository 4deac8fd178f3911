import type { Usage } from '../budget/usage.ts'
import type { Grant } from '../config/settings.ts'
import type { Fault } from '../errors.ts'
import type { Json } from '../common/json.ts'
import type { FileKind, FilePart } from '../common/media.ts'
import type { AgentOptions, Scope, ToolFilter } from './scope.ts'

export const STOP_REASONS = ['completed', 'aborted', 'error', 'max-tokens', 'refusal'] as const
export type StopReason = (typeof STOP_REASONS)[number]

export interface Capabilities {
  outputSchema: boolean
  depthLimit: boolean
  toolFilter: boolean
  persona: boolean
}

/** A read-only tool call that can be repeated without a model, and a hash of what it gave. */
export interface RecordedRead {
  tool: string
  input: Json
  digest: string
}

export type WaitCause =
  | 'rate-limit'
  | 'retry'
  | 'budget'
  | 'worker'
  | 'cache'
  | 'usage-limit'
  | 'background'
  | 'pause'

/** What was wrong with an answer that the agent did not take as it came. */
export type RepairCause =
  | 'schema'
  | 'wrapping'
  | 'empty'
  | 'unfinished'
  | 'call-as-text'
  | 'dropped-call'
  | 'tool-name'
  | 'invalid-json'
  | 'cut-off'
  | 'loop'

/** Limits on one child. Reaching one fails that child alone. The budgets count its subagents too. */
export interface AgentLimits {
  /** The most answers that it may get from its model. */
  maxTurns?: number
  budgetUsd?: number
  budgetTokens?: number
}

/** What a running child tells its owner. */
export type Progress =
  /** A tool call began. `detail` is one short line, such as a path. Without an `id`, it ends the calls before it. */
  | { type: 'tool'; name: string; detail?: string; id?: string }
  /** One tool call is over, and others may go on. */
  | { type: 'tool-end'; id: string }
  /** The child waits, until the epoch time `until` where that is known. */
  | { type: 'wait'; cause: WaitCause; until?: number; detail?: string }
  /** All tool calls, or a wait, are over. With `isChanging`, work that may change things goes on in the background. */
  | { type: 'active'; isChanging?: boolean }
  /** The child will end with this fatal cause, once the changes that its subagents have under way are made. */
  | { type: 'ending'; fatal: Fault }
  /** The model's answer could not be used as it came: it was corrected, or the model was asked again. */
  | { type: 'repair'; cause: RepairCause; detail?: string }
  /** The model that answers. */
  | { type: 'model'; model: string }
  /** Usage since the last such report. Not for providers that set `metersRequests`. */
  | { type: 'usage'; usage: Usage }
  /** The child is about to do something that could change things. It is stored before `report` returns. */
  | { type: 'write' }
  /** The changes of a child that asked for `isolation` are on this branch of the workspace. Report it before `dispose()` resolves. */
  | { type: 'branch'; branch: string }
  /** A command of the child ran out of time or was killed. Another day it might end, so the answer is not cached. */
  | { type: 'command-cut-off' }
  /** Something the operator should know. Repeats within a run are shown once. */
  | { type: 'warning'; message: string }

export interface ProviderRequest {
  prompt: string
  /** Images and PDFs that follow the prompt. Only the kinds in the provider's `takesFiles` are sent. */
  files?: FilePart[]
  signal: AbortSignal
  label?: string
  /** The workspace and the grants of the child. */
  cwd: string
  grants: readonly Grant[]
  /** The four controls. Each is sent only to a provider that has the capability. */
  outputSchema?: object
  maxDepth?: number
  toolFilter?: ToolFilter
  persona?: string
  /** Sent only to providers that set `enforcesLimits`. */
  limits?: AgentLimits
  /** The route that this call asked for. `scope.agentOptions` also has what it inherits. */
  agentOptions: AgentOptions
  /** Names of MCP servers in the config. Sent only to providers that set `inProcess`. */
  mcpServers?: string[]
  /** The id of an earlier child that did not complete this same task. Sent only to providers that set `continuesChildren`. */
  continueFrom?: string
  /** Set for a child that wants a worktree of its own: what names its branch. Sent only to providers that set `makesWorktrees`. */
  isolation?: { runId: string; seq: number }
  /** The child's scope. Its `id` is a fresh one for the child to use. */
  scope: Scope
  parent: Scope
  report(progress: Progress): void
}

export interface SubagentResult {
  stopReason: StopReason
  /** The last non-empty assistant message, else what was streamed. For a failure, the partial output. */
  text: string
  structured?: unknown
  /** The child's total, including what it reported as progress. */
  usage?: Usage
  /** Why it did not complete, and what to do about it. Cut to 4,096 bytes. */
  diagnostic?: string
  /** Set with `error` when other children would fail alike: a spent budget or quota, a dead key. It ends a workflow run. */
  fatal?: Fault
  /** Everything that the child read. Absent when that is not known. */
  reads?: RecordedRead[]
}

/** What the record of a child that did not complete allows. */
export interface StoredChild {
  /** `continueFrom` would go on from where it stopped. False if it left no record, looped or was refused. */
  canContinue: boolean
  /** It, or a subagent of it, began a call that could change things, and no result was recorded. */
  hasUnknownWrite: boolean
  /** Its record ends in a writing call. That is stored a moment before it is reported, and a kill can fall in between. */
  wasWriting?: boolean
}

/** What a child would be sent besides its prompt. */
export interface Preview {
  /** Plain data: all that decides its answer besides the request and the workspace, such as the model. Without it, the answer is never cached. */
  identity?: unknown
  /** The tools that reach no further than the workspace. The answer of a child that reports any other is never cached. */
  confinedTools?: readonly string[]
  /** As `VENDOR/ID`, for the price. */
  model?: string
  inputTokens?: number
}

export interface SubagentRun {
  id: string
  /** A child's failure resolves this. Only broken infrastructure rejects it. */
  result: Promise<SubagentResult>
  /** Cancels, and resolves once nothing of the child is left. Rejects if that cannot be confirmed. */
  dispose(): Promise<void>
}

/** What a run says of its provider before it spends anything. */
export interface ProviderFacts {
  model?: string
  version?: string
  /** Whose money is spent, in words that complete "billed to". */
  payer?: string
  /** The model's price is unknown, so no ceiling in dollars can hold. */
  unpriced?: boolean
}

export interface SubagentProvider {
  name: string
  capabilities: Capabilities
  inheritsParentContext: boolean
  /** A rejected start leaves nothing behind. */
  start(request: ProviderRequest): Promise<SubagentRun>

  /**
   * Called once before a run is recorded, for the provider that it uses by default. Throws a `FanfoldError`
   * if no child could start in this scope: no model, a missing program, too few grants. It spends nothing.
   */
  prepare?(scope: Scope, run?: { dryRun: boolean }): Promise<ProviderFacts>
  /** For the cache and for a dry run's price. It starts no child and spends nothing, and `prompt` is a placeholder. */
  preview?(request: ProviderRequest): Promise<Preview>
  /** Each child is a process, so default concurrency follows the size of memory. */
  startsProcess?: boolean
  /** No sandbox holds its children, so they can change things outside their folder. */
  isUnconfined?: boolean
  /** Children are Fanfold's own agents: they can be continuable, and can use MCP servers. */
  inProcess?: boolean
  /** It reserves each model request in `scope.ledger` itself. Otherwise the registry reserves for the whole child. */
  metersRequests?: boolean
  /** It reports `write` before every possible change. Otherwise a child counts as having written if it had the grant to. */
  reportsWrites?: boolean
  /** It honours `limits`. Otherwise a child with a budget of its own is refused, and `maxTurns` gives a warning. */
  enforcesLimits?: boolean
  /** It honours `temperature` and `instructions` in `agentOptions`. Otherwise a child that sets them is refused. */
  tunesRequests?: boolean
  /** The kinds of `files` that it passes on. A child with any other is refused. */
  takesFiles?: readonly FileKind[]
  /** It honours `continueFrom`. */
  continuesChildren?: boolean
  /** Reads the record of a child that failed or was cut off. Without it, only a child that was cut off and did not write is continued. */
  inspectChild?(childId: string, scope: Scope): Promise<StoredChild>
  /** Its children work elsewhere, so it honours `isolation` itself. */
  makesWorktrees?: boolean
  /** Whether a child that was cut off lives on elsewhere, so that `continueFrom` repeats nothing of it. */
  canReattach?(childId: string, scope: Scope): Promise<boolean>
  /** Stops a child that was cut off and may live on elsewhere. Rejects, within a deadline of its own, if that cannot be confirmed. */
  stopChild?(childId: string, scope: Scope): Promise<void>
  /** The time that `dispose()` may need, when that exceeds `limits.disposeGraceMs`. */
  disposeDeadlineMs?: number
}
