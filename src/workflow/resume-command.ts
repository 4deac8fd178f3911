import { DEFAULT_CEILING_USD } from '../budget/ledger.ts'
import { tokensOf } from '../budget/usage.ts'
import type { RunView } from '../events/view.ts'
import type { RunRecord, StoredRun } from '../store/records.ts'

const MENDED_SCRIPT = ['--script', 'MENDED_FILE']

/** The command that goes on with a run, if there is anything left to do. */
export function resumeCommand(run: StoredRun, view: RunView): string | undefined {
  if (run.dryRun || run.status === 'running' || (run.status === 'completed' && view.failures.length === 0))
    return undefined
  return ['fanfold resume', run.id, ...remedyFlags(run, view)].join(' ')
}

/** The flags without which a resume would end the same way. */
function remedyFlags(
  { settings: { budget, limits }, spentBefore }: RunRecord,
  { end, usage, failures }: RunView,
): string[] {
  // With no failed agent, the script gets the same results and throws again.
  if (end?.stopReason === 'completed' && failures.every(({ seq }) => seq === undefined)) return MENDED_SCRIPT
  switch (end?.errorCode) {
    case 'BUDGET_EXHAUSTED': {
      const tokens = tokensOf(usage) + (spentBefore?.tokens ?? 0)
      if (tokens >= (budget.tokens ?? Infinity)) return ['--budget-tokens', String(2 * tokens)]
      const usd = Math.max(
        (usage.costUsd ?? 0) + (spentBefore?.usd ?? 0),
        typeof budget.usd === 'number' ? budget.usd : DEFAULT_CEILING_USD,
      )
      return ['--budget-usd', String(Number((2 * usd).toPrecision(2)))]
    }
    case 'AGENT_CAP':
      return ['--max-agents', String(2 * limits.maxTotalAgents)]
    case 'ITEM_CAP':
      return ['--max-items', String(2 * limits.maxItemsPerCall)]
    case 'SIDE_EFFECTS':
      return ['--side-effects', 'REPEAT_OR_SKIP']
    case 'SCRIPT_ERROR':
    case 'SCRIPT_STUCK':
    case 'SCRIPT_TIMEOUT':
    case 'SCRIPT_MEMORY':
    case 'LOG_LIMIT':
    case 'RESULT_TOO_LARGE':
    case 'RESULT_UNSERIALIZABLE':
    case 'UNSUPPORTED_OPTION':
    case 'UNSUPPORTED_SCHEMA':
    case 'INVALID_ARGUMENT':
      return MENDED_SCRIPT
    default:
      return []
  }
}
