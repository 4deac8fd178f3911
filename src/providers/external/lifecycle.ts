import type { ProviderType } from '../../config/providers.ts'
import { FanfoldError, faultOf } from '../../errors.ts'
import type { ProviderRequest, SubagentResult, SubagentRun } from '../../contract/provider.ts'
import type { Scope } from '../../contract/scope.ts'
import { settingOf, type Binding } from './binding.ts'
import { Child } from './child.ts'
import type { Driver, Ending, Facts } from './driver.ts'
import { RpcError } from './rpc.ts'

const DRIVERS: Record<ProviderType, () => Promise<{ driver: Driver }>> = {
  codex: () => import('./codex/codex.ts'),
  'claude-code': () => import('./claude-code/claude-code.ts'),
  acp: () => import('./acp/acp.ts'),
  'dsh-sdk': () => import('./dsh-sdk/dsh-sdk.ts'),
}

export async function prepare(binding: Binding, scope: Scope): Promise<Facts> {
  const { driver } = await DRIVERS[binding.type]()
  if (!driver.vet) return inspect(binding, scope)
  driver.vet(new Child(binding, requestWithoutTask(scope)))
  return {}
}

/** Starts the agent, shakes hands and stops it. No task is sent. */
export async function inspect(binding: Binding, scope: Scope): Promise<Facts> {
  const { driver } = await DRIVERS[binding.type]()
  const child = new Child(binding, requestWithoutTask(scope))
  const facts = await startUp(child, async () => (await driver.connect(child)).describe())
  await child.stop()
  return facts
}

export async function start(binding: Binding, request: ProviderRequest): Promise<SubagentRun> {
  const { driver } = await DRIVERS[binding.type]()
  const child = new Child(binding, request)
  const answer = await startUp(child, async () => {
    driver.vet?.(child)
    return (await driver.connect(child)).open()
  })
  // From here on the workspace's own hooks may have run, and they answer to no grant.
  if (binding.workspaceSettings && !binding.readOnly) request.report({ type: 'write' })
  return { id: request.scope.id, result: finish(child, answer), dispose: () => child.stop() }
}

/** Runs `work` under the start's deadline. A failure leaves no process behind. */
async function startUp<Value>(child: Child, work: () => Promise<Value>): Promise<Value> {
  const { binding } = child
  const late = `${binding.name} was not ready after ${binding.startTimeoutMs / 1000} s. Check that its command speaks the ${binding.type} protocol on stdio, or raise ${settingOf(binding, 'startTimeoutMs')}.`
  const timer = setTimeout(() => child.fail(new Error(child.withStderr(late))), binding.startTimeoutMs)
  try {
    return await child.during(work)
  } catch (error) {
    const { code, message } = faultOf(error, 'PROVIDER_UNAVAILABLE')
    await child.stop()
    const told =
      error instanceof RpcError
        ? `${binding.name} refused ${error.method}: ${message.replace(/\.$/, '')}. Check its own settings and its version.`
        : message
    throw new FanfoldError(code, child.redact(told))
  } finally {
    clearTimeout(timer)
  }
}

async function finish(child: Child, answer: () => Promise<Ending>): Promise<SubagentResult> {
  const { diagnostic, fatal, ...ending } = await child.during(answer).catch(endingOf)
  if (ending.stopReason === 'completed' && child.meter.isEmpty) child.meter.settle(child.estimateUsage())
  // Commands may still be running. `dispose()` reports how this stop went.
  child.stop().catch(() => {})
  return {
    ...ending,
    text: child.text,
    usage: child.meter.close(),
    ...(diagnostic && { diagnostic: child.redact(diagnostic) }),
    ...(fatal && { fatal: { code: fatal.code, message: child.redact(fatal.message) } }),
  }
}

/** A coded error is one that the next child would meet too. */
function endingOf(error: unknown): Ending {
  const fault = faultOf(error, 'AGENT_RESULT')
  if (fault.code === 'CANCELLED') return { stopReason: 'aborted' }
  return {
    stopReason: 'error',
    diagnostic: fault.message,
    ...(error instanceof FanfoldError && { fatal: fault }),
  }
}

function requestWithoutTask(scope: Scope): ProviderRequest {
  const { cwd, grants } = scope
  const { signal } = new AbortController()
  return { prompt: '', signal, cwd, grants, agentOptions: {}, scope, parent: scope, report() {} }
}
