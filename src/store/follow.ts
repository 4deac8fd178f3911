import { setTimeout as sleep } from 'node:timers/promises'
import type { RunEvent } from '../events/events.ts'
import type { RunStore } from './runs.ts'

const POLL_MS = 100

/** A run's events from `cursor` on, a page at a time, from any process. It ends once the run has ended or its process has died. */
export async function* followRun(
  runs: RunStore,
  id: string,
  { cursor = 0, signal }: { cursor?: number; signal?: AbortSignal } = {},
): AsyncGenerator<{ events: RunEvent[]; cursor: number }> {
  while (!signal?.aborted) {
    // Read before the events, so that none can be written after the last look.
    const running = runs.get(id).status === 'running'
    const page = runs.eventsAfter(id, cursor)
    cursor = page.cursor
    if (page.events.length > 0) yield page
    else if (running) await sleep(POLL_MS)
    else return
  }
}
