// PENDING: the signatures are the contract; the owner of this file writes the bodies and deletes this line.
import type { Store } from '../store/store.ts'

/** The viewer's page for one run, as a single file that needs no server. */
export async function exportRun(_store: Store, _runId: string): Promise<string> {
  throw new Error('pending')
}
