import { useEffect, useState } from 'preact/hooks'
import { snapshot } from './source.ts'

export const TABS = ['timeline', 'result', 'cost', 'log', 'script'] as const
export const FILTERS = ['all', 'running', 'queued', 'failed', 'reused', 'cancelled'] as const
export type Tab = (typeof TABS)[number]
export type Filter = (typeof FILTERS)[number]

/** Where the user is. All of it is in the address, as `#/runs/ID/TAB?agent=7&show=failed&q=text`. */
export interface Route {
  runId?: string
  tab: Tab
  /** What is open: an agent by its `seq`, or a dropped item by its place among the failures, from 1. */
  agent?: number
  item?: number
  filter: Filter
  query: string
}

function currentRoute(): Route {
  const [, runId, tab, search] = /^#\/runs\/([^/?]+)\/?([^?]*)(.*)$/.exec(location.hash) ?? []
  const parameters = new URLSearchParams(search)
  return {
    runId: snapshot?.run.id ?? runId,
    tab: TABS.find((name) => name === tab) ?? 'timeline',
    agent: Number(parameters.get('agent')) || undefined,
    item: Number(parameters.get('item')) || undefined,
    filter: FILTERS.find((name) => name === parameters.get('show')) ?? 'all',
    query: parameters.get('q') ?? '',
  }
}

export function linkTo({
  runId,
  tab = 'timeline',
  agent,
  item,
  filter = 'all',
  query,
}: Partial<Route>): string {
  if (!runId) return '#/'
  const parameters = new URLSearchParams()
  if (agent) parameters.set('agent', String(agent))
  if (item) parameters.set('item', String(item))
  if (filter !== 'all') parameters.set('show', filter)
  if (query) parameters.set('q', query)
  return `#/runs/${runId}${tab === 'timeline' ? '' : `/${tab}`}${parameters.size > 0 ? `?${parameters}` : ''}`
}

/** Small steps, such as a typed letter or the next row, replace the entry in the history. */
export function go(change: Partial<Route>, entry: 'push' | 'replace' = 'push'): void {
  history[`${entry}State`](null, '', linkTo({ ...currentRoute(), ...change }))
  dispatchEvent(new Event('hashchange'))
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute)
  useEffect(() => {
    const update = (): void => setRoute(currentRoute())
    update()
    addEventListener('hashchange', update)
    return () => removeEventListener('hashchange', update)
  }, [])
  return route
}
