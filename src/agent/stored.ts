import type { SessionRecord } from '../store/sessions.ts'
import type { StoredToolCall, TranscriptEntry } from '../store/transcript.ts'
import { callKey, jobsIn, type Link, linksIn } from './delegated.ts'
import { canContinue, interruptedCalls, ownEntries, type Records } from './inspect.ts'
import { lastCalls, ofType } from './transcript.ts'

/** A transcript to go on from, and what is known of its calls that have no result. */
export interface History {
  entries: TranscriptEntry[]
  /** The ids of the calls that may have begun. */
  begun: string[]
  /** The subagent or workflow run that a call takes up again: by its id, or by `callKey` where the model must repeat the call. */
  delegations: Map<string, string>
}

/** A session as it is stored. A person may come back to a root session days later, so what it delegated begins afresh. */
export function storedHistory(store: Records, { id, kind }: SessionRecord): History {
  const entries = store.sessions.transcript(id)
  const own = kind === 'root' ? [] : entries.filter(({ seeded }) => !seeded)
  const delegations = lostJobs(store, own)
  for (const { call, link } of stoppedDelegations(store, own))
    if (link) delegations.set(callKey(call), link.id)
  return { entries, begun: interruptedCalls(entries).map((call) => call.id), delegations }
}

/** A fork starts with its parent's completed turns. A turn's end is stored after its last tool result. */
export function forkedHistory(entries: TranscriptEntry[]): History {
  const end = entries.findLastIndex(({ type }) => type === 'turn-end')
  const seed = entries.slice(0, end + 1).map((entry) => ({ ...entry, seeded: true }))
  return { entries: seed, begun: [], delegations: new Map() }
}

/** The last turn is open again. Delegations whose failure the model has not seen go on too, from where they stopped. */
export function continuedHistory(store: Records, stored: TranscriptEntry[]): History {
  const own = stored.filter(({ seeded }) => !seeded)
  const delegations = lostJobs(store, own)
  const again = new Set<string>()
  for (const { call, link } of stoppedDelegations(store, own)) {
    again.add(call.id)
    if (link) delegations.set(call.id, link.id)
  }
  const rest = stored.filter((entry) => entry.type !== 'tool-result' || !again.has(entry.callId))
  const isClosing = (entry: TranscriptEntry): boolean =>
    !entry.seeded && (entry.type === 'turn-end' || (entry.type === 'tool-result' && entry.cutOff === true))
  return {
    entries: rest.slice(0, rest.findLastIndex((entry) => !isClosing(entry)) + 1),
    begun: interruptedCalls(stored).flatMap(({ id }) => (again.has(id) ? [] : id)),
    delegations,
  }
}

/** The last answer's delegations that did not complete, and can go on. One without a link had not begun. */
function stoppedDelegations(
  store: Records,
  entries: TranscriptEntry[],
): { call: StoredToolCall; link?: Link }[] {
  const links = linksIn(entries)
  const recorded = recordedLinks(store, entries)
  return lastCalls(entries).flatMap(({ call, result }) => {
    if (!links.has(call.id) || (result && !result.isError)) return []
    const link = recorded.get(call.id)
    return link && !canGoOn(store, link) ? [] : { call, link }
  })
}

/** By `callKey`, the work of the jobs that the agent has not seen complete. */
function lostJobs(store: Records, entries: TranscriptEntry[]): Map<string, string> {
  const links = recordedLinks(store, entries)
  const calls = ofType('assistant', entries).flatMap(({ toolCalls }) => toolCalls)
  const lost = new Map<string, string>()
  for (const { callId, state } of jobsIn(entries)) {
    const [call, link] = [calls.find(({ id }) => id === callId), links.get(callId)]
    if (!call || !link) continue
    if (state !== 'completed' && canGoOn(store, link)) lost.set(callKey(call), link.id)
    else lost.delete(callKey(call))
  }
  return lost
}

/** A subagent that was still waiting for a slot has no record. The one that it was to continue still counts. */
function recordedLinks(store: Records, entries: TranscriptEntry[]): Map<string, Link> {
  return linksIn(ofType('delegated', entries).filter((link) => hasRecord(store, link)))
}

function hasRecord({ sessions, runs }: Records, { kind, id }: Link): boolean {
  return kind === 'workflow' ? runs.lineage(id).length > 0 : sessions.get(id) !== undefined
}

/** A subagent whose prompt was never stored simply begins. */
function canGoOn(store: Records, { kind, id }: Link): boolean {
  const entries = kind === 'subagent' ? ownEntries(store, id) : []
  return entries.length === 0 || canContinue(entries)
}
