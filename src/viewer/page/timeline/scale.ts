import { percent } from '../format.ts'
import type { Run } from '../run/use-run.ts'

const SECOND = 1000
const MINUTE = 60 * SECOND
const HOUR = 60 * MINUTE
const STEPS = [
  ...[10, 100].flatMap((unit) => [1, 2, 5].map((count) => count * unit)),
  ...[SECOND, MINUTE].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((count) => count * unit)),
  ...[1, 2, 6, 12, 24].map((count) => count * HOUR),
]
const MOST_TICKS = 6

export interface Scale {
  ticks: { label: string; left: string }[]
  /** The distance between ticks. */
  step: string
  /** Where a stretch of time lies on the track. An open one ends at the present. */
  place(from: number, to?: number): { left: string; width: string }
}

/** The scale of a live run grows a tick at a time, so that finished bars keep still in between. */
export function scaleOf({ detail: { startedAt }, status, now }: Run): Scale {
  const elapsed = Math.max(now - startedAt, status === 'running' ? 5 * SECOND : 10)
  const step =
    STEPS.find((size) => elapsed <= size * MOST_TICKS) ?? Math.ceil(elapsed / MOST_TICKS / HOUR) * HOUR
  const count = Math.ceil(elapsed / step)
  const span = status === 'running' ? count * step : elapsed
  return {
    ticks: Array.from({ length: count }, (_item, index) => index * step)
      .filter((time) => time < span * 0.92)
      .map((time) => ({ label: tickLabel(time), left: percent(time, span) })),
    step: percent(step, span),
    place: (from, to = now) => ({
      left: percent(from - startedAt, span),
      width: percent(Math.min(to, now) - from, span),
    }),
  }
}

function tickLabel(time: number): string {
  if (time < MINUTE) return `${time / SECOND}s`
  const [large, small, units] = time < HOUR ? [MINUTE, SECOND, 'ms'] : [HOUR, MINUTE, 'hm']
  const rest = (time % large) / small
  return `${Math.floor(time / large)}${units[0]}${rest > 0 ? ` ${rest}${units[1]}` : ''}`
}
