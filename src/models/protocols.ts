import type { LanguageModelV3, SharedV3ProviderOptions } from '@ai-sdk/provider'
import type { Effort } from '../subagents/scope.ts'
import type { Protocol } from './vendors.ts'

interface Connection {
  baseURL: string
  /** Empty rather than absent, or a library would look in `process.env`. */
  apiKey: string
  fetch: typeof fetch
}

export interface Client {
  model: LanguageModelV3
  /** `cacheKey` is the same for requests that start alike. */
  options(effort: Effort | undefined, cacheKey: string): SharedV3ProviderOptions
}

/** Each loads only its own library. */
export const CLIENTS: Record<Protocol, (id: string, connection: Connection) => Promise<Client>> = {
  async anthropic(id, connection) {
    const { createAnthropic } = await import('@ai-sdk/anthropic')
    return {
      model: createAnthropic(connection)(id),
      options: (effort) => ({ anthropic: { effort } }),
    }
  },

  async responses(id, connection) {
    const { createOpenAI } = await import('@ai-sdk/openai')
    return {
      model: createOpenAI(connection).responses(id),
      options: (reasoningEffort, promptCacheKey) => ({
        openai: { store: false, reasoningEffort, promptCacheKey },
      }),
    }
  },

  async deepseek(id, connection) {
    const { createDeepSeek } = await import('@ai-sdk/deepseek')
    return {
      model: createDeepSeek(connection)(id),
      options: (reasoningEffort) => ({ deepseek: { reasoningEffort } }),
    }
  },

  async chat(id, connection) {
    const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible')
    return {
      // The library files Gemini's signatures under this name, and sends back only those under "google".
      model: createOpenAICompatible({ ...connection, name: 'google', includeUsage: true })(id),
      options: (reasoningEffort) => ({ openaiCompatible: { reasoningEffort } }),
    }
  },
}
