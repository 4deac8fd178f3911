// PENDING: the signatures are the contract; the owner of this file writes the bodies and deletes this line.
import type { WiredRuntime } from '../runtime.ts'
import type { RunOptions, WorkflowRun } from '../workflow/service.ts'
import type { RunFlags } from './flags.ts'

/**
 * Sees a run through in the foreground: progress, Ctrl-C, the dry-run report, the summary, the result on stdout
 * or in `--out`, and the exit code. Of a built-in workflow's value it prints the Markdown in `report`.
 */
export async function driveRun(
  _runtime: WiredRuntime,
  _flags: RunFlags,
  _begin: (options: Pick<RunOptions, 'signal' | 'onEvent' | 'dryRun'>) => Promise<WorkflowRun>,
): Promise<void> {
  throw new Error('pending')
}
