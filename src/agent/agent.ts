// PENDING: the signatures are the contract; the owner of this file writes the bodies and deletes this line.
import type { Config } from '../config/schema.ts'
import type { Env } from '../config/settings.ts'
import type { SessionRecord } from '../store/sessions.ts'
import type { Store } from '../store/store.ts'
import type { Progress, SubagentResult } from '../subagents/provider.ts'
import type { Scope } from '../subagents/scope.ts'
import type { Equipment } from './tool.ts'

export interface AgentServices {
  store: Store
  config: Config
  env: Env
}

export interface AgentSpec {
  /** `scope.id` is the session's id. If that session is stored, the agent goes on from its transcript; if not, it is created. */
  scope: Scope
  session: Pick<SessionRecord, 'kind' | 'parentId'> & { descriptor?: SessionRecord['descriptor'] }
  /** Starts a new session from another: `fork` takes its completed turns only, `continue` all of it. */
  seed?: { from: string; mode: 'fork' | 'continue' }
  persona?: string
  outputSchema?: object
  /** The caller disposes it. */
  equipment: Equipment
  report(progress: Progress): void
}

export interface TurnOptions {
  signal: AbortSignal
  /** Streams the answer. */
  onText?(delta: string): void
}

/** A stored conversation with a model. One turn at a time. */
export interface Agent {
  readonly model: string
  /**
   * Stores `input` as a user message before its first await, then runs until the model answers without a tool
   * call. Before each request it adds `equipment.takeNotices()`. With no input it goes on from the transcript
   * and the notices. Failure is a result; only a broken store rejects. The transcript is always left balanced.
   */
  turn(input: string | undefined, options: TurnOptions): Promise<SubagentResult>
  /** A turn, and then one more for as long as `equipment.nextWake()` asks. Gives the last one's result. */
  untilIdle(input: string | undefined, options: TurnOptions): Promise<SubagentResult>
}

/** Rejects with `NO_MODEL`, `PRICE_UNKNOWN`, or `PERMISSION_DENIED` for a vendor that the operator did not choose. */
export async function openAgent(_spec: AgentSpec, _services: AgentServices): Promise<Agent> {
  throw new Error('pending')
}
