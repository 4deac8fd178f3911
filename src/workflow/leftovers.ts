import type { StoredRun } from '../store/records.ts'

export interface RescuedWork {
  runId: string
  seq: number
  branch: string
}

/** Ends what is left of these runs' processes, and then saves the worktrees that they left to branches. */
export async function clearLeftovers(home: string, runs: readonly StoredRun[]): Promise<RescuedWork[]> {
  const ids = runs.filter((run) => !run.dryRun && run.status !== 'running').map((run) => run.id)
  if (ids.length === 0) return []
  const [{ endProcessesOf }, { rescueWorktrees }] = await Promise.all([
    import('../process/owned.ts'),
    import('../workspace/worktree.ts'),
  ])
  await endProcessesOf(ids)
  const rescued: RescuedWork[] = []
  for (const runId of ids)
    rescued.push(...(await rescueWorktrees(home, runId)).map((work) => ({ runId, ...work })))
  return rescued
}

export function describeRescue({ runId, seq, branch }: RescuedWork): string {
  return `The unfinished changes of agent ${seq} of run ${runId} are on the branch ${branch}.`
}
