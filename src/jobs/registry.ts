// PENDING: the signatures are the contract; the owner of this file writes the bodies and deletes this line.
import type { Config } from '../config/schema.ts'

export class JobRegistry {
  constructor(_config: Config) {}

  /** Cancels every job, and waits for them. */
  async close(): Promise<void> {}
}
