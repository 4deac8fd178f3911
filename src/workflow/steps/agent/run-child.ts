import type { Json } from '../../../common/json.ts'
import type { Pause } from '../../../common/pause.ts'
import type { Progress, StopReason, SubagentProvider, SubagentResult } from '../../../contract/provider.ts'
import { FanfoldError, faultOf, messageOf, type ErrorCode } from '../../../errors.ts'
import { formatDuration } from '../../../events/format.ts'
import { childScope } from '../../../subagents/admission.ts'
import type { Child, ChildSpec } from '../../../subagents/child.ts'
import type { SubagentRequest } from '../../../subagents/service.ts'
import type { RunContext } from '../../context.ts'
import { ENDS_RUN } from '../live-step.ts'
import type { StepControl, StepResult } from '../step.ts'
import { TimeLimit } from '../time-limit.ts'
import { standInFor } from './dry-run.ts'
import type { CallOptions } from './options.ts'
import { eventOf } from './progress.ts'
import { checkedAnswer, fallbackSchema } from './schema-fallback.ts'

/** An admitted call of `agent()`. */
export interface AgentCall {
  options: CallOptions
  provider: SubagentProvider
  request: SubagentRequest
}

const STOPPED: Record<Exclude<StopReason, 'completed'>, string> = {
  error: 'It ended with an error',
  aborted: 'It was aborted',
  'max-tokens': 'It reached its token limit',
  refusal: 'The model refused',
}

export async function runChild(run: RunContext, call: AgentCall, control: StepControl): Promise<StepResult> {
  const explain = (code: ErrorCode, what: string) => (error: unknown) => {
    const fault = faultOf(error, code)
    if (ENDS_RUN.includes(fault.code)) throw error
    throw new FanfoldError(code, `"${call.request.label}" ${what}: ${fault.message}`)
  }
  const child = await startChild(run, call, control).catch(explain('AGENT_START', 'could not start'))
  const schema = fallbackSchema(call.options, child.spec.provider)
  const result = schema ? checkedAnswer(child, schema, (spec) => launch(run, control, spec)) : child.result
  return resultOf(await result.catch(explain('AGENT_RESULT', 'gave no usable result')), call.options)
}

async function startChild(run: RunContext, call: AgentCall, control: StepControl): Promise<Child> {
  const { record, recorder, scope: parent } = run
  const { options, request } = call
  const { seq, signal, cwd } = control
  const provider = record.dryRun ? standInFor(run, call.provider) : call.provider
  const isolation = options.isolation && provider.makesWorktrees ? { runId: record.id, seq } : undefined
  signal.throwIfAborted()

  // An agent that works on through a pause must not work without its limit.
  const pause = provider.metersRequests ? parent.ledger.pause : undefined
  const timeLimit = options.timeoutMs ? limitTime(options.timeoutMs, control, pause) : undefined
  const onProgress = (progress: Progress): void => {
    // Waiting for the budget, the prompt cache, a usage limit or a pause is the run's doing, and says nothing of the agent.
    if (progress.type === 'wait' && ['budget', 'cache', 'usage-limit', 'pause'].includes(progress.cause))
      timeLimit?.pause()
    else if (['wait', 'active', 'tool'].includes(progress.type)) timeLimit?.resume()
    // Another provider may be passing on the reports of a child whose end is not its own.
    if (provider.inProcess) {
      if (progress.type === 'write') control.setChanging(true)
      // It is active again once its tool calls have their results.
      if (progress.type === 'active') control.setChanging(progress.isChanging === true)
      if (progress.type === 'ending') run.halt(progress.fatal)
    }
    if (progress.type === 'write') return control.willWrite()
    if (progress.type === 'warning') return recorder.warn(progress.message)
    const event = eventOf(progress, seq)
    if (event) recorder.emit(event)
  }
  const ledger = parent.ledger.observed((usage) => recorder.emit({ type: 'agent-usage', seq, usage }))
  const span = run.spans?.step(seq)
  span?.set({ 'fanfold.step.label': options.label, 'fanfold.step.agent_type': options.agentType })
  const scope = childScope(call.provider, parent, request, { cwd, ledger, span })
  const earlier = control.earlier?.child
  const continueFrom = earlier?.provider === provider.name ? earlier.id : undefined
  if (continueFrom && control.earlier?.wrote) control.willWrite()
  // A dry run's placeholder fits the schema, also where a real child would be asked in text.
  const outputSchema = record.dryRun ? options.schema : request.outputSchema
  const child = launch(run, control, {
    provider,
    request: { ...request, signal, onProgress, continueFrom, outputSchema },
    parent,
    scope,
    isolation,
  })
  await child.started
  control.childStarted({
    childId: child.id,
    provider: provider.name,
    model: request.agentOptions?.model ?? (provider === run.provider ? record.model : undefined),
    agentType: options.agentType,
    depth: scope.depth,
    grants: scope.grants,
    ...(!pause && { ignoresPause: true }),
  })
  return child
}

/** The step disposes the child when it ends. */
function launch({ services, recorder }: RunContext, control: StepControl, spec: ChildSpec): Child {
  const child = services.subagents.launch(spec)
  control.defer(() =>
    child.dispose().catch((error: unknown) => {
      recorder.emit({ type: 'agent-unconfirmed', seq: control.seq })
      recorder.warn(`"${spec.request.label}" may still be running. ${messageOf(error)}`)
    }),
  )
  return child
}

function limitTime(ms: number, control: StepControl, pause: Pause | undefined): TimeLimit {
  const reason = `It ran out of time: its timeoutMs is ${formatDuration(ms)}.`
  const limit = new TimeLimit(ms, () => control.stop(reason, 'failed'), pause)
  control.defer(() => limit.clear())
  return limit
}

function resultOf(result: SubagentResult, { schema }: CallOptions): StepResult {
  const { stopReason, text, structured, diagnostic, reads, fatal } = result
  if (stopReason === 'completed') return { value: schema ? (structured as Json) : text, reads, fatal }
  const failure = fatal?.message ?? reasonOf(stopReason, diagnostic)
  return { value: null, partial: text || undefined, reads, failure, fatal }
}

function reasonOf(stopReason: Exclude<StopReason, 'completed'>, diagnostic: string | undefined): string {
  if (!diagnostic) return `${STOPPED[stopReason]} (${stopReason}).`
  return stopReason === 'error' ? diagnostic : `${STOPPED[stopReason]} (${stopReason}): ${diagnostic}`
}
