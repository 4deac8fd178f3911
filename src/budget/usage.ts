export interface Usage {
  /** All input, cached or not. */
  inputTokens: number
  outputTokens: number
  /** `null` or absent when the price is unknown. */
  costUsd?: number | null
  /** The server reported none, so the figures come from the length of the text. */
  estimated?: boolean
}

export type TotalUsage = Usage & { costUsd: number | null }

/** For estimates. */
export const BYTES_PER_TOKEN = 4

export const NO_USAGE: TotalUsage = Object.freeze({ inputTokens: 0, outputTokens: 0, costUsd: 0 })

export function tokensOf(usage: Usage): number {
  return usage.inputTokens + usage.outputTokens
}

/** One unknown price makes the total unknown, never too low. */
export function addUsage(total: TotalUsage, usage: Usage): TotalUsage {
  const cost = usage.costUsd ?? (tokensOf(usage) === 0 ? 0 : null)
  return {
    inputTokens: total.inputTokens + usage.inputTokens,
    outputTokens: total.outputTokens + usage.outputTokens,
    costUsd: total.costUsd === null || cost === null ? null : total.costUsd + cost,
    ...((total.estimated || usage.estimated) && { estimated: true }),
  }
}
