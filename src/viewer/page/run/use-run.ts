import { useMemo } from 'preact/hooks'
import { applyEvent, emptyView, type RunView } from '../../../events/view.ts'
import type { RunStatus } from '../../../store/records.ts'
import type { EventPage, RunDetail } from '../../data.ts'
import { usePoll, type Polled } from '../hooks.ts'
import { fetchEvents, fetchRun, snapshot } from '../source.ts'

const LIVE_POLL_MS = 250
/** An ended run can still be resumed or pruned. */
const ENDED_POLL_MS = 3000

export interface Run {
  detail: RunDetail
  /** Updated in place. `cursor` changes whenever it does. */
  view: RunView
  cursor: number
  status: RunStatus
  resumedAs?: string
  /** Where open bars end: the present for a live run, else its last event. */
  now: number
}

export function useRun(id: string): Polled<Run> {
  const catchUp = useMemo(() => follower(id), [id])
  return usePoll(catchUp, ({ status }) => (status === 'running' ? LIVE_POLL_MS : ENDED_POLL_MS), [catchUp])
}

/** The cursor moves together with the view, so a lost answer is asked for again and no event is applied twice. */
function follower(id: string): () => Promise<Run> {
  const view = emptyView()
  let cursor = 0
  let detail: RunDetail | undefined
  return async () => {
    let page: EventPage
    do {
      page = await fetchEvents(id, cursor)
      for (const event of page.events) applyEvent(view, event)
      cursor = page.cursor
    } while (page.more)
    const { status, resumedAs } = page
    if (detail?.status !== status) detail = await fetchRun(id)
    const last = view.updatedAt ?? detail.startedAt
    const now = status === 'running' && !snapshot ? Math.max(Date.now(), last) : last
    return { detail, view, cursor, status, resumedAs, now }
  }
}
