import { addUsage, NO_USAGE, type TotalUsage } from '../../budget/usage.ts'
import type { RunStore } from '../../store/runs.ts'

/** What `total` has beyond `counted`. */
export function usageBeyond(total: TotalUsage, counted: TotalUsage): TotalUsage {
  const inputTokens = Math.max(0, total.inputTokens - counted.inputTokens)
  const outputTokens = Math.max(0, total.outputTokens - counted.outputTokens)
  if (inputTokens + outputTokens === 0) return NO_USAGE
  const costUsd = total.costUsd === null ? null : Math.max(0, total.costUsd - (counted.costUsd ?? 0))
  return { inputTokens, outputTokens, costUsd, ...(total.estimated && { estimated: true }) }
}

/** What the other runs of this run's lineage have recorded, by child id. A reattached child keeps its id. */
export function recordedUsage(runs: RunStore, runId: string): Map<string, TotalUsage> {
  const byChild = new Map<string, TotalUsage>()
  for (const { id } of runs.lineage(runId)) {
    if (id === runId) continue
    const children = new Map<number, string>()
    for (const event of runs.events(id)) {
      if (event.type === 'agent-start') children.set(event.seq, event.childId)
      if (event.type !== 'agent-usage') continue
      const child = children.get(event.seq)
      if (child) byChild.set(child, addUsage(byChild.get(child) ?? NO_USAGE, event.usage))
    }
  }
  return byChild
}
