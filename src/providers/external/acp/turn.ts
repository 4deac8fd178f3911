import { randomUUID } from 'node:crypto'
import { z } from 'zod'
import type { TokenCounts } from '../../../models/prices.ts'
import type { StopReason } from '../../../contract/provider.ts'
import type { Child } from '../child.ts'
import type { Ending } from '../driver.ts'
import type { Rpc } from '../rpc.ts'
import { count, textOf } from '../shapes.ts'
import { objectionTo, toolCall, type ToolCall } from './permissions.ts'
import { refusal, type Session } from './session.ts'

const STOP_REASONS = new Map<string, StopReason>([
  ['end_turn', 'completed'],
  ['max_tokens', 'max-tokens'],
  ['refusal', 'refusal'],
  ['cancelled', 'aborted'],
])

/** Usage is not yet a stable part of ACP. Agents differ on whether input includes what was cached; the total tells. */
const usage = z
  .object({
    inputTokens: count,
    outputTokens: count,
    totalTokens: count,
    cachedReadTokens: count,
    cachedWriteTokens: count,
  })
  .transform((tokens): TokenCounts => ({
    inputTokens: Math.max(tokens.inputTokens, tokens.totalTokens - tokens.outputTokens),
    outputTokens: tokens.outputTokens,
    cacheReadTokens: tokens.cachedReadTokens,
    cacheWriteTokens: tokens.cachedWriteTokens,
  }))
  .optional()
  .catch(undefined)
const notice = z.object({
  sessionId: z.string().optional(),
  update: z.looseObject({
    sessionUpdate: z.string(),
    cost: z
      .object({ amount: z.number().nonnegative(), currency: z.literal('USD') })
      .optional()
      .catch(undefined),
    _meta: z.object({ usage }).nullish().catch(undefined),
  }),
})
const permissionRequest = z.object({
  toolCall: toolCall.extend({ toolCallId: z.string().default(randomUUID) }).prefault({}),
  options: z.array(z.object({ optionId: z.string(), kind: z.string() })),
})
const response = z.object({ stopReason: z.string(), usage })

export async function runTurn(child: Child, rpc: Rpc, { sessionId, model }: Session): Promise<Ending> {
  const { binding, meter, request } = child
  /** A permission request need only name the call that was announced before it. */
  const calls = new Map<string, ToolCall>()
  const remember = (change: ToolCall): ToolCall => {
    const known = Object.entries(change).filter(([, value]) => value !== null)
    const call = {
      ...calls.get(change.toolCallId),
      ...Object.fromEntries(known),
      toolCallId: change.toolCallId,
    }
    calls.set(call.toolCallId, call)
    return call
  }
  let costUsd: number | undefined
  let refused: string | undefined

  rpc.onNotification = (method, params) => {
    const { sessionId: from = sessionId, update } = notice.safeParse(params).data ?? {}
    if (method !== 'session/update' || from !== sessionId || !update) return
    if (update._meta?.usage) meter.add(update._meta.usage)
    costUsd = update.cost?.amount ?? costUsd
    if (update.sessionUpdate === 'agent_message_chunk') child.text += textOf([update.content])
    const change = toolCall.safeParse(update).data
    if (!change) return
    const { kind, title, status } = remember(change)
    if (update.sessionUpdate === 'tool_call') child.toolBegan(kind ?? 'tool', title ?? undefined)
    if (status === 'completed' || status === 'failed') {
      calls.delete(change.toolCallId)
      child.report({ type: 'active' })
    }
  }

  let cancelled = false
  rpc.onRequest = (method, params) => {
    if (method !== 'session/request_permission') return undefined
    const asked = permissionRequest.safeParse(params).data
    if (!asked)
      child.warn((refused = `${binding.name} was refused a request that does not follow the protocol.`))
    if (!asked || cancelled) return { outcome: { outcome: 'cancelled' } }
    const objection = objectionTo(child, remember(asked.toolCall))
    // Never an "always": agents write those into the user's settings.
    const option = asked.options.find(({ kind }) => kind === (objection ? 'reject_once' : 'allow_once'))
    if (objection || !option) {
      refused = `${binding.name} was refused a tool call: ${objection ?? 'it offered no way to allow it just once.'}`
      child.warn(refused)
    }
    return { outcome: option ? { outcome: 'selected', optionId: option.optionId } : { outcome: 'cancelled' } }
  }

  if (model) child.report({ type: 'model', model })
  const reply = rpc.ask(
    'session/prompt',
    { sessionId, prompt: [{ type: 'text', text: request.prompt }] },
    response,
  )
  child.cancel = () => {
    cancelled = true
    rpc.notify('session/cancel', { sessionId })
    return reply
  }
  try {
    const { stopReason, usage: totals } = await reply
    if (!totals && meter.isEmpty) meter.settle(child.estimateUsage(), costUsd)
    else meter.settle(totals ?? {}, costUsd)
    return endingOf(child, stopReason, refused)
  } catch (error) {
    meter.settle({}, costUsd)
    return refusal(child, error)
  } finally {
    child.cancel = undefined
  }
}

function endingOf(child: Child, reason: string, refused: string | undefined): Ending {
  const stopReason = STOP_REASONS.get(reason) ?? 'error'
  if (stopReason !== 'completed')
    return { stopReason, diagnostic: `${child.binding.name} stopped with ${reason}.` }
  // Some agents end the turn in silence at a refusal.
  if (refused && !child.text.trim())
    return { stopReason: 'error', diagnostic: `${refused} It gave no answer.` }
  return { stopReason }
}
