// PENDING: the signatures are the contract; the owner of this file writes the bodies and deletes this line.
import type { RunEvent } from '../../events/events.ts'
import type { RunView } from '../../events/view.ts'
import type { RunRecord } from '../../store/records.ts'

export interface ProgressDisplay {
  /** `view` already reflects `event`. */
  event(event: RunEvent): void
  /** Leaves the terminal ready for the summary, which the caller prints. */
  stop(): void
}

/** Shows a run on stderr: a live view on a terminal, plain lines elsewhere. `spentBefore` is what earlier runs took of the budget. */
export async function showProgress(
  _run: RunRecord,
  _view: RunView,
  _spentBefore: { tokens: number; usd: number },
): Promise<ProgressDisplay> {
  return { event() {}, stop() {} }
}
