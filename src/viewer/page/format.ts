import type { TotalUsage } from '../../budget/usage.ts'
import { formatUsd } from '../../events/format.ts'
import type { RunView } from '../../events/view.ts'

const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 })
const moment = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'short' })

export function formatTokens(count: number): string {
  return compact.format(count)
}

export function formatCost({ costUsd }: TotalUsage): string {
  return costUsd === null ? 'unknown' : formatUsd(costUsd)
}

/** With the same precision throughout a run, chosen to suit its average agent, so that digits line up. */
export function formatCostInColumn({ costUsd }: TotalUsage, { usage, agents, counts }: RunView): string {
  const average = (usage.costUsd ?? 0) / Math.max(1, agents.length - counts.queued - counts.reused)
  return costUsd === null ? 'unknown' : `$${costUsd.toFixed(average >= 0.2 ? 2 : average >= 0.01 ? 3 : 4)}`
}

export function formatMoment(at: number): string {
  return moment.format(at)
}

export function percent(part: number, whole: number): string {
  return `${whole > 0 ? Math.min(100, Math.max(0, (100 * part) / whole)) : 0}%`
}

export function lastName(path: string): string {
  return path.split(/[/\\]/).findLast(Boolean) ?? path
}

export function capitalize(word: string): string {
  return word.charAt(0).toUpperCase() + word.slice(1)
}
