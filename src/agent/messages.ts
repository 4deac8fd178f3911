import type { LanguageModelV3Message, LanguageModelV3Prompt } from '@ai-sdk/provider'
import type { AnswerBlock, EntryOf, TranscriptEntry } from '../store/transcript.ts'

type AssistantPart = Extract<LanguageModelV3Message, { role: 'assistant' }>['content'][number]

const TRIMMED =
  '[This result was removed to save room. Call the tool again if you need it, for less at a time.]'

const CACHE_BREAKPOINT = { anthropic: { cacheControl: { type: 'ephemeral' } } }

/** The text of a tool result in a request that leaves out those among the first `trimmed` entries. */
export function shownText({ text }: EntryOf<'tool-result'>, index: number, trimmed: number): string {
  return index < trimmed && text.length > TRIMMED.length ? TRIMMED : text || '(no output)'
}

/** The transcript as a request. Vendors reject half a surrogate pair, so all text is made well formed. */
export function messagesOf(
  system: string,
  entries: readonly TranscriptEntry[],
  { trimmed, seal }: { trimmed: number; seal: string },
): LanguageModelV3Prompt {
  const head: LanguageModelV3Message = { role: 'system', content: system.toWellFormed() }
  const messages: LanguageModelV3Prompt = [head]
  let callIds: string[] = []
  for (const [index, entry] of entries.entries()) {
    if (entry.type === 'user') {
      messages.push({ role: 'user', content: [{ type: 'text', text: entry.text.toWellFormed() }] })
    } else if (entry.type === 'assistant') {
      const content = partsOf(entry, seal)
      const providerOptions = content.find((part) => part.providerOptions?.openaiCompatible)?.providerOptions
      if (content.some(({ type }) => type !== 'reasoning'))
        messages.push({ role: 'assistant', content, providerOptions })
      callIds = entry.toolCalls.map(({ id }) => id)
      if (callIds.length > 0) messages.push({ role: 'tool', content: [] })
    } else if (entry.type === 'tool-result') {
      const results = messages.at(-1)
      if (results?.role !== 'tool') continue
      // Results are stored as they finish, and some servers pair them with calls by position.
      results.content[callIds.indexOf(entry.callId)] = {
        type: 'tool-result',
        toolCallId: entry.callId,
        toolName: entry.name,
        output: {
          type: entry.isError ? 'error-text' : 'text',
          value: shownText(entry, index, trimmed).toWellFormed(),
        },
      }
    }
  }
  // Siblings share the first breakpoint. The second finds what the last request cached, and the third adds to it.
  const latest = messages.filter(({ role }) => role !== 'assistant').slice(-2)
  for (const message of [head, ...latest]) message.providerOptions = CACHE_BREAKPOINT
  return messages
}

function partsOf({ text, toolCalls, replay }: EntryOf<'assistant'>, seal: string): AssistantPart[] {
  const blocks: AnswerBlock[] =
    replay?.seal === seal
      ? replay.blocks
      : [{ type: 'text', length: text.length }, ...toolCalls.map(() => ({ type: 'tool-call' as const }))]
  const calls = [...toolCalls]
  let offset = 0
  return blocks.flatMap((block): AssistantPart | [] => {
    const providerOptions = block.metadata
    if (block.type === 'reasoning') return { type: 'reasoning', text: block.text, providerOptions }
    if (block.type === 'text') {
      const part = text.slice(offset, (offset += block.length)).toWellFormed()
      return part.trim() ? { type: 'text', text: part, providerOptions } : []
    }
    const call = calls.shift()
    if (!call) return []
    const input = typeof call.input === 'string' ? {} : call.input
    return { type: 'tool-call', toolCallId: call.id, toolName: call.name, input, providerOptions }
  })
}
