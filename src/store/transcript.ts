import type { Usage } from '../budget/usage.ts'
import type { Json } from '../json.ts'
import type { RecordedRead, StopReason } from '../subagents/provider.ts'

/** One step of a session, in the stored format. It is ours, so that it outlives any model library. */
export type TranscriptEntry = { at: number } & (
  | { type: 'user'; text: string }
  | { type: 'assistant'; text: string; toolCalls: { id: string; name: string; input: Json }[]; usage?: Usage }
  | {
      type: 'tool-result'
      callId: string
      name: string
      text: string
      isError?: boolean
      read?: RecordedRead
    }
  | { type: 'turn-end'; stopReason: StopReason }
)
