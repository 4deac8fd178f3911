import type { AgentDetail, EventPage, RunDetail, RunList, Snapshot } from '../data.ts'
import { recall, remember } from './storage.ts'

const TOKEN_KEY = 'fanfold-token'

/** The server answered, with a refusal. Any other error means that it could not be reached. */
export class Refusal extends Error {
  readonly status: number

  constructor(status: number, message: string) {
    super(message)
    this.status = status
  }
}

const embedded = document.getElementById('snapshot')?.textContent

/** Set in an exported page, which has no server. */
export const snapshot = embedded ? (JSON.parse(embedded) as Snapshot) : undefined

export function fetchRuns(limit: number): Promise<RunList> {
  return request(`runs?limit=${limit}`)
}

export async function fetchRun(id: string): Promise<RunDetail> {
  return snapshot?.run ?? request(runPath(id))
}

export async function fetchEvents(id: string, cursor: number): Promise<EventPage> {
  if (snapshot) return { events: snapshot.events, cursor, more: false, status: snapshot.run.status }
  return request(`${runPath(id)}/events?after=${cursor}`)
}

export async function fetchAgent(id: string, seq: number): Promise<AgentDetail> {
  if (!snapshot) return request(`${runPath(id)}/agents/${seq}`)
  const detail = snapshot.agents[seq - 1]
  if (detail) return detail
  throw new Refusal(404, 'The prompt, result and transcript of this agent did not fit in this file.')
}

export function cancelRun(id: string): Promise<unknown> {
  return request(`${runPath(id)}/cancel`, 'POST')
}

function runPath(id: string): string {
  return `runs/${encodeURIComponent(id)}`
}

/**
 * A token that works moves from the address bar to the browser's storage. So it stays out of shared screens,
 * and opening the link of a restarted viewer lets every open tab back in.
 */
async function request<Answer>(path: string, method = 'GET'): Promise<Answer> {
  const linked = new URLSearchParams(location.search).get('token')
  const headers = { Authorization: `Bearer ${encodeURIComponent(linked ?? recall(TOKEN_KEY) ?? '')}` }
  const response = await fetch(`/api/${path}`, { method, headers })
  if (linked && response.status !== 401 && remember(TOKEN_KEY, linked)) {
    history.replaceState(null, '', location.pathname + location.hash)
  }
  if (response.ok) return response.json()
  throw new Refusal(response.status, (await response.json()).error)
}
