// PENDING: the signatures are the contract; the owner of this file writes the bodies and deletes this line.
import type { Config } from '../config/schema.ts'

export interface TokenCounts {
  /** All input, cached or not. */
  inputTokens: number
  outputTokens: number
  cacheReadTokens?: number
  cacheWriteTokens?: number
}

/** The pricing function of `VENDOR/ID`, in dollars, or `undefined` if its price is unknown. */
export async function pricerFor(
  _model: string,
  _config: Config,
): Promise<((tokens: TokenCounts) => number) | undefined> {
  throw new Error('pending')
}
