import { FanfoldError, messageOf } from '../errors.ts'
import { wireRuntime, type WiredRuntime } from '../runtime.ts'
import type { SharedFlags } from './flags.ts'

/** Opens a runtime as the flags say, and closes it when `work` is over. */
export async function withRuntime<Result>(
  flags: SharedFlags,
  work: (runtime: WiredRuntime) => Promise<Result> | Result,
): Promise<Result> {
  const runtime = await wireRuntime({
    config: flags.config,
    cwd: flags.cwd,
    provider: flags.provider,
    model: flags.model,
    baseUrl: flags.baseUrl,
    agentCommand: flags.agentCommand === undefined ? undefined : await splitCommand(flags.agentCommand),
    temporalAddress: flags.temporalAddress,
    allow: flags.allow,
    budget: { tokens: flags.budgetTokens, usd: flags.budgetUsd },
    timeoutMs: flags.timeout,
    limits: {
      maxConcurrentAgents: flags.concurrency,
      maxTotalAgents: flags.maxAgents,
      maxDepth: flags.maxDepth,
      maxItemsPerCall: flags.maxItems,
      syncTimeoutMs: flags.syncTimeout,
      memoryMb: flags.memoryMb,
    },
  })
  try {
    return await work(runtime)
  } finally {
    await runtime.close()
  }
}

export async function splitCommand(command: string): Promise<string[]> {
  const { split } = await import('shlex')
  try {
    return split(command)
  } catch (cause) {
    const message = `Cannot split --agent-command into words: ${messageOf(cause)}. Check its quotes.`
    throw new FanfoldError('INVALID_ARGUMENT', message, { cause })
  }
}
