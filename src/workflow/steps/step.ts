import type { Json, JsonObject } from '../../common/json.ts'
import type { Grant } from '../../config/settings.ts'
import type { Fault } from '../../errors.ts'
import type { AgentStart, CacheHit, RerunCause } from '../../events/events.ts'
import type { CommandResult } from '../../shell-sandbox/command.ts'
import type { CallRequest, CallResult } from '../../store/records.ts'
import type { SlotSource } from '../../common/slots.ts'
import type { Recorded } from '../resume/journal.ts'

/** One thing that a script awaits from the host, as its kind describes it to the engine. */
export interface Step {
  /** Its identity: the same for steps that ask the same. See `hashOfStep`. */
  readonly hash: string
  readonly label: string
  readonly phase?: string
  /** Stored with the result, for people to read. */
  readonly request: CallRequest
  /** What it runs with. A recorded result that had fewer grants is stale. */
  readonly grants?: readonly Grant[]
  /** It writes only to a place of its own, such as a worktree, and so makes no other result stale. */
  readonly writesApart?: boolean
  /** Replaces the usual rules for staleness, for a step whose result does not depend on the workspace. */
  staleness?(record: Recorded): RerunCause | undefined
  /** Adds to the usual rules: something that it was given, and that its hash does not cover, is different now. */
  hasChanged?(record: Recorded): boolean
  /** Its kind undoes what an earlier attempt wrote, so it can run again without a question. `--side-effects skip` can be allowed to win. */
  readonly rollsBack?: boolean | 'unless-skipped'
  /** It has tools, such as an MCP server's, that could change things whatever its grants and its folder. */
  readonly hasOutsideTools?: boolean
  /** Whether `run` can take up this unfinished attempt without doing anything twice, so that nobody need be asked. */
  canContinue?(record: Recorded): boolean
  /** Counts it against its caps, or throws a `FanfoldError` to refuse it. It is the last check. */
  admit?(verdict: Verdict): void
  /** Waits until it may take its slots, and never rejects. With a record, that is reused after all. */
  awaitTurn?(): Promise<Recorded | undefined>
  /** It was cancelled before it ran, and gives up its turn. */
  withdraw?(): void
  /** It starts once it has one slot of each, taken in this order. */
  slots?(): readonly SlotSource[]
  /** A throw becomes an error that the script can catch. A resume replays it only if the script went on after it. */
  run(control: StepControl): Promise<StepResult>
  /** What the script gets, live or replayed, if that is not the value or `null`. */
  readonly present?: (result: CallResult, failure: string | undefined) => Json
}

/** What a resume does with a step. Outside a resume, every step is new. */
export type Verdict =
  | { action: 'reuse'; record: Recorded; skipped?: boolean }
  | { action: 'run'; cause: RerunCause; record?: Recorded; continues?: boolean }
  /** It may have changed things, and the operator has not said what to do. */
  | { action: 'ask'; cause: RerunCause; record: Recorded }

export interface StepResult extends CallResult {
  /** Why it gave no answer. `value` is then `null`. */
  failure?: string
  /** The result in a few words, for progress lines and tables. */
  summary?: string
  /** Ends the run. The step counts as cut off. */
  fatal?: Fault
  /** For the tree that a command ran in. It is not stored. */
  unchanged?: CommandResult['unchanged']
  /** The answer came from the cache, and no agent ran. */
  cached?: CacheHit & { model?: string }
}

/** What the engine gives a step while it runs. */
export interface StepControl {
  readonly seq: number
  /** Names this attempt within the run: `seq`, with a suffix once a person has made the step start over. */
  readonly attemptName: string
  /** This attempt was stopped, and `run` will be called again once it has cleaned up. */
  readonly isStartingOver: boolean
  /** A person asked for this attempt, so no cache may answer it. */
  readonly wantsNewAnswer: boolean
  /** Where it works, and the unfinished attempt that it is to continue. A wrapper around `run` may change both. */
  cwd: string
  earlier: Recorded | undefined
  /** Aborted when the run ends, or by `stop`. */
  readonly signal: AbortSignal
  /** It was stopped from outside, and not for a failure of its own. */
  readonly isCancelled: boolean
  /** Stops the step, which then counts as failed for this reason. */
  stop(reason: string, outcome: 'failed'): void
  /** Call it before anything that could change things. It is stored when it returns, or throws. */
  willWrite(): void
  /** Says whether a change is under way. If money or the model runs out meanwhile, the step is stopped only after it. */
  setChanging(isChanging: boolean): void
  /** Stores what a resume must know, which finds it in `Recorded.facts`. It is stored when it returns, or throws. */
  note(facts: JsonObject): void
  /** Runs after the result is stored and before the slots are freed, the last one added first. A throw is a warning. */
  defer(cleanUp: () => unknown): void
  /** As `defer`, but it runs last of all, and `cleanUp` leaves it. The first one added runs first. */
  deferLast(release: () => void): void
  /** Runs what was deferred now, for a wrapper that has work to do before the result is stored. */
  cleanUp(): Promise<void>
  /** For a step that waits for a person: `callback` is called once only such steps are left. */
  whenIdle(callback: () => void): void
  /** Only for agents, which count as started once they have a child. */
  childStarted(facts: AgentStart): void
}

/** A step that the run has accepted. */
export interface AcceptedStep {
  step: Step
  /** Agents count up from 1, and all other steps down from -1. */
  seq: number
  /** The guest's id for it. */
  id: number
  /** Its hash, and how many identical steps came before it. */
  key: string
  /** The unfinished attempt that it is to continue. */
  earlier: Recorded | undefined
}
